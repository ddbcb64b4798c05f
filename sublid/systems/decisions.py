"""From raw scores to posteriors, with the fitted bias, classifiers and calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from sublid.arrays import Floats
from sublid.backends.bias import sum_branches
from sublid.backends.calibration import Calibration, log_softmax
from sublid.backends.flatness import Flatness
from sublid.backends.gaussian import GaussianClassifier
from sublid.backends.neural import NeuralClassifier
from sublid.systems.names import FUSION
from sublid.systems.parts import Parts

GIVEN = "given"


@dataclass(frozen=True)
class System:
    """A scorer's name and a classifier; an empty classifier is the maximum-likelihood one.

    With GIVEN, the scores are log-posteriors already.
    """

    name: str
    scorer: str
    classifier: str


class Classifier(Protocol):
    def scores(self, vectors: Floats) -> Floats: ...


def flatness_file(system: str) -> str:
    return f"classifiers/{system}.unknown.npz"


class Decider:
    """With `remove_bias`, the maximum-likelihood classifier and fusion see scores with their bias removed."""

    def __init__(self, parts: Parts, systems: Sequence[System], remove_bias: bool) -> None:
        self._parts, self._remove_bias = parts, remove_bias
        self._systems = {system.name: system for system in systems}

    def inputs(self, name: str) -> list[str]:
        """The names of the scorers that a system needs."""
        return self._parts.json("classifiers/fusion.json") if name == FUSION else [self._systems[name].scorer]

    def likelihoods(self, scorer: str, raw: Floats) -> Floats:
        """[n, N], from a scorer's raw scores [n, M N]."""
        bias = np.array(self._parts.json("bias/bias.json")[scorer]) if self._remove_bias else 0
        return sum_branches(raw - bias, len(self._parts.languages))

    @cached_property
    def doubter(self) -> str | None:
        """The system whose scores tell unknown languages, in a model that has no better way."""
        names = (*self._systems, FUSION)
        return next((name for name in names if self._parts.path(flatness_file(name)).exists()), None)

    def novelty(self, raw: Mapping[str, Floats], seconds: Floats) -> Floats:
        """The log-odds [n] of an unknown language by the `doubter`, with the arguments of `log_posteriors`."""
        if not self.doubter:
            return np.full(len(seconds), -np.inf)
        flatness = self._parts.arrays(flatness_file(self.doubter), Flatness)
        return flatness.log_odds(
            self.log_posteriors(self.doubter, raw, np.maximum(seconds, flatness.seconds))
        )

    def log_posteriors(self, name: str, raw: Mapping[str, Floats], seconds: Floats) -> Floats:
        """[n, N], from raw scores [n, M N] by their scorers' names and the seconds of speech [n]."""
        parts = self._parts
        classifier = "" if name == FUSION else self._systems[name].classifier
        if classifier == GIVEN:
            return log_softmax(raw[self._systems[name].scorer])
        if classifier:
            kind: type[Classifier] = NeuralClassifier if classifier == "mlp" else GaussianClassifier
            scores = [parts.arrays(f"classifiers/{name}.npz", kind).scores(raw[self._systems[name].scorer])]
        else:
            scores = [self.likelihoods(scorer, raw[scorer]) for scorer in self.inputs(name)]
        calibration = parts.arrays(f"classifiers/{name}.calibration.npz", Calibration)
        return calibration.log_posteriors(np.array(scores), seconds)
