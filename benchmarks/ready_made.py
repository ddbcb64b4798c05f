"""The ready-made models beside faster-whisper, as whole processes on one thread: `python -m benchmarks.ready_made`.

Each names the top language among all of Whisper's. The sets are `wild`, `commonvoice` (the languages that Whisper
has labels for, weighted equally), `cuts` (the middle 2 s of every other `wild` clip) and `cold` (one 5 s clip).
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.identification import RATE, middle, samples_of
from benchmarks.timing import SHARED, execute, timed_output
from benchmarks.whisper_peer import whisper_command
from sublid.errors import reported
from sublid.io.tables import read_table

Clips = list[tuple[str, str]]
_OURS, _THEIRS = ("fast", "balanced", "best"), ("base", "small")
_WITHOUT_LABEL = ("eo", "hsb", "ia", "kab", "ky", "lg", "rw", "sah")
_OLD_CODES = {"iw": "he", "jw": "jv"}
_SURE = 0.9


def make_set(name: str, shared: Path, folder: Path, per_language: int) -> Clips:
    if name == "commonvoice":
        locales = [
            path for path in sorted(shared.glob("corpora/commonvoice*/*")) if path.name not in _WITHOUT_LABEL
        ]
        clips = {locale.name.partition("-")[0]: sorted(locale.glob("clips/*.mp3")) for locale in locales}
        return [
            (str(path), code)
            for code, own in clips.items()
            for path in own[:: len(own) // per_language][:per_language]
        ]
    task = shared / "tasks/wild.tsv"
    wild = [
        (str(task.parent / row["path"]), row["language"]) for _, row in read_table(task, ("path", "language"))
    ]
    if name == "cold":
        english = (clip for clip in wild if clip[1] == "en")
        return [min(english, key=lambda clip: abs(len(samples_of(Path(clip[0]))) - 5 * RATE))]
    if name == "cuts":
        for number, (path, _) in enumerate(wild[::2]):
            soundfile.write(folder / f"{number}.wav", middle(samples_of(Path(path))), RATE)
        return [(str(folder / f"{number}.wav"), language) for number, (_, language) in enumerate(wild[::2])]
    return wild


def answers_of(contestant: str, paths: list[str], folder: Path) -> tuple[list[tuple[str, float]], float]:
    """Each clip's language and posterior, and the CPU seconds. A clip for which we name none is an error."""
    if contestant in _THEIRS:
        output, seconds = timed_output(*whisper_command(contestant, folder), *paths)
        return [
            (row[1], float(row[2])) for row in (line.split("\t") for line in output.splitlines())
        ], seconds
    command = [sys.executable, "-m", "sublid.cli", "identify", "--json", "--nj=1", f"--model={contestant}"]
    output, seconds = timed_output(*command, *paths)
    found = map(json.loads, output.splitlines())
    return [
        (row["language"] or "", row["scores"][row["language"]] if row["language"] else 0) for row in found
    ], seconds


def measure(contestant: str, name: str, clips: Clips, folder: Path) -> str:
    paths, truth = [path for path, _ in clips], [_OLD_CODES.get(language, language) for _, language in clips]
    runs = [answers_of(contestant, paths, folder) for _ in range(5 if name == "cold" else 1)]
    answers, seconds = runs[0][0], statistics.median(seconds for _, seconds in runs)
    right = np.array(
        [
            _OLD_CODES.get(answer, answer) == language
            for (answer, _), language in zip(answers, truth, strict=True)
        ]
    )
    sure = np.array([posterior >= _SURE for _, posterior in answers])
    label = f"faster-whisper {contestant}" if contestant in _THEIRS else f"`{contestant}`"
    precision = f"{100 * right[sure].mean():.1f}" if sure.any() else "-"
    cells = [
        name,
        len(clips),
        label,
        f"{100 * right.mean():.1f}",
        f"{100 * sure.mean():.0f}",
        precision,
        f"{seconds:.2f}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=["wild", "commonvoice", "cuts", "cold"])
    parser.add_argument("--models", nargs="+", choices=[*_OURS, *_THEIRS], default=[*_OURS, *_THEIRS])
    parser.add_argument("--per-language", type=int, default=15, help="Common Voice clips (default: 15)")
    arguments = parser.parse_args()
    for model in set(arguments.models) & set(_OURS):
        execute(sys.executable, "-m", "sublid.cli", "download", model)
    print(
        "| Set | Clips | Model | Right, % | At 0.9 or more, % | Of those, right | CPU s |\n|---|--:|---|--:|--:|--:|--:|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.sets:
            clips = make_set(name, SHARED, Path(folder), arguments.per_language)
            for contestant in arguments.models:
                print(measure(contestant, name, clips, Path(folder)), flush=True)


if __name__ == "__main__":
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with reported():
        main()
