"""What the speed benchmark's rows share: audio, runs, the clock and the table."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks import kaldi
from sublid.arrays import Floats
from sublid.corpus.utterance import SPLITS
from sublid.errors import SublidError
from sublid.features.speech import FRAME_RATE, detect_speech
from sublid.io.tables import write_table
from sublid.units.inventory import Inventory
from sublid.workflow.claim import data_folder
from sublid.workflow.job import Job
from sublid.workflow.reopen import open_run

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("SUBLID_SHARED", ROOT.parent / "shared")).absolute()
HEADER = (
    "| Work | Hours | CPU s | Speed | Peer | Hours | Speed | Ratio | Target | Of ceiling | Outputs |\n"
    "|---|--:|--:|--:|---|--:|--:|--:|--:|--:|---|"
)
_SPEEDS = (0.92, 1.0, 1.08)


@dataclass(frozen=True)
class Timing:
    """The seconds of audio that a process went through, and its CPU seconds."""

    audio: float
    cpu: float

    @property
    def speed(self) -> float:
        return self.audio / self.cpu


@dataclass(frozen=True)
class Comparison:
    """`ceiling` is the speed of the matrix product alone, where Gaussians are most of the work."""

    work: str
    ours: Timing
    peer: str
    theirs: Timing
    target: float
    agrees: bool
    outputs: str
    ceiling: float = 0.0

    @property
    def passed(self) -> bool:
        return self.agrees and self.ours.speed >= self.target * self.theirs.speed

    def __str__(self) -> str:
        ours, theirs, ratio = self.ours, self.theirs, self.ours.speed / self.theirs.speed
        return (
            f"| {self.work} | {ours.audio / 3600:.3g} | {ours.cpu:.1f} | {ours.speed:,.0f} | {self.peer}"
            f" | {theirs.audio / 3600:.2g} | {theirs.speed:,.0f} | {ratio:.1f}"
            f" | {self.target:g}{'' if ratio >= self.target else ' MISSED'}"
            f" | {f'{ours.speed / self.ceiling:.0%}' if self.ceiling else ''}"
            f" | {'' if self.agrees else 'DISAGREE: '}{self.outputs} |"
        )


def _children_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def execute(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    if done.returncode:
        raise SublidError(f"{' '.join(map(str, command[:9]))} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def time_command(*command: str | Path) -> float:
    return timed_output(*command)[1]


def timed_output(*command: str | Path) -> tuple[str, float]:
    """What a process prints, and its and its children's CPU seconds. One that had kernels to compile is run again."""
    cached = Path(os.environ.get("NUMBA_CACHE_DIR", ROOT / "sublid"))
    for _ in range(2):
        started, before = time.time(), _children_cpu()
        output = execute(*command)
        if all(path.stat().st_mtime < started for path in cached.rglob("*.nbc")):
            break
    return output, _children_cpu() - before


def time_step(run: Job, step: str, inputs: str, out: str) -> float:
    """`inputs` and `out` name folders of the run."""
    paths = [
        (data_folder(run.out) if name in (*SPLITS, "lang", "pronunciations") else run.out) / name
        for name in (*inputs.split(), out)
    ]
    options: list[str | Path] = ["--config", run.out / "run.json", "--nj", "1", "--fresh"]
    return time_command(sys.executable, ROOT / "steps" / f"{step}.py", *options, *paths)


def time_kaldi(command: str, folder: Path) -> float:
    before = _children_cpu()
    kaldi.run(command, folder)
    return _children_cpu() - before


def ceiling(inventory: Inventory, frame_shift: float) -> float:
    """The speed of NumPy's float32 product [x, x², 1] @ W alone, at its best block size."""
    weights = np.ones((2 * inventory.means.shape[-1] + 1, (inventory.weights[0] > 0).sum()), np.float32)
    speeds = []
    for size in (128, 512, 2048) * 5:
        frames, out = np.ones((size, len(weights)), np.float32), np.ones((size, weights.shape[1]), np.float32)
        started = time.process_time()
        for _ in range(8192 // size):
            np.matmul(frames, weights, out=out)
        speeds.append(8192 * frame_shift / (time.process_time() - started))
    return max(speeds)


@cache
def _speech(clips: Path, rate: int) -> Floats:
    """A language's clips end to end without their long pauses, at each of three speeds."""
    paths = sorted(clips.glob("*.mp3"))[:100]
    if not paths:
        raise SublidError(f"{clips} holds no MP3 clips; give a Common Voice release as --corpus")
    audio = np.concatenate([soxr.resample(*soundfile.read(path, dtype="float32"), rate) for path in paths])
    flags = np.repeat(detect_speech(audio, rate), rate // FRAME_RATE)
    speech = audio[: len(flags)][flags]
    return np.concatenate([soxr.resample(speech, rate * speed, rate) for speed in _SPEEDS])


@dataclass(frozen=True)
class Bench:
    """`corpus` is a Common Voice release, and `scale` multiplies every amount of audio."""

    corpus: Path
    work: Path
    scale: float

    def count(self, full_size: int, least: int = 2) -> int:
        return max(round(full_size * self.scale), least)

    def recordings(
        self, languages: Sequence[str], counts: Mapping[str, int], rate: int, seconds: int = 45
    ) -> Iterator[list[str]]:
        """Writes WAV files of real speech, each from its own offset with its own gain and faint noise.

        Gives their manifest rows. They share voices across splits, so they are good for timing only.
        """
        rng, length = np.random.default_rng(0), seconds * rate
        noise = rng.normal(0, 3, 2 * length).astype(np.float32)
        for split, count in counts.items():
            for number in range(count):
                language, path = languages[number % len(languages)], self.work / f"{split}{number}.wav"
                speech = _speech(self.corpus / language / "clips", rate)
                samples = speech[rng.integers(len(speech) - length) :][:length] * float(
                    rng.uniform(8e3, 25e3)
                )
                samples += noise[rng.integers(length) :][:length]
                soundfile.write(path, samples.astype(np.int16), rate)
                yield [str(path), language, path.stem, split, ""]

    def run(self, recipe: str, rows: Iterator[list[str]], stop_stage: int, **settings: object) -> Job:
        write_table(self.work / "corpus.tsv", ["path", "language", "speaker", "split", "text"], rows)
        options = [
            "--recipe",
            recipe,
            "--corpus",
            str(self.work / "corpus.tsv"),
            "--stop-stage",
            str(stop_stage),
        ]
        execute(*self.run_sh(*options, *(f"--set={key}={value}" for key, value in settings.items())))
        return open_run(self.exp)

    def run_sh(self, *options: str) -> list[str | Path]:
        return [ROOT / "run.sh", "--work-dir", self.work, "--name", self.exp.name, "--nj", "1", *options]

    @property
    def exp(self) -> Path:
        return self.work / "exp" / "run"
