"""Fits the scorers that learn from vectors, and scores each item with a classifier that never heard its speaker."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sublid.arrays import Floats
from sublid.corpus.speakers import one_spelling
from sublid.io.archive import merge_archives, write_archive
from sublid.io.rows import STORED, StoredRows
from sublid.items import WHOLE, Item
from sublid.stages.features import blocks_of, speech_of
from sublid.systems.parts import Parts
from sublid.systems.scorers.base import Heard, Rows, VectorScorer
from sublid.systems.windows import Listener
from sublid.training.scorers import ArchivedTraining
from sublid.workflow.job import Job
from sublid.workflow.step import Step


def _vectors(job: Job, scorer: VectorScorer, item: Item) -> Iterator[tuple[float, Floats]]:
    speech = speech_of(job)
    for piece in speech.pieces(item):
        yield from scorer.vectors(Heard(speech.parts, piece, {}, {}))


def _write_rows(job: Job, block: tuple[VectorScorer, list[Item]], folder: Path) -> None:
    (scorer, items), owners, lengths = block, [], []
    with (folder / "vectors").open("wb") as file:
        for owner, item in enumerate(items):
            for seconds, vector in _vectors(job, scorer, item):
                file.write(vector.astype(STORED).tobytes())
                owners.append(owner)
                lengths.append(seconds)
    np.savez(folder / "rows.npz", counts=np.bincount(owners), seconds=lengths)


class _VectorTraining(ArchivedTraining):
    """`held_out` has the cross-validated score of each item that was trained on."""

    def __init__(self, step: Step, folder: Path, items: list[Item]) -> None:
        super().__init__(step, folder)
        self._step, self._items = step, [item for item in items if item.split != "test"]
        self.held_out: dict[str, Floats] = {}

    def rows(self, scorer: VectorScorer) -> Rows:
        width = len(next(_vectors(self._step, scorer, self._items[0]))[1])
        items, path = self._items, self._step.scratch / f"{scorer.name} rows"
        blocks = [(scorer, block) for block in blocks_of(items)]
        shards = self._step.map(_write_rows, blocks, f"{scorer.name} vectors")
        with path.open("wb") as file:
            file.writelines((shard / "vectors").read_bytes() for shard in shards)
        counts, seconds = (
            np.concatenate([np.load(shard / "rows.npz")[name] for shard in shards])
            for name in ("counts", "seconds")
        )
        owners = np.repeat(np.arange(len(items)), counts)
        self._owners, self._seconds = owners, seconds
        labels, folds = self._speech.labels(items), self._speech.folds(items)
        speakers = np.array(one_spelling([item.speaker for item in items]))
        unchanged = np.array([item.view == WHOLE for item in items])
        vectors = StoredRows(path, width, width)
        return Rows(vectors, labels[owners], folds[owners], seconds, speakers[owners], unchanged[owners])

    def warn(self, message: str) -> None:
        self._step.warn(message)

    def hold_out(self, scorer: VectorScorer, scores: Floats) -> None:
        items, owners, seconds = self._items, self._owners, self._seconds
        sums = np.zeros((len(items), scores.shape[1]))
        np.add.at(sums, owners, scores * seconds[:, None])
        self.held_out = dict(zip((item.id for item in items), sums / np.bincount(owners, seconds)[:, None]))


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
