"""Recordings as they really come: non-speech, noise, hold music, two languages, timelines and live streams.

Nothing was fitted on the sounds, the tunes or the voices of `wild`. With --dev, the speech is Common Voice's
that is in no task, on which thresholds are chosen. --silero names Silero VAD's silero_vad_16k_sequence.onnx.
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soxr

import sublid
from benchmarks import made_recordings as made
from benchmarks.fit_tiers import wild
from benchmarks.made_recordings import at_level, samples_of, speech_in
from benchmarks.sounds import HOLD_MUSIC, RATE, TESTED_MUSIC, TESTED_SOUNDS, excerpts, files_of, noise
from benchmarks.voice_examples import untested_speech
from benchmarks.window_outputs import Clip
from sublid.arrays import Bools, Floats
from sublid.encoder.network import open_session
from sublid.errors import reported
from sublid.features.runs import long_runs, runs_of
from sublid.features.speech import FRAME_RATE, detect_speech
from sublid.model import Model
from sublid.systems.windows import LEAST_SPEECH

_OLD_CODES = {"iw": "he"}


@dataclass(frozen=True)
class Bench:
    model: Model
    clips: list[Clip]
    sounds: Path
    silero: Path | None
    count: int

    @property
    def known(self) -> list[Clip]:
        return [clip for clip in self.clips if clip.language in self.model.languages]

    @property
    def some(self) -> list[Clip]:
        return [self.known[n] for n in np.random.default_rng(0).permutation(len(self.known))[: self.count]]

    @property
    def languages(self) -> list[str]:
        """The model's that have ten clips or more, the commonest first."""
        return [name for name, count in Counter(c.language for c in self.known).most_common() if count >= 10]

    def music(self, packages: dict[str, str], seconds: float, count: int) -> list[Floats]:
        return [part for path in files_of(packages, self.sounds) for part in excerpts(path, seconds, count)]


def share(hits: list[bool]) -> str:
    return f"{sum(hits)} of {len(hits)} ({100 * np.mean(hits):.1f}%)"


