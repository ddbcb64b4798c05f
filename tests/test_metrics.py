"""Detection costs, cross-entropy and the bootstrap."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, logsumexp

from sublid.evaluation.bootstrap import intervals
from sublid.evaluation.metrics import cavg, cross_entropy, equal_error_rate, log_likelihood_ratios, min_cavg


def pairwise_rates(ratios, labels, threshold):
    """NIST's miss and false-alarm rates, with a rate for each pair of languages."""
    present = set(labels)
    accepted = {(t, s): np.mean(ratios[labels == s, t] > threshold) for t in present for s in present}
    misses = np.mean([1 - rate for (target, spoken), rate in accepted.items() if target == spoken])
    return misses, np.mean([rate for (target, spoken), rate in accepted.items() if target != spoken])


def test_a_hand_worked_case():
    # Among three languages, a ratio is above 0 where the posterior is above 1/3.
    posteriors = np.array([[16, 2, 2], [5, 12, 3], [2, 10, 8], [4, 1, 15]]) / 20
    scores, labels = np.log(posteriors), np.array([0, 0, 1, 2])
    # Language 0 misses half; 1 accepts half of 0; 2 accepts all of 1.
    assert cavg(scores, labels) == pytest.approx((0.5 * 0.5 + 0.5 * 0.25 + 0.5 * 0.5) / 3)
    # Accepting from 5/20 up misses nothing, and keeps those two false alarms.
    assert min_cavg(scores, labels) == pytest.approx((0.5 * 0.25 + 0.5 * 0.5) / 3)
    assert equal_error_rate(scores, labels) == pytest.approx(1 / 6)
    assert cross_entropy(scores, labels) == pytest.approx(((-np.log2(0.8) + 2) / 2 + 1 - np.log2(0.75)) / 3)


@pytest.mark.parametrize("size", [2, 3, 7, 49])
def test_knowing_nothing_and_knowing_everything(size):
    labels, measures = np.arange(size), (cavg, min_cavg, equal_error_rate, cross_entropy)
    uniform = np.full((size, size), -np.log(size), np.float32)
    certain = np.where(np.eye(size), 0, -np.inf)
    assert [f(uniform, labels) for f in measures] == pytest.approx([0.5, 0.5, 0.5, np.log2(size)])
    assert [f(certain, labels) for f in measures] == [0, 0, 0, 0]
    assert 1000 < cross_entropy(certain[::-1][:1], labels[:1]) < np.inf


@given(st.integers(0, 10**6), st.integers(2, 5), st.sampled_from([1, 60]))
def test_costs_equal_their_definitions_at_every_threshold(seed, size, scale):
    rng = np.random.default_rng(seed)
    labels = np.append([0, size - 1], rng.integers(size, size=rng.integers(10)))
    scores = log_softmax(scale * (rng.normal(size=(len(labels), size)) + np.eye(size)[labels]), axis=1)
    scores[-1] = scores[0]
    rivals = [logsumexp(np.delete(scores, column, axis=1), axis=1) for column in range(size)]
    ratios = scores - np.transpose(rivals) + np.log(size - 1)
    np.testing.assert_allclose(log_likelihood_ratios(scores), ratios, atol=1e-9)
    rates = np.array([pairwise_rates(ratios, labels, t) for t in [-np.inf, *ratios.ravel()]])
    assert cavg(scores, labels) == pytest.approx(np.mean(pairwise_rates(ratios, labels, 0)))
    assert min_cavg(scores, labels) == pytest.approx(rates.mean(axis=1).min())
    eer = equal_error_rate(scores, labels)
    assert rates.min(axis=1).max() - 1e-9 <= eer <= rates.max(axis=1).min() + 1e-9


def test_the_interval_is_the_binomial_one_of_the_speakers_however_much_each_says():
    right = np.arange(400)[:, None] % 2
    for clips in (1, 10):
        speakers = np.repeat(np.arange(400), clips)
        (interval,) = intervals(right[speakers], np.ones(len(speakers)), speakers, 0, 1)
        assert interval == pytest.approx([0.5 - 1.96 / 40, 0.5 + 1.96 / 40], abs=0.007)
