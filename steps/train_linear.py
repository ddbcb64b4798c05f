#!/usr/bin/env python3
"""Stage 7: the linear back ends, their cross-validated scores, and the unknown-language detector."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sublid.arrays import Floats
from sublid.backends.linear import Linear, fit_linear
from sublid.backends.novelty import fit_novelty
from sublid.io.archive import merge_archives, write_archive
from sublid.io.store import load_arrays, save_arrays, save_json
from sublid.items import Item
from sublid.running.files import (
    blocks_of,
    features_of,
    folds_of,
    is_scored,
    labels_of,
    parts_of,
    spoken_items,
)
from sublid.running.run import Run
from sublid.running.sampling import balanced_sample
from sublid.running.step import Step, run_step
from sublid.systems.linear_scores import NOVELTY, linear_score, rows_of
from sublid.systems.plan import Score

MOST_ROWS, MOST_VALUES = 12000, 70_000_000  # of the training matrix


def rows_for(run: Run, score: Score, item: Item) -> Iterator[Floats]:
    return rows_of(parts_of(run), score, features_of(run, item, pooled=score.method == "encoder"))


def write_rows(run: Run, block: tuple[Score, list[Item], float], folder: Path) -> None:
    """Keeps `share` of the rows of each item, evenly spread, and at least one."""
    score, items, share = block
    kept = [
        np.array(
            [row for number, row in enumerate(rows_for(run, score, item)) if number * share % 1 < share],
            np.float16,
        )
        for item in items
    ]
    np.save(folder / "rows.npy", np.concatenate(kept))
    np.save(folder / "counts.npy", [len(rows) for rows in kept])


def score_items(run: Run, block: tuple[Score, list[Item], Path], folder: Path) -> None:
    score, items, model = block
    linear = run.load(load_arrays, model, Linear)
    write_archive(
        folder / score.name, ((item.id, linear_score(linear, rows_for(run, score, item))) for item in items)
    )


def train(step: Step, score: Score, items: list[Item], folder: Path) -> dict[str, Floats]:
    """Gives the scores of the items that it trained on, each from a classifier that never heard its speaker."""
    width = len(next(rows_for(step, score, items[0])))
    limit = min(MOST_ROWS, MOST_VALUES // width)
    sample = balanced_sample([item for item in items if item.split != "test"], limit, step.settings.seed)
    windows = sum(item.speech_seconds // (10 if score.method == "encoder" else 40) for item in sample)
    share = min(1.0, max(limit - len(sample), limit / 10) / max(windows, 1))
    shards = step.map(
        write_rows, [(score, block, share) for block in blocks_of(sample)], f"{score.name} vectors"
    )
    owners = np.repeat(
        np.arange(len(sample)), np.concatenate([np.load(shard / "counts.npy") for shard in shards])
    )
    rows, start = np.empty((len(owners), width), np.float16), 0
    for part in (np.load(shard / "rows.npy") for shard in shards):
        rows[start : (start := start + len(part))] = part
    seconds, vectors = rows[:, 0].astype(float), rows[:, 1:]
    labels, folds = labels_of(step, sample)[owners], folds_of(step, sample)[owners]
    blocks = parts_of(step).frontend.pooled_blocks if score.method == "encoder" else None
    linear, held_out = fit_linear(
        vectors, labels, folds, np.ones(len(labels)), len(step.plan.languages), blocks
    )
    save_arrays(folder / f"{score.name}.npz", linear)
    if blocks:
        save_arrays(
            folder / Path(NOVELTY).name, fit_novelty(vectors, labels, folds, seconds, held_out, blocks)
        )
    sums = np.zeros((len(sample), held_out.shape[1]))
    np.add.at(sums, owners, held_out * seconds[:, None])
    return dict(zip((item.id for item in sample), sums / np.bincount(owners, seconds)[:, None]))


def main(step: Step) -> None:
    folder, held_out = step.output("exp/linear"), {}
    for score in (score for score in step.plan.scores if score.is_linear):
        items = [item for item in spoken_items(step) if item.language in step.plan.languages]
        known = train(step, score, items, folder)
        held_out[score.name] = list(known)
        others = blocks_of([item for item in items if item.id not in known and is_scored(step, item)])
        shards = step.map(
            score_items, [(score, block, folder / f"{score.name}.npz") for block in others], score.name
        )
        (step.scratch / f"known {score.name}").mkdir(exist_ok=True)
        write_archive(step.scratch / f"known {score.name}" / score.name, known.items())
        merge_archives([step.scratch / f"known {score.name}", *shards], folder)
    save_json(folder / "held_out.json", held_out)


if __name__ == "__main__":
    run_step(main, __doc__)
