"""Chooses the systems that are worth fusing, by cross-validation over speakers."""

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.backends.calibration import HeldOutScores, balanced_weights, fit_calibration

_LEAST_GAIN = 0.02  # nats an utterance


def held_out_losses(held_out: HeldOutScores, folds: Ints) -> Floats:
    """The cross-entropy of each row under a fusion fitted without its fold."""
    losses = np.zeros(len(folds))
    for fold in np.unique(folds):
        tested = folds == fold
        fitted = fit_calibration(
            held_out.select(slice(None), tested if tested.all() else ~tested), offsets=True
        )
        log_posteriors = fitted.log_posteriors(held_out.scores[:, tested], held_out.seconds[tested])
        losses[tested] = -log_posteriors[np.arange(tested.sum()), held_out.labels[tested]]
    return losses


def choose_systems(held_out: HeldOutScores, folds: Ints, given: list[int]) -> list[int]:
    """Adds to `given`, one at a time, the system that helps most, until a gain could be noise."""
    chosen, weights = list(given), balanced_weights(held_out.labels)
    losses = held_out_losses(held_out.select(chosen), folds) if chosen else None
    while others := [system for system in range(len(held_out.scores)) if system not in chosen]:
        tried = [held_out_losses(held_out.select([*chosen, system]), folds) for system in others]
        best = int(np.argmin([weights @ candidate for candidate in tried]))
        if losses is not None:
            gain = weights @ (losses - tried[best])
            error = np.linalg.norm(np.bincount(held_out.utterances, weights * (losses - tried[best] - gain)))
            if gain < _LEAST_GAIN or gain < error:
                break
        chosen, losses = [*chosen, others[best]], tried[best]
    return chosen
