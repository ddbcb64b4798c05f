"""A batch of many short files that is killed twice, beside one of a tenth the size.

Run it as `python -m benchmarks.batch CLIP...`, with a few recordings of speech. It needs Linux's /proc.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import soundfile

from sublid.batch.journal import Reader
from sublid.errors import SublidError, reported
from sublid.io.audio import Source, stream_audio
from sublid.io.tables import stream_columns

_RATE, _FILES_PER_FOLDER = 16000, 1000
_KILLS = (1 / 3, 2 / 3)


@dataclass
class Usage:
    """Read from /proc while the processes run, since a killed run does not collect its workers' figures."""

    cpu: dict[int, float] = field(default_factory=dict)
    main_megabytes: float = 0.0
    worker_megabytes: float = 0.0

    def sample(self, main: int) -> None:
        with suppress(OSError, IndexError):  # a process has just ended
            self.main_megabytes = max(self.main_megabytes, self._peak(main))
            for worker in Path(f"/proc/{main}/task/{main}/children").read_text().split():
                self.worker_megabytes = max(self.worker_megabytes, self._peak(int(worker)))

    def _peak(self, process: int) -> float:
        ticks = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
        self.cpu[process] = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
        return int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def make_files(work: Path, clips: list[str], count: int, seconds: float) -> list[str]:
    """Hard links to the clips' beginnings. Each folder has its own copies, since a file's links are limited."""
    sounds = [
        np.concatenate(list(stream_audio(Source(clip), _RATE)))[: int(seconds * _RATE)] for clip in clips
    ]
    names = [f"{number // _FILES_PER_FOLDER}/{number % _FILES_PER_FOLDER}.wav" for number in range(count)]
    for path in map(work.joinpath, names):
        path.parent.mkdir(exist_ok=True)
        if (number := int(path.stem)) < len(sounds):
            soundfile.write(path, sounds[number], _RATE)
        else:
            path.hardlink_to(path.with_stem(str(number % len(sounds))))
    return names


def measure(work: Path, names: list[str], options: list[str]) -> str:
    listing, output = work / "list.txt", work / f"batch-{len(names)}" / "out.tsv"
    listing.write_text("".join(f"{name}\n" for name in names))
    command = [
        sys.executable,
        "-m",
        "sublid.cli",
        "identify",
        f"--list={listing}",
        f"--output={output}",
        *options,
    ]
    usage, journals, done, started = Usage(), Reader(output.parent), 0, time.monotonic()
    for share in (*_KILLS, None):
        with subprocess.Popen(command) as process:
            while process.poll() is None:
                usage.sample(process.pid)
                if share and (done := done + sum(1 for _ in journals.news())) >= share * len(names):
                    process.kill()
                time.sleep(0.05)
        if (process.returncode, output.exists()) != ((-9, False) if share else (0, True)):
            raise SublidError(
                f"a run ended with status {process.returncode}; if before its kill, raise --count"
            )
    wall, cpu = time.monotonic() - started, sum(usage.cpu.values())
    if [name for (name,) in stream_columns(output, ["id"])] != names:
        raise SublidError("the table does not have each file once, in order")
    started = time.monotonic()
    subprocess.run(command, check=True)
    return (
        f"| {len(names):,} | {wall:.1f} | {cpu:.1f} | {1000 * cpu / len(names):.1f} | {usage.main_megabytes:.0f}"
        f" | {usage.worker_megabytes:.0f} | {time.monotonic() - started:.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+", metavar="CLIP")
    parser.add_argument("--model", default="fast", metavar="NAME|DIR")
    parser.add_argument("--count", type=int, default=100_000, help="files in the larger batch")
    parser.add_argument("--seconds", type=float, default=2.0, help="the length of a file")
    parser.add_argument("--nj", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        names = make_files(Path(work), args.clips, args.count, args.seconds)
        options = [f"--model={args.model}", f"--nj={args.nj}"]
        rows = [measure(Path(work), part, options) for part in (names[: len(names) // 10], names)]
    print(
        "| Files | Wall s | CPU s | CPU ms a file | Main process MB | Largest worker MB | Repeated, wall s |"
    )
    print("|--:|--:|--:|--:|--:|--:|--:|", *rows, sep="\n")


if __name__ == "__main__":
    with reported():
        main()
