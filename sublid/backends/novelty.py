"""Tells speech in none of a model's languages, having seen only those languages.

Each known language has a profile: Whisper's mean posterior over its own labels. A language that Whisper
has no label for has one too, spread over the labels that it is mistaken for. A window is novel when no
language both has a profile like its posterior and gets a high score from the classifier.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sublid.arrays import Floats, Ints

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

    def score(self, vectors: Floats, scores: Floats, seconds: Floats) -> float:
        """How unlike the known languages a recording is, mostly from 0 to 1: the mean over its speech.

        Takes its W >= 1 windows' pooled rows [W, P], the `Linear.scores` of those rows for all the model's
        languages [W, N], and their seconds of speech [W]. Each window is judged alone, so a recording that
        mixes known languages is not novel.
        """
        posteriors = _posteriors(vectors, self.log_prior)
        return float(np.average(_window_novelty(self.profiles, posteriors, scores, seconds), weights=seconds))


def fit_novelty(
    vectors: Floats,
    labels: Ints,
    folds: Ints,
    seconds: Floats,
    held_out_scores: Floats,
    blocks: Sequence[int],
    false_rejection_rate: float = FALSE_REJECTION_RATE,
) -> Novelty:
    """Fits the profiles, and a threshold that at most `false_rejection_rate` of held-out windows exceed.

    Args:
        vectors, labels, folds, blocks: as given to `fit_linear`, cropped and telephone copies included.
            Only the last block, Whisper's language log-posteriors, is read.
        seconds: [n] speech in each window.
        held_out_scores: [n, N] as `fit_linear` returned them.

    With too few held-out windows to place that threshold (49 by default), it is out of any score's reach.
    """
    log_prior = _PRIOR_SHARE * vectors[:, -blocks[-1] :].mean(axis=0, dtype=np.float64)
    posteriors, num_languages = _posteriors(vectors, log_prior), held_out_scores.shape[1]
    held_out = []
    for fold in np.unique(folds):
        train = folds != fold
        test = ~train & np.isin(labels, labels[train])
        profiles = _profiles(posteriors[train], labels[train], seconds[train], num_languages)
        held_out.append(_window_novelty(profiles, posteriors[test], held_out_scores[test], seconds[test]))
    threshold = rejection_threshold(np.concatenate(held_out), false_rejection_rate)
    return Novelty(log_prior, _profiles(posteriors, labels, seconds, num_languages), np.array(threshold))


def rejection_threshold(held_out: Floats, false_rejection_rate: float = FALSE_REJECTION_RATE) -> float:
    """What that share of known speech will exceed; out of any score's reach if there are too few to tell."""
    rank = int(false_rejection_rate * (len(held_out) + 1))
    return float(np.sort(held_out)[-rank]) if rank else _NEVER


def _posteriors(vectors: Floats, log_prior: Floats) -> Floats:
    """Whisper's posteriors [n, labels] from pooled rows, with the prior taken off."""
    odds = np.exp(vectors[:, -len(log_prior) :] - log_prior)
    return odds / odds.sum(axis=1, keepdims=True)


def _profiles(posteriors: Floats, labels: Ints, seconds: Floats, num_languages: int) -> Floats:
    """Each language's mean posterior over its speech [N, labels]; zero for a language with none."""
    sums = np.zeros((num_languages, posteriors.shape[1]))
    np.add.at(sums, labels, seconds[:, None] * posteriors)
    return sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-12)


def _window_novelty(profiles: Floats, posteriors: Floats, scores: Floats, seconds: Floats) -> Floats:
    """The least, over languages, of squared Hellinger distance plus the classifier's doubt: [n].

    Both rise for known languages as speech gets short, so short windows get an allowance.
    """
    distance = 1 - np.sqrt(posteriors) @ np.sqrt(profiles).T
    doubt = 1 - 1 / scores.shape[1] - scores
    allowance = np.log(_FULL_SECONDS / np.clip(seconds, 0.1, _FULL_SECONDS))
    return (distance + _DOUBT_WEIGHT * doubt).min(axis=1) - _SHORT_ALLOWANCE * allowance
