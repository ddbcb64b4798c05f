"""Work that the speed benchmark times as a process of its own: `python -m benchmarks.speed_jobs JOB ...`."""

import json
import sys
import time
from pathlib import Path

import numpy as np

from sublid.io.archive import Archive, ArchiveWriter, write_archive
from sublid.io.store import load_arrays, save_arrays
from sublid.items import in_blocks


def training_pass(folder: Path, rounds: str) -> None:
    """Aligns and accumulates as a pass of steps/train_phones.py does, on the archives that Kaldi reads."""
    from sublid.training.hmms import BATCH_FRAMES
    from sublid.units.alignment import align
    from sublid.units.inventory import Inventory
    from sublid.units.statistics import VITERBI, accumulate, group_by_unit

    inventory = load_arrays(folder / "units.npz", Inventory)
    features, transcripts = Archive(folder / "all"), Archive(folder / "transcripts")
    for _ in range(int(rounds)):
        total = None
        with ArchiveWriter(folder / "lengths") as alignments:
            for keys in in_blocks(list(features), lambda _: 4500, BATCH_FRAMES):
                batch = []
                for key in keys:
                    frames, units = features[key], transcripts[key]
                    alignments[key] = lengths = align(inventory, frames, units, np.zeros(len(units), bool))
                    batch.append((frames, units, lengths))
                statistics = accumulate(inventory, group_by_unit(*map(np.concatenate, zip(*batch))), VITERBI)
                total = total + statistics if total else statistics
        save_arrays(folder / "statistics.npz", total)


def kernel_cpd(folder: Path, num_segments: str) -> None:
    import ruptures

    detector = ruptures.KernelCPD("linear", min_size=1)
    ends = (
        (key, np.array(detector.fit_predict(frames, n_bkps=int(num_segments) - 1)))
        for key, frames in Archive(folder / "static").items()
    )
    write_archive(folder / "ends", ends)


def python_api(model: Path, *files: str) -> None:
    """Prints the CPU seconds up to the first answer, and those of each further one."""
    import sublid

    identifier = sublid.load(model)
    identifier.identify(files[0])
    first = time.process_time()
    for file in files[1:]:
        identifier.identify(file)
    print(json.dumps([first, (time.process_time() - first) / len(files[1:])]))


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
