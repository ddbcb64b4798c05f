"""From raw scores to posteriors, with the fitted bias, classifiers and calibration."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from sublid.arrays import Floats
from sublid.backends.bias import sum_branches
from sublid.backends.calibration import Calibration
from sublid.backends.gaussian import GaussianClassifier
from sublid.backends.neural import NeuralClassifier
from sublid.systems.parts import Parts
from sublid.systems.plan import FUSION, Score, System


class Classifier(Protocol):
    def scores(self, vectors: Floats) -> Floats: ...


def likelihood_scores(parts: Parts, score: Score, raw: Floats) -> Floats:
    """What the maximum-likelihood classifier and fusion see of raw scores [n, M N]."""
    bias = np.array(parts.json("bias/bias.json")[score.name]) if parts.settings.remove_bias else 0
    return sum_branches(raw - bias, len(parts.languages))


class Decider:
    def __init__(self, parts: Parts, systems: Sequence[System]) -> None:
        self._parts, self._systems = parts, {system.name: system for system in systems}

    def inputs(self, name: str) -> list[Score]:
        """The scores that a system needs."""
        if name != FUSION:
            return [self._systems[name].score]
        scores = {system.score.name: system.score for system in self._systems.values()}
        return [scores[chosen] for chosen in self._parts.json("classifiers/fusion.json")]

    def log_posteriors(self, name: str, raw: Mapping[str, Floats], seconds: Floats) -> Floats:
        """[n, N], from raw scores [n, M N] by their names and the seconds of speech [n]."""
        parts = self._parts
        if name != FUSION and (classifier := self._systems[name].classifier):
            kind: type[Classifier] = NeuralClassifier if classifier == "mlp" else GaussianClassifier
            fitted = parts.arrays(f"classifiers/{name}.npz", kind)
            scores = [fitted.scores(raw[self._systems[name].score.name])]
        else:
            scores = [likelihood_scores(parts, score, raw[score.name]) for score in self.inputs(name)]
        calibration = parts.arrays(f"classifiers/{name}.calibration.npz", Calibration)
        return calibration.log_posteriors(np.array(scores), seconds)
