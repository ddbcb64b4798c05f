#!/usr/bin/env python3
"""Stage 3: a codebook of L units for each tokenizer, and the reference label of every segment."""

from pathlib import Path

import numpy as np

from sublid.errors import SublidError
from sublid.io.archive import merge_archives
from sublid.running.files import Outputs, archive, training_items
from sublid.running.run import Run
from sublid.running.step import Step, run_step
from sublid.systems.plan import Tokenizer
from sublid.units.clustering import nearest_units, train_codebook

SAMPLE_SEGMENTS = 100_000  # k-means sees a seeded sample of about this many


def cluster(run: Run, tokenizer: Tokenizer, folder: Path) -> None:
    centroids = archive(run, f"exp/segments/R{tokenizer.segment_rate:g}/centroids")
    items, seed = training_items(run, tokenizer.language), run.settings.seed
    share = SAMPLE_SEGMENTS / (tokenizer.segment_rate * sum(item.speech_seconds for item in items))
    random = np.random.default_rng(seed)
    sample = [rows[random.random(len(rows)) < share] for rows in (centroids[item.id] for item in items)]
    try:
        codebook = train_codebook(np.concatenate(sample), tokenizer.num_units, seed)
    except SublidError as error:
        raise SublidError(f"{tokenizer.language or 'all languages pooled'}: {error}") from None
    with Outputs(folder) as outputs:
        outputs["codebooks"][tokenizer.name] = codebook
        for item in items:
            outputs[f"{tokenizer.name}/units"][item.id] = nearest_units(centroids[item.id], codebook)


def main(step: Step) -> None:
    folder = step.output("exp/clusters")
    merge_archives(step.map(cluster, step.plan.subword_tokenizers), folder)


if __name__ == "__main__":
    run_step(main, __doc__)
