"""Tells speech in none of a model's languages, having seen only those languages.

Each known language has a profile: Whisper's mean posterior over its own labels. A language that Whisper
has no label for has one too, spread over the labels that it is mistaken for. A window is novel when no
language both has a profile like its posterior and gets a high score from the classifier.
"""

from dataclasses import dataclass

import numpy as np

from sublid.arrays import Floats
from sublid.backends.profiles import HeldOut

FALSE_REJECTION_RATE = 0.02

_PRIOR_SHARE = 0.5  # Whisper favours its big languages, which hides their small relatives
_DOUBT_WEIGHT = 0.5
_SHORT_ALLOWANCE = 0.2
_FULL_SECONDS = 3.0
_NEVER = 100.0


@dataclass(frozen=True)
class Novelty:
    """An unknown-language detector for N known languages. Every field is a plain array."""

    log_prior: Floats  # [Whisper's labels]: taken off its log-posteriors
    profiles: Floats  # [N, Whisper's labels]: rows sum to one
    threshold: Floats  # []: by default, a score above this means an unknown language

    def doubts(self, log_posteriors: Floats, scores: Floats) -> Floats:
        """How unlike each language [n, N] some windows are, from Whisper's log-posteriors and `Linear.scores`."""
        return _doubts(_overlaps(_posteriors(log_posteriors, self.log_prior), self.profiles), scores)

    @staticmethod
    def scores(doubts: Floats, seconds: Floats) -> Floats:
        """How unlike all the languages each window is [n], mostly from 0 to 1.

        Doubt rises for known languages too as speech gets short, so short windows get an allowance.
        """
        allowance = np.log(_FULL_SECONDS / np.clip(seconds, 0.1, _FULL_SECONDS))
        return doubts.min(axis=1) - _SHORT_ALLOWANCE * allowance


def fit_novelty(held_out: HeldOut, false_rejection_rate: float = FALSE_REJECTION_RATE) -> Novelty:
    """Fits the profiles and the threshold.

    At most `false_rejection_rate` of the held-out windows that are `unchanged` exceed the threshold, and twice
    that of all, crops and degraded copies among them. If the unchanged ones are too few (49 by default), all
    stand in for them, and if those are too few, the threshold is out of any score's reach.
    """
    log_prior = _PRIOR_SHARE * held_out.log_posteriors.mean(axis=0, dtype=np.float64)
    posteriors, unchanged = _posteriors(held_out.log_posteriors, log_prior), held_out.unchanged
    overlaps = held_out.matches(_overlaps, posteriors)
    known = overlaps[np.arange(len(overlaps)), held_out.labels] > 0  # or no other fold has the language
    scores = Novelty.scores(_doubts(overlaps, held_out.scores), held_out.seconds)
    usual = known & unchanged if false_rejection_rate * (np.sum(known & unchanged) + 1) >= 1 else known
    threshold = max(
        rejection_threshold(scores[usual], false_rejection_rate),
        rejection_threshold(scores[known], 2 * false_rejection_rate),
    )
    return Novelty(log_prior, held_out.profiles(posteriors), np.array(threshold))


def rejection_threshold(held_out: Floats, false_rejection_rate: float = FALSE_REJECTION_RATE) -> float:
    """What that share of known speech will exceed; out of any score's reach if there are too few to tell."""
    rank = int(false_rejection_rate * (len(held_out) + 1))
    return float(np.sort(held_out)[-rank]) if rank else _NEVER


def _posteriors(log_posteriors: Floats, log_prior: Floats) -> Floats:
    """With the prior taken off."""
    odds = np.exp(log_posteriors - log_prior)
    return odds / odds.sum(axis=1, keepdims=True)


def _overlaps(posteriors: Floats, profiles: Floats) -> Floats:
    return np.sqrt(posteriors) @ np.sqrt(profiles).T


def _doubts(overlaps: Floats, scores: Floats) -> Floats:
    """The squared Hellinger distance, plus some of what the classifier's score lacks of a clear case's."""
    return 1 - overlaps + _DOUBT_WEIGHT * (1 - 1 / scores.shape[1] - scores)
