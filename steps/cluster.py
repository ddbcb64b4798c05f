#!/usr/bin/env python3
"""Stage 3: a codebook of L units for each tokenizer, and the reference label of every segment."""

from pathlib import Path

import numpy as np

from sublid.errors import SublidError
from sublid.io.archive import merge_archives
from sublid.running.files import Outputs, archive, training_items
from sublid.running.run import Run
from sublid.running.step import Step, run_step
from sublid.systems.plan import POOLED, Tokenizer
from sublid.units.clustering import nearest_units, train_codebook

SAMPLE_SEGMENTS = 100_000  # k-means sees a seeded sample of about this many


def cluster(run: Run, tokenizers: list[Tokenizer], folder: Path) -> None:
    """The first tokenizer makes the codebook; any others are adapted from it and share it."""
    owner, seed = tokenizers[0], run.settings.seed
    centroids = archive(run, f"exp/segments/R{owner.segment_rate:g}/centroids")
    items = training_items(run, owner.language)
    share = SAMPLE_SEGMENTS / (owner.segment_rate * sum(item.speech_seconds for item in items))
    random = np.random.default_rng(seed)
    sample = [rows[random.random(len(rows)) < share] for rows in (centroids[item.id] for item in items)]
    try:
        codebook = train_codebook(np.concatenate(sample), owner.num_units, seed)
    except SublidError as error:
        raise SublidError(f"{owner.language or 'all languages pooled'}: {error}") from None
    with Outputs(folder) as outputs:
        for tokenizer in tokenizers:
            outputs["codebooks"][tokenizer.name] = codebook
            for item in training_items(run, tokenizer.language):
                outputs[f"{tokenizer.name}/units"][item.id] = nearest_units(centroids[item.id], codebook)


def main(step: Step) -> None:
    folder = step.output("exp/clusters")
    tokenizers = step.plan.subword_tokenizers
    groups = [[tokenizer] for tokenizer in tokenizers]
    if step.settings.relevance:
        groups = [
            [t for t in tokenizers if t.pooled == pooled]
            for pooled in tokenizers
            if pooled.language == POOLED
        ]
    merge_archives(step.map(cluster, groups), folder)


if __name__ == "__main__":
    run_step(main, __doc__)
