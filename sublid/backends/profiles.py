"""What a network's own labels say of each of a model's languages: its profile, the mean posterior over them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sublid.arrays import Bools, Floats, Ints
from sublid.backends.calibration import balanced_weights

_WEIGHTS = (1.5, 0.75, 0.0)
_MOST_LOSS = 0.015  # of cross-validated accuracy, which cannot show what another corpus gains
_UNSURE = 0.35  # of the score of a clear case; from twice that, the classifier is left alone
_FULL_SECONDS = 4.0


@dataclass(frozen=True)
class HeldOut:
    """A classifier's training windows: the network's log-posteriors [n, labels], each window's language, speaker
    fold and seconds, and the classifier's cross-validated scores [n, N]. Crops and copies are not `unchanged`.
    """

    log_posteriors: Floats
    labels: Ints
    folds: Ints
    seconds: Floats
    scores: Floats
    unchanged: Bools

    def profiles(self, posteriors: Floats, rows: Bools | slice = slice(None)) -> Floats:
        """Each language's mean posterior over its speech in these rows [N, labels]; zero for one with none."""
        sums = np.zeros((self.scores.shape[1], posteriors.shape[1]))
        np.add.at(sums, self.labels[rows], self.seconds[rows, None] * posteriors[rows])
        return sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-12)

    def matches(self, match: Callable[[Floats, Floats], Floats], posteriors: Floats) -> Floats:
        """`match(posteriors, profiles)` [n, N], where each row meets the profiles of the other folds."""
        matches = np.zeros(self.scores.shape)
        for fold in np.unique(self.folds):
            train = self.folds != fold
            matches[~train] = match(posteriors[~train], self.profiles(posteriors, train))
        return matches


@dataclass(frozen=True)
class Leaning:
    """Where the classifier is unsure of enough speech, its scores lean towards the network's own opinion.

    A classifier learns the accents of its corpus, and the network has heard many more.
    """

    profiles: Floats
    weight: float

    def scores(self, scores: Floats, log_posteriors: Floats, seconds: Floats) -> Floats:
        """[n, N], from the classifier's scores [n, N] and the network's log-posteriors [n, labels]."""
        return _leant(scores, _agreement(np.exp(log_posteriors), self.profiles), seconds, self.weight)


def _agreement(posteriors: Floats, profiles: Floats) -> Floats:
    return posteriors @ profiles.T


def _leant(scores: Floats, agreement: Floats, seconds: Floats, weight: float) -> Floats:
    sureness = scores.max(axis=1) / (1 - 1 / scores.shape[1])
    weights = weight * np.clip(2 - sureness / _UNSURE, 0, 1) * np.minimum(seconds / _FULL_SECONDS, 1)
    return scores + weights[:, None] * (agreement - agreement.mean(axis=1, keepdims=True))


def fit_leaning(held_out: HeldOut) -> tuple[Leaning, Floats]:
    """Takes the largest weight that costs the `unchanged` training speech little.

    Also gives the cross-validated scores.
    """
    posteriors, labels, unchanged = np.exp(held_out.log_posteriors), held_out.labels, held_out.unchanged
    agreement = held_out.matches(_agreement, posteriors)
    scores = [_leant(held_out.scores, agreement, held_out.seconds, weight) for weight in _WEIGHTS]
    accuracies = [
        balanced_weights(labels[unchanged]) @ (each.argmax(axis=1) == labels)[unchanged] for each in scores
    ]
    chosen = int(np.argmax(np.array(accuracies) >= accuracies[-1] - _MOST_LOSS))
    return Leaning(held_out.profiles(posteriors), _WEIGHTS[chosen]), scores[chosen]
