#!/usr/bin/env python3
"""Times each step and its peer as whole processes on one thread, and checks that their outputs agree.

Speeds are seconds of audio a CPU second. Fails if outputs disagree or, at full size, a target is missed.
Kaldi is installed into .peers/ with micromamba, unless SUBLID_KALDI names its bin folder.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
os.environ.update(
    OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1"
)
os.environ.update(SUBLID_PYTHON=sys.executable)

from benchmarks import speed_rows
from benchmarks.timing import HEADER, ROOT, SHARED, Bench, Comparison, execute, time_command
from sublid.errors import SublidError, reported

SUBLID = (sys.executable, "-m", "sublid.cli")


def install_peers() -> None:
    prefix = ROOT / ".peers" / "kaldi"
    if "SUBLID_KALDI" not in os.environ and not (prefix / "bin" / "gmm-decode-faster").exists():
        if not shutil.which("micromamba"):
            raise SublidError("Kaldi is installed with micromamba; put that on the PATH, or set SUBLID_KALDI")
        execute("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "kaldi=*=cpu*")
    os.environ.setdefault("SUBLID_KALDI", str(prefix / "bin"))
    if not find_spec("ruptures"):
        execute(sys.executable, "-m", "pip", "install", "ruptures")


def demo(bench: Bench) -> Iterator[str]:
    yield f"`sublid --help`: {time_command(*SUBLID, '--help'):.2f} s"
    whole, rerun = time_command(*bench.run_sh("--stage", "0")), time_command(*bench.run_sh())
    yield f"demo: {whole:.0f} s; a rerun with nothing to do: {rerun:.1f} s ({rerun / whole:.1%}, target 10%)"


def identify(bench: Bench, frontend: str) -> Iterator[str]:
    """A `commonvoice` model of three languages, on 5 s WAV files."""
    languages = ("en", "es", "eu")
    settings = [f"--set=frontend={frontend}", f"--set=languages={','.join(languages)}", "--set=max_hours=0.2"]
    execute(*bench.run_sh("--recipe", "commonvoice", "--corpus", str(bench.corpus), *settings))
    files = [row[0] for row in bench.recordings(languages, {"clip": bench.count(1000)}, 16000, seconds=5)]
    model = bench.exp / "model"
    one, many = (
        time_command(*SUBLID, "identify", "--nj", "1", "--model", model, *some) for some in (files[:1], files)
    )
    first, later = json.loads(execute(*speed_rows.JOB, "python_api", model, *files[:101]))
    yield f"{frontend}: `sublid identify` on one file: {one:.2f} s; on {len(files):,}: {many:.1f} s"
    yield f"{frontend}: Python API: {first:.2f} s to the first answer, then {1000 * later:.1f} ms a file"


def main() -> None:
    rows: dict[str, Callable[[Bench], Iterator[Comparison | str]]] = {
        "mfcc-8k": partial(speed_rows.mfcc, rate=8000),
        "mfcc-16k": partial(speed_rows.mfcc, rate=16000),
        "segmentation": speed_rows.segmentation,
        "gaussians-9": partial(speed_rows.decoding, num_gaussians=9),
        "gaussians-32": partial(speed_rows.decoding, num_gaussians=32),
        "segments": lambda bench: speed_rows.phrases(bench, arguments.text.absolute()),
        "experiment": speed_rows.experiment,
        "demo": demo,
        "identify-mfcc": partial(identify, frontend="mfcc"),
        "identify-encoder": partial(identify, frontend="encoder"),
    }
    corpora = SHARED / "corpora"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(rows)} (default: all)")
    parser.add_argument(
        "--scale", type=float, default=1, help="share of the full amount of audio (default: 1)"
    )
    parser.add_argument("--corpus", type=Path, default=corpora / "commonvoice", help="a Common Voice release")
    parser.add_argument("--text", type=Path, default=corpora / "text", help="a folder with es.txt and eu.txt")
    parser.add_argument(
        "--work-dir", type=Path, help="where a row keeps up to 6 GB (default: the temporary folder)"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(rows):
        parser.error(f"no row {', '.join(sorted(unknown))}; choose from {', '.join(rows)}")
    if not 0 < arguments.scale <= 10:
        parser.error("--scale must be above 0 and at most 10")
    install_peers()
    print(HEADER, flush=True)
    notes, passed = [], True
    for name in arguments.rows or rows:
        with tempfile.TemporaryDirectory(prefix="sublid-speed-", dir=arguments.work_dir) as work:
            for found in rows[name](
                Bench(arguments.corpus.absolute(), Path(work).absolute(), arguments.scale)
            ):
                if isinstance(found, str):
                    notes.append(f"- {found}")
                else:
                    print(found, flush=True)
                    passed &= found.passed if arguments.scale >= 1 else found.agrees
    print("", *notes, sep="\n")
    sys.exit(not passed)


if __name__ == "__main__":
    with reported():
        main()
