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


def profiles_of(posteriors: Floats, labels: Ints, seconds: Floats, num_languages: int) -> Floats:
    """Each language's mean posterior over its speech [N, labels]; zero for a language with none."""
    sums = np.zeros((num_languages, posteriors.shape[1]))
    np.add.at(sums, labels, seconds[:, None] * posteriors)
    return sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-12)


def held_out_matches(
    match: Callable[[Floats, Floats], Floats],
    posteriors: Floats,
    labels: Ints,
    folds: Ints,
    seconds: Floats,
    num_languages: int,
) -> Floats:
    """`match(posteriors, profiles)` [n, N], where each row meets the profiles of the other folds."""
    matches = np.zeros((len(labels), num_languages))
    for fold in np.unique(folds):
        train = folds != fold
        profiles = profiles_of(posteriors[train], labels[train], seconds[train], num_languages)
        matches[~train] = match(posteriors[~train], profiles)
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


def fit_leaning(
    log_posteriors: Floats,
    labels: Ints,
    folds: Ints,
    seconds: Floats,
    held_out_scores: Floats,
    unchanged: Bools,
) -> tuple[Leaning, Floats]:
    """Takes the largest weight that costs the `unchanged` training speech little.

    Also gives the cross-validated scores.
    """
    posteriors, num_languages = np.exp(log_posteriors), held_out_scores.shape[1]
    agreement = held_out_matches(_agreement, posteriors, labels, folds, seconds, num_languages)
    scores = [_leant(held_out_scores, agreement, seconds, weight) for weight in _WEIGHTS]
    accuracies = [
        balanced_weights(labels[unchanged]) @ (each.argmax(axis=1) == labels)[unchanged] for each in scores
    ]
    chosen = int(np.argmax(np.array(accuracies) >= accuracies[-1] - _MOST_LOSS))
    return Leaning(profiles_of(posteriors, labels, seconds, num_languages), _WEIGHTS[chosen]), scores[chosen]
