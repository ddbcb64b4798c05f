#!/usr/bin/env python3
"""Stage 2: cuts the speech into segments at each rate R, and takes their centroids."""

from pathlib import Path

import numpy as np

from sublid.io.archive import merge_archives
from sublid.items import SPEED, WHOLE, Item
from sublid.stages.archives import Archives
from sublid.stages.features import blocks_of, speech_of
from sublid.units.segmentation import centroids, segment_at_rate
from sublid.workflow.command import run_step
from sublid.workflow.inputs import FEATURED_DATA
from sublid.workflow.job import Job
from sublid.workflow.step import Step

VERSION = 1


def segment(job: Job, block: tuple[list[float], list[Item]], folder: Path) -> None:
    (rates, items), speech = block, speech_of(job)
    with Archives(folder) as archives:
        for item in items:
            pieces = [piece.static for piece in speech.frames(item)]
            offsets = np.cumsum([0, *map(len, pieces)])
            for rate in rates:
                ends = [segment_at_rate(frames, rate, speech.frontend.frame_shift) for frames in pieces]
                archives[f"R{rate:g}/ends"][item.id] = np.concatenate(list(map(np.add, ends, offsets)))
                archives[f"R{rate:g}/centroids"][item.id] = np.concatenate(list(map(centroids, pieces, ends)))


def main(step: Step) -> None:
    folder = step.output()
    if rates := step.plan.segment_rates:
        items = [item for item in speech_of(step).spoken if item.view in (WHOLE, SPEED)]
        merge_archives(step.map(segment, [(rates, block) for block in blocks_of(items)]), folder)


if __name__ == "__main__":
    run_step(main, __doc__, [FEATURED_DATA], "segments")
