#!/usr/bin/env python3
"""Stage 2: cuts the training speech into segments at each rate R, and takes their centroids."""

from pathlib import Path

import numpy as np

from sublid.io.archive import merge_archives
from sublid.items import Item
from sublid.running.files import Outputs, blocks_of, parts_of, pieces_of, spoken_items, trains_models
from sublid.running.run import Run
from sublid.running.step import Step, run_step
from sublid.units.segmentation import centroids, segment_at_rate


def segment(run: Run, items: list[Item], folder: Path) -> None:
    rates, frame_shift = run.plan.segment_rates, parts_of(run).frontend.frame_shift
    with Outputs(folder) as outputs:
        for item in items:
            pieces = [piece.static for piece in pieces_of(run, item)]
            offsets = np.cumsum([0, *map(len, pieces)])
            for rate in rates:
                ends = [segment_at_rate(frames, rate, frame_shift) for frames in pieces]
                outputs[f"R{rate:g}/ends"][item.id] = np.concatenate(list(map(np.add, ends, offsets)))
                outputs[f"R{rate:g}/centroids"][item.id] = np.concatenate(list(map(centroids, pieces, ends)))


def main(step: Step) -> None:
    folder = step.output("exp/segments")
    if step.plan.segment_rates:
        items = [item for item in spoken_items(step) if trains_models(item)]
        merge_archives(step.map(segment, blocks_of(items)), folder)


if __name__ == "__main__":
    run_step(main, __doc__)
