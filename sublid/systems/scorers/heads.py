"""What `linear-encoder` has for each of its networks: a classifier, its leaning and an unknown-language detector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sublid.arrays import Bools, Floats
from sublid.backends.linear import Linear, fit_linear
from sublid.backends.novelty import Novelty, fit_novelty
from sublid.backends.profiles import HeldOut, Leaning, fit_leaning
from sublid.backends.ridge import chunks
from sublid.io.store import save_arrays
from sublid.systems.parts import Parts
from sublid.systems.scorers.base import Rows, Training

_MOST_DOUBT = 0.3


class Judged(NamedTuple):
    """Of n windows: scores [n, N], novelty [n] that is above 0 for an unknown language, and which are unsure."""

    scores: Floats
    novelty: Floats
    unsure: Bools


@dataclass(frozen=True)
class Head:
    """`name` is its scorer's, and `suffix` tells the larger network's files from the first one's."""

    name: str
    suffix: str = ""

    def _file(self, stem: str) -> str:
        return f"linear/{stem}{self.suffix}.npz"

    def fit(self, training: Training, rows: Rows, blocks: Sequence[int], num_labels: int) -> Judged:
        """On the rows' first columns: these `blocks`, of which the last are any labels' log-posteriors.

        Gives what it makes of those rows, cross-validated.
        """
        vectors, weights = rows.vectors.narrowed(sum(blocks)), np.ones(len(rows.labels))
        linear, scores = fit_linear(
            vectors, rows.labels, rows.folds, weights, len(training.parts.languages), blocks
        )
        save_arrays(training.path(self._file(self.name)), linear)
        if not num_labels:
            return _plain(scores)
        own = np.concatenate(
            [vectors[chunk][:, -num_labels:].astype(np.float32) for chunk in chunks(len(vectors))]
        )
        held_out = HeldOut(own, rows.labels, rows.folds, rows.seconds, scores, rows.unchanged)
        novelty, (leaning, leant) = fit_novelty(held_out), fit_leaning(held_out)
        save_arrays(training.path(self._file("novelty")), novelty)
        save_arrays(training.path(self._file("leaning")), leaning)
        return _judged(novelty, own, scores, leant, rows.seconds)

    def judge(self, parts: Parts, vectors: Floats, seconds: Floats, has_labels: bool) -> Judged:
        """A model of format 1 or 2 has no leaning."""
        scores = parts.arrays(self._file(self.name), Linear).scores(vectors)
        if not has_labels:
            return _plain(scores)
        novelty, leant = parts.arrays(self._file("novelty"), Novelty), scores
        own = vectors[:, -len(novelty.log_prior) :]
        if parts.once(self, parts.path(self._file("leaning")).exists):
            leant = parts.arrays(self._file("leaning"), Leaning).scores(scores, own, seconds)
        return _judged(novelty, own, scores, leant, seconds)


def _plain(scores: Floats) -> Judged:
    return Judged(scores, np.full(len(scores), -np.inf), np.zeros(len(scores), bool))


def _judged(
    novelty: Novelty, log_posteriors: Floats, scores: Floats, leant: Floats, seconds: Floats
) -> Judged:
    """A window is sure only if the classifier and the network's own labels both clearly give one language."""
    doubts = novelty.doubts(log_posteriors, scores)
    margins = novelty.scores(doubts, seconds) - novelty.threshold
    return Judged(
        leant, margins, (doubts[np.arange(len(scores)), scores.argmax(axis=1)] > _MOST_DOUBT) | (margins > 0)
    )
