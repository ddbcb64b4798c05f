"""Detection costs and cross-entropy of language posteriors.

Each function takes natural-log posteriors [n, N] under equal priors, and the true columns [n]. Every
language that has trials weighs the same; the others are left out. Costs need two such languages.
"""

from typing import NamedTuple

import numpy as np

from sublid.arrays import Bools, Floats, Ints
from sublid.backends.calibration import balanced_weights

_LEAST_LOG_POSTERIOR = -700.0  # keeps a posterior of zero from making a cost infinite


class DetCurve(NamedTuple):
    """Miss and false-alarm rates as one threshold rises from accepting every trial to accepting none."""

    misses: Floats
    false_alarms: Floats

    @property
    def min_cavg(self) -> float:
        return float((self.misses + self.false_alarms).min() / 2)

    @property
    def equal_error_rate(self) -> float:
        return float(np.interp(0, self.misses - self.false_alarms, self.misses))


def log_likelihood_ratios(log_posteriors: Floats) -> Floats:
    """Each language's likelihood against the mean of the others', as logs [n, N]."""
    shifted = log_posteriors - log_posteriors.max(axis=1, keepdims=True).astype(np.float64)
    shifted = np.maximum(shifted, _LEAST_LOG_POSTERIOR)
    rivals, top = np.exp(shifted), (np.arange(len(shifted)), shifted.argmax(axis=1))
    rivals[top] = 0  # or subtracting it from the sum would cancel a confident row's digits
    others = rivals.sum(axis=1, keepdims=True) - rivals + 1
    others[top] = rivals.sum(axis=1)
    return shifted - np.log(others / (shifted.shape[1] - 1))


def _detection_trials(log_posteriors: Floats, labels: Ints) -> tuple[Floats, Bools]:
    """The ratios [n, P] of the P languages that have trials, and which of them are targets."""
    present = np.flatnonzero(np.bincount(labels))
    if len(present) < 2:
        raise ValueError("a detection cost needs trials of two languages")
    return log_likelihood_ratios(log_posteriors)[:, present], labels[:, None] == present


def detection_costs(log_posteriors: Floats, labels: Ints) -> Floats:
    """Each trial's cost [n]: half for a miss, and half for the share of other languages that it accepts."""
    ratios, is_target = _detection_trials(log_posteriors, labels)
    accepted = ratios > 0
    return 0.5 * ~accepted[is_target] + 0.5 * (accepted & ~is_target).sum(axis=1) / (ratios.shape[1] - 1)


def cavg(log_posteriors: Floats, labels: Ints) -> float:
    """NIST's average cost, when a language is accepted at a log-likelihood ratio above 0."""
    return float((balanced_weights(labels) * detection_costs(log_posteriors, labels)).sum())


def det_curve(log_posteriors: Floats, labels: Ints) -> DetCurve:
    ratios, is_target = _detection_trials(log_posteriors, labels)
    order = np.argsort(ratios, axis=None)
    weights, is_target = balanced_weights(labels)[order // ratios.shape[1]], is_target.ravel()[order]
    last_of_tie = np.diff(ratios.ravel()[order], append=np.inf) > 0
    missed = np.append(0, np.cumsum(weights * is_target)[last_of_tie])
    rejected = np.append(0, np.cumsum(weights * ~is_target)[last_of_tie])
    return DetCurve(missed / missed[-1], 1 - rejected / rejected[-1])


def min_cavg(log_posteriors: Floats, labels: Ints) -> float:
    """Cavg at the best threshold that all languages share."""
    return det_curve(log_posteriors, labels).min_cavg


def equal_error_rate(log_posteriors: Floats, labels: Ints) -> float:
    """The rate at which Cavg's miss and false-alarm rates meet."""
    return det_curve(log_posteriors, labels).equal_error_rate


def surprisals(log_posteriors: Floats, labels: Ints) -> Floats:
    """-log2 of each trial's posterior [n] for its true language."""
    true = log_posteriors[np.arange(len(labels)), labels].astype(np.float64)
    return np.abs(np.clip(true, _LEAST_LOG_POSTERIOR, 0)) / np.log(2)


def cross_entropy(log_posteriors: Floats, labels: Ints) -> float:
    """Multiclass cross-entropy in bits; knowing nothing costs log2 N."""
    return float((balanced_weights(labels) * surprisals(log_posteriors, labels)).sum())
