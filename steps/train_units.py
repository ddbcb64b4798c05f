#!/usr/bin/env python3
"""Stage 4: an HMM for each sub-word unit, trained on the segments of its cluster."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.io.store import save_arrays
from sublid.items import Item
from sublid.stages.archives import archive
from sublid.stages.features import blocks_of, speech_of
from sublid.systems.tokenizers import Tokenizer
from sublid.training.hmms import batches_in, save_examples, train
from sublid.units.estimation import flat_inventory
from sublid.workflow.command import run_step
from sublid.workflow.inputs import CLUSTERS, FEATURED_DATA, SEGMENTS
from sublid.workflow.job import Job
from sublid.workflow.step import Step

VERSION = 2


def labelled_pieces(job: Job, tokenizer: Tokenizer, items: list[Item]) -> Iterator[tuple[Floats, Ints, Ints]]:
    for item in items:
        ends = archive(job, "segments", f"R{tokenizer.segment_rate:g}/ends")[item.id]
        units, lengths = (
            archive(job, "clusters", f"{tokenizer.name}/units")[item.id],
            np.diff(ends, prepend=0),
        )
        start = 0
        for piece in speech_of(job).frames(item):
            inside = slice(*np.searchsorted(ends, (start, start + len(piece.frames)), "right"))
            start += len(piece.frames)
            yield piece.frames, units[inside], lengths[inside]


def prepare(job: Job, block: tuple[Tokenizer, list[Item]], folder: Path) -> None:
    save_examples(folder / block[0].name, labelled_pieces(job, *block))


def main(step: Step) -> None:
    folder = step.output()
    tokenizers, settings = step.plan.subword_tokenizers, step.settings
    if not tokenizers:
        return
    blocks = [(t, block) for t in tokenizers for block in blocks_of(speech_of(step).training(t.language))]
    batches = batches_in(step.map(prepare, blocks, "examples"), tokenizers)
    streams = speech_of(step).frontend.streams
    flat = {t: flat_inventory(t.subword_names, streams) for t in tokenizers}
    for tokenizer, inventory in train(step, flat, batches, settings.num_gaussians).items():
        save_arrays(folder / f"{tokenizer.name}.npz", inventory)


if __name__ == "__main__":
    run_step(main, __doc__, [SEGMENTS, CLUSTERS, FEATURED_DATA], "units")