def silero_flags(path: Path) -> Callable[[Floats], Bools]:
    """Every 10 ms: its runs that start at 0.5, end below 0.35 and last its default 0.25 s or more."""
    session, state = open_session(path), np.zeros((1, 1, 128), np.float32)

    def flags(samples: Floats) -> Bools:
        padded = np.pad(samples, (64, -len(samples) % 512))
        frames = np.lib.stride_tricks.sliding_window_view(padded, 576)[::512].copy()
        posteriors = session.run(None, {"input": frames, "h": state, "c": state})[0]
        speech = np.zeros(len(frames), bool)
        for first, end in runs_of(posteriors >= 0.35):
            start = first + int(np.argmax(posteriors[first:end] >= 0.5))
            speech[start:end] = posteriors[start] >= 0.5 and end - start >= 8
        return speech[np.arange(len(samples) * FRAME_RATE // RATE) * RATE // FRAME_RATE // 512]

    return flags


def sounds(bench: Bench) -> Iterator[str]:
    rng, tunes = np.random.default_rng(0), bench.music(TESTED_MUSIC, 10, 4)
    sets = {"music": tunes} | {name: bench.music(own, 10, 1) for name, own in TESTED_SOUNDS.items()}
    sets["noise"] = [at_level(noise(slope, 5 * RATE, rng)) for slope in np.linspace(0, 2, 10)]
    sets = {
        name: [clip for clip in clips if len(clip) >= LEAST_SPEECH * RATE] for name, clips in sets.items()
    }
    sets["all non-speech"] = [clip for clips in sets.values() for clip in clips]
    speech = [at_level(samples_of(clip.path)) for clip in bench.some]
    for name, slope in (("white", 0), ("pink", 1)):
        sets[f"speech in {name} noise at 0 dB"] = [x + at_level(noise(slope, len(x), rng)) for x in speech]
    sets["speech in music at 0 dB"] = [
        x + at_level(np.resize(tunes[n % len(tunes)], len(x))) for n, x in enumerate(speech)
    ]
    detectors = {"sublid": lambda samples: bench.model.identify(samples, RATE).speech_seconds}
    detectors["its network alone"] = lambda samples: detect_speech(samples, RATE).sum() / FRAME_RATE
    if bench.silero:
        silero = silero_flags(bench.silero)
        detectors["Silero"] = lambda samples: silero(samples).sum() / FRAME_RATE
    for name, clips in sets.items():
        cells = (
            f"{who} {share([hear(clip) >= LEAST_SPEECH for clip in clips])}"
            for who, hear in detectors.items()
        )
        yield f"{name}, heard as speech: {', '.join(cells)}"


def hold(bench: Bench) -> Iterator[str]:
    tunes, changed, lost = bench.music(HOLD_MUSIC, 40, 3), [], 0
    for number, clip in enumerate(bench.some):
        speech, tune = (
            soxr.resample(at_level(x), RATE, 8000)
            for x in (samples_of(clip.path), tunes[number % len(tunes)])
        )
        alone, held = (bench.model.identify(x, 8000).language for x in (speech, np.r_[tune, speech]))
        changed.append(alone != held)
        lost += (alone == clip.language) - (held == clip.language)
    yield f"answers that 40 s of hold music changes: {share(changed)}; right answers lost on balance: {lost}"


def mixed(bench: Bench) -> Iterator[str]:
    found = [bench.model.identify(samples_of(clip.path), RATE) for clip in bench.known]
    yield f"clips called mixed: {share([len(each.shares) > 1 for each in found])}"
    yield f"clips named rightly: {share([each.language == clip.language for each, clip in zip(found, bench.known)])}"
    rng = np.random.default_rng(0)
    long = [speech_in(bench.clips, name, 120, rng) for name in bench.languages]
    yield f"2 minutes of one language called mixed: {share([len(bench.model.identify(x, RATE).shares) > 1 for x in long])}"
    for length, seconds in (("one clip", 0), ("20 s", 20)):
        pairs = [rng.choice(bench.languages, 2, replace=False).tolist() for _ in range(bench.count // 2)]
        sides = [[speech_in(bench.clips, name, seconds, rng) for name in pair] for pair in pairs]
        for kind, join in (("calls", made.call), ("halves", lambda *two: np.concatenate(two))):
            shares = [bench.model.identify(join(*two), RATE).shares for two in sides]
            both = share([set(pair) <= own.keys() for pair, own in zip(pairs, shares)])
            yield f"{kind}, {length} a language: both named {both}, called mixed {share([len(own) > 1 for own in shares])}"


def ruled_out(bench: Bench) -> Iterator[str]:
    rng, inside, outside = np.random.default_rng(0), list[bool](), list[bool]()
    for clip in bench.some:
        others = rng.choice(
            [name for name in bench.languages if name != clip.language], 2, replace=False
        ).tolist()
        for languages, found in (([clip.language, others[0]], inside), (others, outside)):
            found.append(
                bench.model.identify(samples_of(clip.path), RATE, languages=languages).language is None
            )
    yield f"unknown with two languages allowed: speech in neither {share(outside)}, in one of them {share(inside)}"


def timeline(bench: Bench) -> Iterator[str]:
    """A model that has most of the languages is limited to four of them, and the rest are unknown."""
    rng, music, hits = np.random.default_rng(0), bench.music(TESTED_MUSIC, 30, 1), []
    spoken = [name for name, count in Counter(clip.language for clip in bench.clips).items() if count >= 10]
    for _ in range(max(bench.count // 20, 1)):
        limited = (
            rng.choice(bench.languages, 4, replace=False).tolist()
            if len(bench.model.languages) > 20
            else None
        )
        others = [name for name in spoken if name not in (limited or bench.model.languages)]
        turns = made.programme(bench.clips, limited or bench.languages, others, music, rng)
        truth = np.concatenate(
            [np.full(len(turn.samples) * FRAME_RATE // RATE, turn.label, object) for turn in turns]
        )
        samples, found = (
            np.concatenate([turn.samples for turn in turns]),
            np.full(len(truth), made.MUSIC, object),
        )
        for span in bench.model.identify(samples, RATE, languages=limited, timeline=True).spans or ():
            found[round(FRAME_RATE * span.start) : round(FRAME_RATE * span.end)] = (
                span.language or made.UNKNOWN
            )
        paused = long_runs(~silero_flags(bench.silero)(samples), 50) if bench.silero else truth != truth
        hits.append(np.column_stack([truth, found, paused & (truth != made.MUSIC)]))
    truth, found, paused = np.concatenate(hits).T
    kinds = {"all the time": truth == truth} | {kind: truth == kind for kind in (made.MUSIC, made.UNKNOWN)}
    kinds["known languages"] = ~(kinds[made.MUSIC] | kinds[made.UNKNOWN])
    if bench.silero:
        kinds["leaving out the turns' own pauses of over 1 s, by Silero"] = ~paused.astype(bool)
    cells = (f"{kind} {100 * np.mean(truth[own] == found[own]):.1f}%" for kind, own in kinds.items())
    yield f"timeline right, over {len(truth) / FRAME_RATE / 60:.0f} minutes: {', '.join(cells)}"


def early(bench: Bench) -> Iterator[str]:
    right, heard = [], []
    for clip in bench.known:
        samples, stream = samples_of(clip.path), bench.model.stream(RATE)
        updates = (stream.push(samples[first : first + RATE]) for first in range(0, len(samples), RATE))
        found = next((update for update in updates if update.speech_seconds >= 3), None) or stream.close()
        right.append(found.language == clip.language)
        heard.append(found.speech_seconds)
    yield f"right at the first update with 3 s of speech (a mean of {np.mean(heard):.1f} s): {share(right)}"


def live(bench: Bench) -> Iterator[str]:
    rng, seconds = np.random.default_rng(0), 130
    audio = [
        speech_in(bench.clips, bench.languages[n % len(bench.languages)], seconds, rng) for n in range(10)
    ]
    streams, started, behind, latest = (
        [bench.model.stream(RATE) for _ in audio],
        time.process_time(),
        0.0,
        0.0,
    )
    for first in range(0, seconds * RATE, RATE // 50):
        before = time.process_time()
        for stream, samples in zip(streams, audio):
            stream.push(samples[first : first + RATE // 50])
        behind = max(behind - 0.02, 0) + time.process_time() - before
        latest = max(latest, behind)
    load = (time.process_time() - started) / (sum(map(len, audio)) / len(audio) / RATE)
    same = [stream.close() == bench.model.identify(samples, RATE) for stream, samples in zip(streams, audio)]
    yield f"ten streams take {100 * load:.0f}% of a core, and are at most {latest:.1f} s behind"
    yield f"final verdicts that equal the file's: {share(same)}"


PARTS = {part.__name__: part for part in (sounds, hold, mixed, ruled_out, timeline, early, live)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with corpora/ and tasks/")
    parser.add_argument("sounds", type=Path, help="keeps Debian's packages between runs")
    parser.add_argument("--model", default="balanced")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--count", type=int, default=200, help="of the clips that are changed or joined")
    parser.add_argument("--silero", type=Path)
    parser.add_argument("--dev", action="store_true")
    arguments = parser.parse_args()
    clips = [
        replace(clip, language=_OLD_CODES.get(clip.language, clip.language))
        for clip in wild(arguments.shared)
    ]
    if arguments.dev:
        clips = [Clip(path, path.parent.parent.name, "") for path in untested_speech(arguments.shared)]
    bench = Bench(sublid.load(arguments.model), clips, arguments.sounds, arguments.silero, arguments.count)
    for name in arguments.parts:
        for line in PARTS[name](bench):
            print(line, flush=True)


if __name__ == "__main__":
    with reported():
        main()
