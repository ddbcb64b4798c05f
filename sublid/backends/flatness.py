"""Tells an unknown language from a system's scores alone: none of the known languages stands out."""

from dataclasses import dataclass

import numpy as np

from sublid.arrays import Floats
from sublid.backends.calibration import Calibration, HeldOutScores
from sublid.backends.novelty import rejection_threshold

_SCALE = 2.0  # of the log-odds, for each nat of prominence


@dataclass(frozen=True)
class Flatness:
    """Speech under the usual `seconds` counts as that long, so that being short is not being unknown."""

    threshold: float
    seconds: float

    def log_odds(self, log_posteriors: Floats) -> Floats:
        """Of an unknown language [n], from log-posteriors [n, N] that were calibrated for at least `seconds`."""
        return _SCALE * (_flatness(log_posteriors) - self.threshold)


def _flatness(log_posteriors: Floats) -> Floats:
    return log_posteriors.mean(axis=1) - log_posteriors.max(axis=1)


def fit_flatness(calibration: Calibration, utterances: HeldOutScores) -> Flatness:
    seconds = float(np.median(utterances.seconds))
    log_posteriors = calibration.log_posteriors(utterances.scores, np.maximum(utterances.seconds, seconds))
    return Flatness(rejection_threshold(_flatness(log_posteriors)), seconds)
