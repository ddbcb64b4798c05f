"""Runs the recipe `extend` on each of eight languages, as recorded and on two poor channels.

Each packed model is applied to its language's unseen speakers, and to speech on the same channel in other
languages: the half of `wild` that the background has not heard, and the other seven's test speakers.
"""

import argparse
import pickle
import subprocess
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

import sublid
from benchmarks.channels import microphone, telephone
from benchmarks.fit_tiers import wild
from benchmarks.window_outputs import Clip, clip_windows
from benchmarks.window_rows import is_background
from sublid.arrays import Floats
from sublid.corpus.datadir import read_data_dir
from sublid.corpus.utterance import SPLITS
from sublid.encoder.mel import SAMPLE_RATE
from sublid.encoder.tiered import BACKGROUND
from sublid.errors import reported
from sublid.features.frontend import Piece
from sublid.io.tables import write_table
from sublid.layout import RECIPE_ROOT
from sublid.model import Model
from sublid.systems.windows import Listener

LANGUAGES = ("hsb", "ia", "ky", "lg", "sah", "kab", "rw", "eo")
CLEAN = "clean"
CHANNELS: dict[str, Callable[[Floats], Floats]] = {
    CLEAN: lambda samples: samples,
    "microphone": microphone,
    "telephone": telephone,
}
COLUMNS = (
    "Found",
    "Found as recorded",
    "`wild`",
    "Cost",
    "Taken from `wild`",
    "At 0.9 or more",
    "Taken by the clean model",
    "Taken from the other seven",
)


class Bench:
    """Keeps runs, audio and the front end's windows in `folder`. A new background redoes only the detectors."""

    def __init__(self, shared: Path, folder: Path, ready_made: str) -> None:
        self._shared, self._folder, self._name = shared, folder / ready_made, ready_made
        self.ready_made = sublid.load(ready_made)

    def extend(self, language: str, channel: str) -> Model:
        name, corpus = f"{language}-{channel}", next(self._shared.glob(f"corpora/commonvoice*/{language}"))
        model = self._folder / "exp" / name / "model"
        options = ["--recipe=extend", f"--name={name}", f"--work-dir={self._folder}", "--nj=1"]
        options += [f"--set={each}" for each in (f"ready_made={self._name}", "cut_seconds=", "report=false")]
        options += [f"--corpus={corpus if channel == CLEAN else self._recorded(language, channel)}"]
        packed = model / "linear" / BACKGROUND.name
        options += ["--stage=7"] * (packed.exists() and packed.read_bytes() != BACKGROUND.read_bytes())
        subprocess.run([RECIPE_ROOT / "run.sh", *options], check=True, stdout=subprocess.DEVNULL)
        return sublid.load(model)

    def clips(self, language: str, split: str) -> list[Clip]:
        """As the clean run divided them."""
        utterances = read_data_dir(self._folder / "data" / f"{language}-{CLEAN}" / split)
        return [Clip(Path(utterance.audio.path), language, utterance.speaker) for utterance in utterances]

    def _recorded(self, language: str, channel: str) -> Path:
        """A manifest of the language's clips on a channel."""
        manifest, rows = self._folder / "audio" / channel / language / "clips.tsv", []
        if not manifest.exists():
            manifest.parent.mkdir(parents=True, exist_ok=True)
            for split in SPLITS:
                for clip in self.clips(language, split):
                    path = manifest.with_name(f"{clip.path.stem}.wav")
                    soundfile.write(path, CHANNELS[channel](clip_windows(clip)[0]), SAMPLE_RATE, "FLOAT")
                    rows.append((path.name, language, clip.speaker, split))
            write_table(manifest, ("path", "language", "speaker", "split"), rows)
        return manifest

    def pieces(self, clip: Clip, channel: str) -> list[Piece]:
        """All the models have the ready-made one's front end, so it hears each clip once."""
        path = self._folder / "pieces" / channel / f"{clip.language}.{clip.path.stem}.pickle"
        if not path.exists():
            pieces = self.ready_made.parts.frontend.pieces([CHANNELS[channel](clip_windows(clip)[0])])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps([replace(piece, samples=None) for piece in pieces]))
        stored: list[Piece] = pickle.loads(path.read_bytes())
        return stored

    def answers(self, model: Model, clips: Sequence[Clip], channel: str) -> tuple[np.ndarray, Floats]:
        """Each clip's top language, which is empty without speech, and its posterior."""
        (tier,), judge = model.manifest.tiers, model.verdict().tally.judge
        pools = [Listener(model.parts, tier.scorers).pool(self.pieces(clip, channel)) for clip in clips]
        rows = np.array(
            [
                judge.opinion(pool).log_posteriors if pool.weight else np.zeros(len(model.languages))
                for pool in pools
            ]
        )
        names = np.where(
            [pool.speech_seconds > 0 for pool in pools], np.take(model.languages, rows.argmax(1)), ""
        )
        return names, np.exp(rows.max(axis=1))


def show(channel: str, name: str, shares: Iterable[float]) -> None:
    print(f"| {channel} | {name} | {' | '.join(f'{100 * share:.1f}' for share in shares)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with corpora/ and tasks/wild.tsv")
    parser.add_argument("store", type=Path, help="keeps the runs and the networks' outputs")
    parser.add_argument("--ready-made", default="balanced", help="the model to start from")
    parser.add_argument("--channels", nargs="*", default=list(CHANNELS)[1:], choices=list(CHANNELS)[1:])
    arguments = parser.parse_args()
    shared = arguments.shared.absolute()
    bench = Bench(shared, arguments.store.absolute(), arguments.ready_made)
    youtube = [clip for clip in wild(shared) if not is_background(clip)]
    truth = np.array([clip.language for clip in youtube])
    clean = {language: bench.extend(language, CLEAN) for language in LANGUAGES}
    tested = {language: bench.clips(language, "test") for language in LANGUAGES}
    print(f"{len(youtube)} clips of wild, and {sum(map(len, tested.values()))} test clips; all in percent")
    print(f"| Channel | Language | {' | '.join(COLUMNS)} |")
    for channel in (CLEAN, *arguments.channels):
        before, rows = np.mean(bench.answers(bench.ready_made, youtube, channel)[0] == truth), {}
        for language in LANGUAGES:
            model = clean[language] if channel == CLEAN else bench.extend(language, channel)
            names, posteriors = bench.answers(model, youtube, channel)
            others = [clip for name in LANGUAGES if name != language for clip in tested[name]]
            rows[language] = [
                np.mean(bench.answers(model, tested[language], channel)[0] == language),
                np.mean(bench.answers(model, tested[language], CLEAN)[0] == language),
                np.mean(names == truth),
                before - np.mean(names == truth),
                np.mean(names == language),
                np.mean((names == language) & (posteriors >= 0.9)),
                np.mean(bench.answers(clean[language], youtube, channel)[0] == language),
                np.mean(bench.answers(model, others, channel)[0] == language),
            ]
            show(channel, language, rows[language])
        show(channel, "mean", np.mean(list(rows.values()), axis=0))


if __name__ == "__main__":
    with reported():
        main()
