"""The unknown-language score by hand, and its threshold on fresh data."""

import numpy as np
import pytest

from sublid.backends.novelty import Novelty, fit_novelty
from sublid.backends.profiles import HeldOut

# Over five labels: a language with its own label, one spread over three, and an unknown one.
CONCENTRATIONS = np.array([[8, 0.3, 0.3, 0.3, 0.3], [0.3, 2, 2, 2, 0.3], [0.3, 0.3, 0.3, 0.3, 8]])
SURE = np.array([[0.5, -0.5], [-0.5, 0.5]])


def windows(labels, seed):
    """Log-posteriors and a classifier's scores."""
    rng = np.random.default_rng(seed)
    posteriors = np.array([rng.dirichlet(CONCENTRATIONS[label]) for label in labels])
    rows = np.log(posteriors + 1e-12)
    return rows, SURE[labels % 2] * rng.uniform(0.5, 1, (len(labels), 1))


def fit(count, folds=5, **options):
    labels = np.arange(count) % 2
    rows, scores = windows(labels, 0)
    held_out = HeldOut(rows, labels, np.arange(count) % folds, np.full(count, 4.0), scores, labels >= 0)
    return fit_novelty(held_out, **options)


def rejected(novelty, label):
    rows, scores = windows(np.full(2000, label), 1)
    found = novelty.scores(novelty.doubts(rows, scores), np.full(2000, 4.0))
    return np.mean(found > novelty.threshold)


def test_score_by_hand():
    novelty = Novelty(np.log([1, 3]), np.array([[1.0, 0.0], [0.5, 0.5]]), np.array(0.5))
    rows = np.log([[0.1, 0.9], [0.25, 0.75]])  # without the prior: 1 to 3, and even
    # The classifier leans to the first language, but the second fits better on the whole.
    first = 1 - np.sqrt(0.125) - np.sqrt(0.375) + 0.5 * (0.5 + 0.25)
    second = -0.2 * np.log(3)  # matches its profile, surely, in one second
    doubts = novelty.doubts(rows, np.array([[0.25, -0.25], [-0.5, 0.5]]))
    assert novelty.scores(doubts, np.array([9.0, 1.0])) == pytest.approx([first, second])


def test_threshold_holds_its_rate_on_fresh_speech_and_rejects_another_language():
    novelty = fit(3000, false_rejection_rate=0.05)
    assert (rejected(novelty, 0) + rejected(novelty, 1)) / 2 == pytest.approx(0.05, abs=0.015)
    assert rejected(novelty, 2) > 0.9


def test_a_recording_in_two_known_languages_is_known():
    novelty = fit(500)
    assert (
        novelty.scores(novelty.doubts(*windows(np.array([0, 1]), 2)), np.array([5.0, 5.0])).mean()
        < novelty.threshold
    )


@pytest.mark.parametrize("count, folds", [(40, 5), (500, 1), (500, 2)])
def test_nothing_is_rejected_without_enough_held_out_speech(count, folds):
    assert rejected(fit(count, folds), 2) == 0  # with two folds, each holds one language
