#!/usr/bin/env python3
"""Stage 3: a codebook of L units for each tokenizer, and the reference label of every segment."""

from pathlib import Path

import numpy as np

from sublid.errors import SublidError
from sublid.io.archive import merge_archives
from sublid.stages.archives import Archives, archive, write_symbols
from sublid.stages.features import speech_of
from sublid.stages.tokens import SYMBOLS
from sublid.systems.tokenizers import Tokenizer
from sublid.units.clustering import nearest_units, train_codebook
from sublid.workflow.command import run_step
from sublid.workflow.inputs import FEATURED_DATA, SEGMENTS
from sublid.workflow.job import Job
from sublid.workflow.step import Step

VERSION = 1
SAMPLE_SEGMENTS = 100_000  # k-means sees a seeded sample of about this many


def cluster(job: Job, tokenizer: Tokenizer, folder: Path) -> None:
    centroids = archive(job, "segments", f"R{tokenizer.segment_rate:g}/centroids")
    items, seed = speech_of(job).training(tokenizer.language), job.settings.seed
    share = SAMPLE_SEGMENTS / (tokenizer.segment_rate * sum(item.speech_seconds for item in items))
    random = np.random.default_rng(seed)
    sample = [rows[random.random(len(rows)) < share] for rows in (centroids[item.id] for item in items)]
    try:
        codebook = train_codebook(np.concatenate(sample), tokenizer.num_units, seed)
    except SublidError as error:
        raise SublidError(f"{tokenizer.language or 'all languages pooled'}: {error}") from None
    with Archives(folder) as archives:
        archives["codebooks"][tokenizer.name] = codebook
        for item in items:
            archives[f"{tokenizer.name}/units"][item.id] = nearest_units(centroids[item.id], codebook)


def main(step: Step) -> None:
    folder = step.output()
    merge_archives(step.map(cluster, step.plan.subword_tokenizers), folder)
    for tokenizer in step.plan.subword_tokenizers:
        write_symbols(folder / tokenizer.name / SYMBOLS, tokenizer.subword_names)


if __name__ == "__main__":
    run_step(main, __doc__, [SEGMENTS, FEATURED_DATA], "clusters")
