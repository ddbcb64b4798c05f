"""Chooses the systems that are worth fusing, by cross-validation over speakers."""

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.backends.calibration import Trials, fit_calibration

_LEAST_GAIN = 0.02  # nats an utterance


def held_out_losses(trials: Trials, folds: Ints) -> Floats:
    """The cross-entropy of each row under a fusion fitted without its fold."""
    losses = np.zeros(len(folds))
    for fold in np.unique(folds):
        held = folds == fold
        fitted = fit_calibration(trials.select(slice(None), held if held.all() else ~held), offsets=True)
        log_posteriors = fitted.log_posteriors(trials.scores[:, held], trials.seconds[held])
        losses[held] = -log_posteriors[np.arange(held.sum()), trials.labels[held]]
    return losses


def choose_systems(trials: Trials, folds: Ints, given: list[int]) -> list[int]:
    """Adds to `given`, one at a time, the system that helps most, until a gain could be noise."""
    chosen, shares = list(given), trials.shares
    losses = held_out_losses(trials.select(chosen), folds) if chosen else None
    while others := [system for system in range(len(trials.scores)) if system not in chosen]:
        tried = [held_out_losses(trials.select([*chosen, system]), folds) for system in others]
        best = int(np.argmin([shares @ candidate for candidate in tried]))
        if losses is not None:
            gain = shares @ (losses - tried[best])
            error = np.linalg.norm(np.bincount(trials.utterances, shares * (losses - tried[best] - gain)))
            if gain < _LEAST_GAIN or gain < error:
                break
        chosen, losses = [*chosen, others[best]], tried[best]
    return chosen
