"""Fits the scorers that learn from vectors, and scores each item with a classifier that never heard its speaker."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.corpus.speakers import one_spelling
from sublid.io.archive import merge_archives, write_archive
from sublid.items import Item
from sublid.stages.features import blocks_of, speech_of
from sublid.systems.parts import Parts
from sublid.systems.scorers.base import Heard, Rows, VectorScorer
from sublid.systems.windows import Listener
from sublid.training.sampling import balanced_sample
from sublid.training.scorers import ArchivedTraining
from sublid.workflow.job import Job
from sublid.workflow.step import Step

MOST_ROWS, MOST_VALUES = 12000, 70_000_000  # of the training matrix


def _vectors(job: Job, scorer: VectorScorer, item: Item) -> Iterator[tuple[float, Floats]]:
    speech = speech_of(job)
    for piece in speech.pieces(item):
        yield from scorer.vectors(Heard(speech.parts, piece, {}, {}))


def _write_rows(job: Job, block: tuple[VectorScorer, list[Item], float], folder: Path) -> None:
    """Keeps `share` of the vectors of each item, evenly spread, and at least one."""
    scorer, items, share = block
    kept = [
        (owner, seconds, vector.astype(np.float16))
        for owner, item in enumerate(items)
        for number, (seconds, vector) in enumerate(_vectors(job, scorer, item))
        if number * share % 1 < share
    ]
    owners, seconds, vectors = zip(*kept)
    np.savez(
        folder / "rows.npz",
        counts=np.bincount(owners),
        seconds=np.array(seconds, np.float16),
        vectors=vectors,
    )


class _VectorTraining(ArchivedTraining):
    """`held_out` has the cross-validated score of each item that was trained on."""

    def __init__(self, step: Step, folder: Path, items: list[Item]) -> None:
        super().__init__(step, folder)
        self._step, self._items = step, [item for item in items if item.split != "test"]
        self.held_out: dict[str, Floats] = {}

    def rows(self, scorer: VectorScorer) -> Rows:
        width = len(next(_vectors(self._step, scorer, self._items[0]))[1])
        limit = min(MOST_ROWS, MOST_VALUES // (width + 1))
        sample = balanced_sample(self._items, limit, self.settings.seed)
        further = sum(item.speech_seconds // scorer.row_seconds for item in sample)
        share = min(1.0, max(limit - len(sample), limit / 10) / max(further, 1))
        blocks = [(scorer, block, share) for block in blocks_of(sample)]
        shards = [
            shard / "rows.npz" for shard in self._step.map(_write_rows, blocks, f"{scorer.name} vectors")
        ]
        counts, seconds = (
            np.concatenate([np.load(path)[name] for path in shards]) for name in ("counts", "seconds")
        )
        owners = np.repeat(np.arange(len(sample)), counts)
        vectors, start = np.empty((len(owners), width), np.float16), 0
        for part in (np.load(path)["vectors"] for path in shards):
            vectors[start : (start := start + len(part))] = part
        self._sampled: tuple[list[Item], Ints, Floats] = sample, owners, seconds.astype(float)
        labels, folds = self._speech.labels(sample), self._speech.folds(sample)
        speakers = np.array(one_spelling([item.speaker for item in sample]))
        return Rows(vectors, labels[owners], folds[owners], self._sampled[2], speakers[owners])

    def warn(self, message: str) -> None:
        self._step.warn(message)

    def hold_out(self, scorer: VectorScorer, scores: Floats) -> None:
        sample, owners, seconds = self._sampled
        sums = np.zeros((len(sample), scores.shape[1]))
        np.add.at(sums, owners, scores * seconds[:, None])
        self.held_out = dict(zip((item.id for item in sample), sums / np.bincount(owners, seconds)[:, None]))


def _fitted_parts(job: Job, folder: Path, name: str) -> Parts:
    """The job's parts, with the files that have just been fitted for the scorer `name`."""
    return Parts(
        lambda kind: folder if kind == "linear" else job.input(kind),
        lambda: speech_of(job).frontend,
        lambda: job.plan.languages,
    )


def _score(job: Job, block: tuple[VectorScorer, list[Item], Path], folder: Path) -> None:
    scorer, items, fitted = block
    parts = job.load(_fitted_parts, job, fitted, scorer.name)

    def score(item: Item) -> Floats:
        return Listener(parts, [scorer]).pool(speech_of(job).pieces(item)).scores[scorer.name]

    write_archive(folder / scorer.name, ((item.id, score(item)) for item in items))


def fit_and_score(step: Step, scorer: VectorScorer, folder: Path) -> list[str]:
    """Writes the scorer's files and the archive of its scores. Gives the items whose scores are cross-validated."""
    speech = speech_of(step)
    items = [item for item in speech.spoken if item.language in step.plan.languages]
    training = _VectorTraining(step, folder, items)
    scorer.fit(training)
    others = blocks_of(item for item in items if item.id not in training.held_out and speech.is_scored(item))
    shards = step.map(_score, [(scorer, block, folder) for block in others], scorer.name)
    known = step.scratch / f"known {scorer.name}"
    known.mkdir(exist_ok=True)
    write_archive(known / scorer.name, training.held_out.items())
    merge_archives([known, *shards], folder)
    return list(training.held_out)
