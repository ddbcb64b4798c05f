"""Times the part of stage 0 that needs no audio, on made-up manifests: python -m benchmarks.listing [ROWS...]"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import ROOT, execute
from sublid.corpus.datadir import read_data_dir
from sublid.corpus.splits import split_by_speaker
from sublid.io.tables import write_table

LANGUAGES, CLIPS_PER_SPEAKER = 10, 20


def write_manifest(path: Path, size: int) -> None:
    """The files that it names do not exist."""
    speakers = (number // CLIPS_PER_SPEAKER for number in range(size))
    rows = ((f"s{each}/{at}.wav", f"l{each % LANGUAGES}", f"s{each}") for at, each in enumerate(speakers))
    write_table(path, ("path", "language", "speaker"), rows)


def measure(size: int, work: Path) -> str:
    write_manifest(work / "corpus.csv", size)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    execute(sys.executable, ROOT / "steps/list_corpus.py", "--corpus", work / "corpus.csv", work / "listed")
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    listing, utterances = sum(usage[:2]) - before, read_data_dir(work / "listed/all")
    before = time.process_time()
    split_by_speaker(utterances, 0.2, 0.2, seed=0)
    splitting = time.process_time() - before
    return f"| {len(utterances):,} | {listing:.1f} | {usage.ru_maxrss / 2**20:.2f} | {splitting:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[100_000, 1_000_000], metavar="ROWS")
    sizes = sorted(parser.parse_args().sizes)
    print("| Rows | Listing, CPU s | Listing, peak GB | Splitting, CPU s |\n|--:|--:|--:|--:|")
    for size in sizes:
        with tempfile.TemporaryDirectory() as work:
            print(measure(size, Path(work)), flush=True)


if __name__ == "__main__":
    main()
