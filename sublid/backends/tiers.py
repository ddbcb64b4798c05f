"""Ready-made identification: Whisper's own posteriors, from a larger network where a smaller one is unsure."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files

import numpy as np

from sublid.arrays import Floats
from sublid.backends.calibration import log_softmax

_SPEECH_RANGE = (0.25, 10.0)  # seconds, beyond which the calibration does not change
_TYPICAL_SECONDS = 4.0
_DOUBT, _DOUBTFUL_SCALE = 0.1, 0.3
_MEMORY = 0.8  # what is left of an answer's weight one window later
_SURPRISE = 0.05  # a posterior of the recent windows' language
_RENEWAL_SECONDS = 240.0  # of speech
_LABELS_OF_LATER_WHISPERS = {"yue": "zh"}


@dataclass(frozen=True)
class Tier:
    """One network of a ready-made model, and how its answer is mixed with those of the tiers below.

    Attributes:
        network: the checkpoint's name.
        max_seconds: it hears only so much of a window, or all of it if None.
        below: a window comes up here if the tier below gives its top label less than this.
        max_windows: no more windows of one recording come up here, unless the language seems to change.
        weights: of the log-posteriors of each tier so far, this one last.
        bias: [L], taken off their weighted sum.
        exponent: that sum is scaled by the window's seconds of speech to this power.
    """

    network: str
    max_seconds: float | None
    below: float
    max_windows: int | None
    weights: Floats
    bias: Floats
    exponent: float

    def calibrated(self, evidence: Floats, seconds: float | Floats) -> Floats:
        """Log-posteriors [..., L] from the networks' own [..., tiers so far, L] and the seconds of speech [...]."""
        scale = (np.clip(seconds, *_SPEECH_RANGE) / _TYPICAL_SECONDS) ** self.exponent
        return log_softmax(np.asarray(scale)[..., None] * (self.weights @ evidence - self.bias))


def ready_made() -> tuple[list[str], dict[str, list[Tier]]]:
    """Whisper's codes of the L labels, and the tiers of each ready-made model."""
    return parse_models(json.loads(files(__package__).joinpath("tiers.json").read_bytes()))


def parse_models(fitted: dict) -> tuple[list[str], dict[str, list[Tier]]]:
    """`ready_made`, from the content of its file."""
    return fitted["labels"], {name: list(map(parse_tier, tiers)) for name, tiers in fitted["models"].items()}


def parse_tier(stored: dict) -> Tier:
    return replace(
        Tier(**stored), weights=np.array(stored["weights"], float), bias=np.array(stored["bias"], float)
    )


def over_labels(log_posteriors: Floats, languages: Sequence[str], labels: Sequence[str]) -> Floats:
    """A network's log-posteriors [..., its languages] as [..., labels]. Cantonese counts as Chinese."""
    merged = np.full((*log_posteriors.shape[:-1], len(labels)), -np.inf)
    for index, language in enumerate(languages):
        column = labels.index(_LABELS_OF_LATER_WHISPERS.get(language, language))
        merged[..., column] = np.logaddexp(merged[..., column], log_posteriors[..., index])
    return merged


class Ladder:
    """Takes the windows of one recording up the tiers, in order of time. A shallow copy goes on by itself."""

    def __init__(self, tiers: Sequence[Tier]) -> None:
        self._tiers = tiers
        self._counts = np.zeros(len(tiers), int)
        self._seconds = 0.0
        self._recent, self._raised = np.zeros((2, len(tiers[0].bias)))  # sums of posteriors

    def climb(self, seconds: float, listen: Callable[[Tier], Floats]) -> tuple[Floats, int]:
        """A window's calibrated log-posteriors [L], and the index of the last tier that heard it.

        `seconds` is its speech, and `listen` gives a tier's network's own log-posteriors [L] for it.
        An unsure window that finds the next tier used up takes earlier answers as its prior. Otherwise
        a small network's bias would outvote the few windows of a long recording that went up.
        """
        self._seconds += seconds
        evidence = [listen(self._tiers[0])]
        answer = self._tiers[0].calibrated(np.array(evidence), seconds)
        for index, tier in enumerate(self._tiers[1:], 1):
            if np.exp(answer.max()) >= tier.below:
                break
            if not self._may_climb(index, answer):
                answer = log_softmax(answer + np.log(self._prior()))
                break
            evidence.append(listen(tier))
            answer = tier.calibrated(np.array(evidence), seconds)
            self._counts = self._counts + (np.arange(len(self._tiers)) == index)
        answer = with_doubt(answer)
        self._recent = _MEMORY * self._recent + np.exp(answer)
        if len(evidence) > 1:
            self._raised = self._raised + np.exp(answer)
        return answer, len(evidence) - 1

    def _may_climb(self, index: int, answer: Floats) -> bool:
        """Beyond a tier's allowance, there is a small one for windows that may begin another language."""
        limit = self._tiers[index].max_windows
        if limit is None or self._counts[index] < limit:
            return True
        is_surprise = answer[self._recent.argmax()] < np.log(_SURPRISE)
        return bool(is_surprise and self._counts[index] < limit * (1 + self._seconds / _RENEWAL_SECONDS))

    def _prior(self) -> Floats:
        """In equal parts the recent answers, which follow a change of language, and those that went up."""
        raised = self._raised / max(self._raised.sum(), 1) / (1 - _MEMORY)
        return self._recent + raised + 1 / len(raised)


def with_doubt(log_posteriors: Floats) -> Floats:
    """Mixes in a tenth of a much flatter posterior, because Whisper is sometimes very sure of a wrong relative."""
    flat = log_softmax(_DOUBTFUL_SCALE * log_posteriors)
    return np.logaddexp(np.log1p(-_DOUBT) + log_posteriors, np.log(_DOUBT) + flat)
