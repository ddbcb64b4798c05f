"""Posteriors from the scores of one or more systems, allowing for the amount of speech."""

from dataclasses import dataclass

import numpy as np

from sublid.arrays import Bools, Floats, Ints

_HALF_SECONDS = (0.1, 20.0)


@dataclass(frozen=True)
class Calibration:
    """The logits of t seconds of speech are (weights · scores + offsets) t / (t + half_seconds)."""

    weights: Floats
    offsets: Floats
    half_seconds: float

    def combine(self, scores: Floats) -> Floats:
        """The logits [n, N] that unlimited speech would have, from scores [S, n, N]."""
        return np.tensordot(self.weights, scores, 1) + self.offsets

    def log_posteriors(self, scores: Floats, seconds: Floats) -> Floats:
        """Under equal priors; uniform where there is no speech."""
        return log_softmax(self.combine(scores) * (seconds / (seconds + self.half_seconds))[:, None])


@dataclass(frozen=True)
class HeldOutScores:
    """Held-out scores [S, n, N], with the language, seconds of speech and utterance of each row."""

    scores: Floats
    labels: Ints
    seconds: Floats
    utterances: Ints

    def select(self, systems: list[int] | slice, rows: Bools | slice = slice(None)) -> "HeldOutScores":
        return HeldOutScores(
            self.scores[systems][:, rows], self.labels[rows], self.seconds[rows], self.utterances[rows]
        )


def balanced_weights(labels: Ints) -> Floats:
    """Row weights [n] that sum to one and make the languages count equally."""
    weights = 1 / np.bincount(labels)[labels]
    return weights / weights.sum()


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def fit_calibration(held_out: HeldOutScores, offsets: bool) -> Calibration:
    """Multiclass logistic regression with positive weights. Without `offsets`, one system keeps its decisions.

    One unseen error is allowed for, so error-free scores do not give certainty.
    """
    from scipy.optimize import minimize

    num_systems, num_rows, num_languages = held_out.scores.shape
    centred = held_out.scores - held_out.scores.mean(axis=2, keepdims=True)
    scale = centred.std(axis=(1, 2)) + 1e-12
    inputs = (centred / scale[:, None, None]).reshape(num_systems, -1)
    count, row_weights = len(np.unique(held_out.utterances)), balanced_weights(held_out.labels)[:, None]
    targets = np.full((num_rows, num_languages), 0.5 / (count + 1) / num_languages)
    targets[np.arange(num_rows), held_out.labels] += 1 - targets[0].sum()
    # Gaussian priors, worth little beside many utterances, on the weights, offsets and log half time.
    precision = np.concatenate([np.full(num_systems, 0.05), np.full(num_languages, 2.0), [1.0]]) / count

    def objective(values: Floats) -> tuple[float, Floats]:
        reliability = (held_out.seconds / (held_out.seconds + np.exp(values[-1])))[:, None]
        logits = reliability * (
            (values[:num_systems] @ inputs).reshape(targets.shape) + values[num_systems:-1]
        )
        log_posteriors = log_softmax(logits)
        errors = row_weights * (np.exp(log_posteriors) - targets)
        inner = errors * reliability
        gradient = np.concatenate(
            [inputs @ inner.ravel(), inner.sum(axis=0), [-(errors * logits * (1 - reliability)).sum()]]
        )
        return -(
            row_weights * targets * log_posteriors
        ).sum() + precision @ values**2 / 2, gradient + precision * values

    reach = np.inf if offsets else 0.0
    bounds = (
        [(1e-4, np.inf)] * num_systems + [(-reach, reach)] * num_languages + [tuple(np.log(_HALF_SECONDS))]
    )
    start = np.concatenate([np.full(num_systems, 1 / num_systems), np.zeros(num_languages + 1)])
    values = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}).x
    return Calibration(values[:num_systems] / scale, values[num_systems:-1], float(np.exp(values[-1])))
