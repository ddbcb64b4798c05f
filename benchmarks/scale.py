"""Time and memory as the corpus grows, on perturbed copies of real clips. Run it as `python -m benchmarks.scale`.

hours: 3 and 30 hours. long: a corpus with one 3-hour recording, then `identify` on that recording.
languages: 10 and 50 languages. jobs: an experiment of the thesis's size with --nj 1 and --nj 2.
Options that this script does not know go to run.sh.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import soundfile

from benchmarks.timing import SHARED, Bench
from sublid.errors import SublidError, reported
from sublid.io.tables import write_table

_LANGUAGES = ("en", "de", "hi", "ja", "zh-CN", "es")


def measure(label: str, command: Sequence[str | Path]) -> float:
    """Prints the CPU time, the time in all and the largest process's memory; gives the time in all."""
    started = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SublidError(f"{label} failed")
    elapsed, cpu = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    print(f"{label}: {cpu:.0f} s of CPU, {elapsed:.0f} s in all, {usage.ru_maxrss / 1024:.0f} MB", flush=True)
    return elapsed


def train(bench: Bench, label: str, rows: list[list[str]], options: Sequence[str]) -> None:
    write_table(bench.work / f"{label}.tsv", ["path", "language", "speaker", "split", "text"], rows)
    measure(
        label,
        bench.run_sh("--recipe=folders", f"--corpus={bench.work / label}.tsv", f"--name={label}", *options),
    )


def recordings(bench: Bench, count: int, languages: Sequence[str], seconds: int) -> list[list[str]]:
    """Without splits, which the recipe then makes."""
    return [[*row[:3], "", ""] for row in bench.recordings(languages, {"clip": count}, 8000, seconds)]


def hours(bench: Bench, options: list[str]) -> None:
    rows = recordings(bench, bench.count(2400), _LANGUAGES[:2], 45)
    for part in (rows[: len(rows) // 10], rows):
        train(bench, f"{len(part) / 80:g} hours", part, options)


def long(bench: Bench, options: list[str]) -> None:
    rows, path = recordings(bench, 20 + bench.count(240), _LANGUAGES[:2], 45), bench.work / "long.wav"
    with soundfile.SoundFile(path, "w", 8000, 1) as joined:
        for row in rows[20:]:
            joined.write(soundfile.read(row[0], dtype="int16")[0])
    train(bench, "one long recording", [*rows[:20], [str(path), rows[0][1], "long", "train", ""]], options)
    model = bench.work / "exp" / "one long recording" / "model"
    measure("identify", [sys.executable, "-m", "sublid.cli", "identify", "--model", model, path])


def languages(bench: Bench, options: list[str]) -> None:
    each = bench.count(20)
    rows = [
        [row[0], f"l{number // each}", *row[2:]]
        for number, row in enumerate(recordings(bench, 50 * each, _LANGUAGES, 5))
    ]
    for count in (10, 50):
        train(bench, f"{count} languages", rows[: count * each], options)


def jobs(bench: Bench, options: list[str]) -> None:
    rows = bench.recordings(_LANGUAGES, {"train": bench.count(622), "test": bench.count(120)}, 8000)
    bench.run("ogi_ts", rows, 0, num_units=50, num_gaussians=6)
    times, results = [], []
    for count in (1, 2):
        times.append(measure(f"--nj {count}", bench.run_sh("--stage=1", f"--nj={count}", *options)))
        results.append(json.loads((bench.exp / "results.json").read_text())["systems"])
    print(
        f"speed-up {times[0] / times[1]:.2f}; the results {'are the same' if results[0] == results[1] else 'DIFFER'}"
    )


def main() -> None:
    rows = {function.__name__: function for function in (hours, long, languages, jobs)}
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("row", choices=rows)
    parser.add_argument(
        "--clips",
        type=Path,
        default=SHARED / "corpora/commonvoice",
        help="a Common Voice release",
    )
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every amount of audio")
    arguments, options = parser.parse_known_args()
    os.environ["SUBLID_PYTHON"] = sys.executable
    with tempfile.TemporaryDirectory() as work:
        rows[arguments.row](Bench(arguments.clips.absolute(), Path(work), arguments.scale), options)


if __name__ == "__main__":
    with reported():
        main()
