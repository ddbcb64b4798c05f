#!/usr/bin/env python3
"""Stage 4: an HMM for each sub-word unit, trained on the segments of its cluster."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.io.store import save_arrays
from sublid.items import Item
from sublid.running.files import archive, blocks_of, parts_of, pieces_of, training_items
from sublid.running.run import Run
from sublid.running.step import Step, run_step
from sublid.running.training import batches_in, save_examples, train
from sublid.systems.plan import Tokenizer
from sublid.units.estimation import flat_inventory


def labelled_pieces(run: Run, tokenizer: Tokenizer, items: list[Item]) -> Iterator[tuple[Floats, Ints, Ints]]:
    for item in items:
        ends = archive(run, f"exp/segments/R{tokenizer.segment_rate:g}/ends")[item.id]
        units, lengths = (
            archive(run, f"exp/clusters/{tokenizer.name}/units")[item.id],
            np.diff(ends, prepend=0),
        )
        start = 0
        for piece in pieces_of(run, item):
            inside = slice(*np.searchsorted(ends, (start, start + len(piece.frames)), "right"))
            start += len(piece.frames)
            yield piece.frames, units[inside], lengths[inside]


def prepare(run: Run, block: tuple[Tokenizer, list[Item]], folder: Path) -> None:
    save_examples(folder / block[0].name, labelled_pieces(run, *block))


def main(step: Step) -> None:
    folder = step.output("exp/units")
    tokenizers, settings = step.plan.subword_tokenizers, step.settings
    if not tokenizers:
        return
    blocks = [(t, block) for t in tokenizers for block in blocks_of(training_items(step, t.language))]
    batches = batches_in(step.map(prepare, blocks, "examples"), tokenizers)
    streams = parts_of(step).frontend.streams
    flat = {t: flat_inventory([f"u{unit}" for unit in range(t.num_units)], streams) for t in tokenizers}
    for tokenizer, inventory in train(step, flat, batches, settings.num_gaussians).items():
        save_arrays(folder / f"{tokenizer.name}.npz", inventory)


if __name__ == "__main__":
    run_step(main, __doc__)
