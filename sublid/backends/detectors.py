"""Detectors of one language each, fitted on its own speech alone against a background of many others."""

from dataclasses import dataclass

import numpy as np

from sublid.arrays import Floats, Ints

LEAST_STRENGTH = (
    0.2  # a weaker detector keeps the threshold of this one, so that it does not claim everything
)
_WITHIN = 200.0  # the weight of a language's own covariance, beside the identity
_FEWEST_ROWS = 60  # with fewer, that weight falls in proportion
_SPEECH_RANGE, _TYPICAL_SECONDS = (0.5, 10.0), 4.0
_USUAL_DISTORTION = 0.25  # most ordinary recordings have less
_SUREST = -1e-3  # log-posterior


@dataclass(frozen=True)
class Points:
    """Windows as detectors see them: unit vectors [n, D], their channels' distortion [n], and seconds of speech [n]."""

    vectors: Floats
    distortion: Floats
    seconds: Floats

    def __getitem__(self, rows: np.ndarray) -> "Points":
        return Points(self.vectors[rows], self.distortion[rows], self.seconds[rows])


@dataclass(frozen=True)
class Space:
    """Where voices, channels and the common languages weigh little.

    Attributes:
        mean, whitening: [D] and [D, D], for the last D of an embedding's P values.
        distortion: [P + 1], a linear estimate of how far its channel has moved an embedding.
    """

    mean: Floats
    whitening: Floats
    distortion: Floats

    def points(self, embeddings: Floats, seconds: Floats) -> Points:
        white = (embeddings[:, -len(self.mean) :] - self.mean) @ self.whitening
        distortion = embeddings @ self.distortion[:-1] + self.distortion[-1]
        return Points(white / np.linalg.norm(white, axis=1, keepdims=True), distortion, seconds)


@dataclass(frozen=True)
class Background:
    """All that is known beforehand, for one network. The first three fields make a `Space`.

    `weights` are those of `Detector.terms`. The `probe_` fields are windows that the ready-made labels name
    rightly: the fields of their `Points`, their languages, and those languages' log-posteriors.
    """

    mean: Floats
    whitening: Floats
    distortion: Floats
    weights: Floats
    probe_vectors: Floats
    probe_distortion: Floats
    probe_seconds: Floats
    probe_languages: np.ndarray
    probe_log_posteriors: Floats

    def space(self) -> Space:
        return Space(self.mean, self.whitening.astype(np.float32), self.distortion)

    def probes(self) -> Points:
        return Points(self.probe_vectors, self.probe_distortion, self.probe_seconds)


@dataclass(frozen=True)
class Detector:
    """A unit `direction` [D]. `strength` is the mean cosine with it of the language's unseen speakers,
    and `distortion` the mean of the training speech's.
    """

    direction: Floats
    strength: float
    distortion: float

    def terms(self, points: Points, rival: Floats, cosines: Floats | None = None) -> Floats:
        """[n, 7]. Their weighted sum is the language's log-odds against the best other label.

        `rival` [n] is that label's log-posterior. When it is sure, it vetoes a relative that the background
        lacks. A window has to show more if both it and the training speech are distorted, since the
        direction may then hold some of the channel.
        """
        rival = np.minimum(rival, _SUREST)
        sureness = rival - np.log(-np.expm1(rival))
        columns = (
            points.vectors @ self.direction if cosines is None else cosines,
            max(self.strength, LEAST_STRENGTH),
            sureness,
            np.maximum(sureness, 0),
            np.log(np.clip(points.seconds, *_SPEECH_RANGE) / _TYPICAL_SECONDS),
            np.maximum(np.minimum(points.distortion, self.distortion) - _USUAL_DISTORTION, 0),
            1.0,
        )
        return np.column_stack(np.broadcast_arrays(*columns))


def fit_detector(points: Points, folds: Ints) -> tuple[Detector, Floats]:
    """From one language's windows in two or more folds. Also gives their cross-validated cosines [n]."""
    cosines = np.zeros(len(folds))
    for fold in np.unique(folds):
        held = folds == fold
        cosines[held] = points.vectors[held] @ _direction(points.vectors[~held])
    return Detector(_direction(points.vectors), cosines.mean(), points.distortion.mean()), cosines


def _direction(vectors: Floats) -> Floats:
    """The mean, less what varies within the language, such as how much a window resembles a relative."""
    mean = vectors.mean(axis=0)
    spread = (vectors - mean) * (_WITHIN / max(len(vectors), _FEWEST_ROWS)) ** 0.5
    if len(spread) < len(mean):
        solved = mean - np.linalg.solve(spread @ spread.T + np.eye(len(spread)), spread @ mean) @ spread
    else:
        solved = np.linalg.solve(spread.T @ spread + np.eye(len(mean)), mean)
    return (solved / np.linalg.norm(solved)).astype(np.float32)


def rivals(log_posteriors: Floats, column: int) -> Floats:
    """The best log-posterior [n] outside one column of [n, N]."""
    return np.delete(log_posteriors, column, axis=1).max(axis=1)


def with_claims(log_posteriors: Floats, columns: Ints, log_odds: Floats, log_shares: Floats) -> Floats:
    """Log-posteriors [n, N] after K detectors, of the languages in `columns`, have added to them.

    The strongest claim, from the detectors' `log_odds` [n, K], is divided among the K by `log_shares` [n, K].
    """
    claims = log_odds + np.transpose([rivals(log_posteriors, column) for column in columns])
    raised = log_posteriors.copy()
    raised[:, columns] = np.logaddexp(raised[:, columns], claims.max(axis=1, keepdims=True) + log_shares)
    return raised - np.logaddexp.reduce(raised, axis=1, keepdims=True)
