"""Tiers of ready-made models: mixing, going up, long recordings, and the fitting of their parameters."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, softmax

from benchmarks.fit_tiers import PLANS, fit_tier, label_bias
from sublid.backends.tiers import Ladder, Tier, over_labels, ready_made, with_doubt
from sublid.encoder.origin import PINNED
from sublid.features.frontend import Piece, Window
from sublid.systems.parts import Parts
from sublid.systems.scorers.base import make_scorer
from sublid.systems.windows import Listener


def plain_tiers(max_windows=None):
    """Each believes its own network alone."""
    return [
        Tier(name, None, 0.9, max_windows, np.eye(index + 1)[index], np.zeros(3), 0)
        for index, name in enumerate("abc")
    ]


def climb(ladder, heard=None, **posteriors):
    def listen(tier):
        if heard is not None:
            heard.append(tier.network)
        return np.log(posteriors[tier.network])

    answer, tier = ladder.climb(4, listen)
    return np.exp(answer), tier


def test_mixing_correction_and_scale():
    tier = Tier("b", None, 0.9, None, np.array([1, 2]), np.log([4, 1]), 0.5)
    evidence = np.log([[0.8, 0.2], [0.75, 0.25]])  # odds of 4 * 3**2 / 4
    assert np.exp(tier.calibrated(evidence, 4)) == pytest.approx([0.9, 0.1])
    both = tier.calibrated(np.array([evidence, evidence]), np.array([1, 4]))
    assert np.exp(both[:, 0]) == pytest.approx([0.75, 0.9])
    assert np.array_equal(tier.calibrated(evidence, 10), tier.calibrated(evidence, 1000))


@pytest.mark.parametrize("first, second, reached", [(0.91, 0.5, 0), (0.89, 0.91, 1), (0.89, 0.89, 2)])
def test_a_window_goes_up_only_while_unsure(first, second, reached):
    posteriors = [[top, (1 - top) / 2, (1 - top) / 2] for top in (first, second, 0.1)]
    heard = []
    answer, tier = climb(Ladder(plain_tiers()), heard, **dict(zip("abc", posteriors)))
    assert tier == reached and heard == list("abc"[: reached + 1])
    assert answer == pytest.approx(np.exp(with_doubt(np.log(posteriors[reached]))))


@given(st.integers(0, 1000), st.integers(1, 5))
def test_a_long_recording_sends_a_bounded_number_up(seed, limit):
    rng, ladder, heard = np.random.default_rng(seed), Ladder(plain_tiers(limit)), []
    for _ in range(40):
        answer, _ = climb(ladder, heard, **dict(zip("abc", rng.dirichlet([2, 2, 2], 3))))
        assert answer.sum() == pytest.approx(1)
    renewed = np.ceil(limit * (1 + 40 * 4 / 240))
    assert heard.count("a") == 40 and limit <= heard.count("b") <= renewed and heard.count("c") <= renewed


def test_the_few_windows_that_went_up_are_not_outvoted_nor_hide_a_new_language():
    ladder = Ladder(plain_tiers(4))
    answers = [climb(ladder, a=[0.6, 0.39, 0.01], b=[0.02, 0.97, 0.01])[0] for _ in range(100)]
    assert np.all(np.argmax(answers, axis=1) == 1)
    later = [climb(ladder, a=[0.13, 0.02, 0.85], b=[0.02, 0.02, 0.96]) for _ in range(30)]
    assert [answer.argmax() for answer, _ in later] == [2] * 30
    assert (later[0][1], later[-1][1]) == (1, 0)  # only the change is worth a larger network


def test_doubt_lowers_a_sure_answer_and_keeps_the_order():
    sure = log_softmax([10, 0.0])  # flattened to odds of e**3
    assert np.exp(with_doubt(sure))[0] == pytest.approx(0.9 + 0.1 * 0.9526, abs=1e-4)
    rows = log_softmax(np.random.default_rng(0).normal(0, 5, (20, 99)), axis=1)
    assert np.array_equal(with_doubt(rows).argsort(), rows.argsort())
    assert np.allclose(np.exp(with_doubt(rows)).sum(axis=1), 1)


def test_pooling_weights_by_speech():
    windows = [
        Window(0, 1, 5, weight, None, np.log(row)) for weight, row in ((3, [0.9, 0.1]), (1, [0.1, 0.9]))
    ]
    parts = Parts(None, lambda: SimpleNamespace(labels=["a", "b"]), lambda: ["a", "b"])
    pool = Listener(parts, [make_scorer("ready-made", ())]).pool([Piece(None, None, windows)])
    pooled = log_softmax(pool.scores["ready-made"])
    assert np.exp(pooled) == pytest.approx([0.75, 0.25])  # odds of 9 ** (3/4 - 1/4)


def test_labels_are_matched_by_name_and_cantonese_is_chinese():
    merged = over_labels(np.log([[0.1, 0.2, 0.7]]), ["zh", "en", "yue"], ["en", "zh"])
    assert np.exp(merged[0]) == pytest.approx([0.2, 0.8])


def test_a_labels_bias_does_not_depend_on_audio_in_it_or_in_a_relative():
    rng = np.random.default_rng(0)
    bias, truth = rng.normal(size=40), np.arange(9).repeat(200)
    scores = bias + rng.normal(size=(len(truth), 40))
    scores[np.arange(len(truth)), truth] += 10
    scores[np.arange(len(truth)), truth + 9] += 8
    error = label_bias(log_softmax(scores, axis=1), truth) - bias
    assert np.abs(error - error.mean()).max() < 0.3


def test_fitting_finds_the_parameters_that_made_the_labels():
    rng = np.random.default_rng(0)
    evidence, biases, seconds = (
        rng.normal(0, 2, (8000, 2, 6)),
        rng.normal(size=(2, 6)),
        rng.uniform(1, 9, 8000),
    )
    corrected = evidence - 0.6 * biases
    posteriors = softmax(
        (0.3 * corrected[:, 0] + 0.9 * corrected[:, 1]) * (seconds[:, None] / 4) ** 0.4, axis=1
    )
    truth = rng.multinomial(1, posteriors).argmax(axis=1)
    tier = fit_tier(plain_tiers()[1], evidence, biases, seconds, truth, np.ones(8000))
    assert [*tier.weights, tier.exponent] == pytest.approx([0.3, 0.9, 0.4], abs=0.05)
    assert tier.bias == pytest.approx(0.6 * np.array([0.3, 0.9]) @ biases, abs=0.1)


def test_the_shipped_models_are_those_that_the_script_fits():
    labels, models = ready_made()
    assert list(models) == ["fast", "balanced", "best"] and len(set(labels)) == 99
    for name, tiers in models.items():
        assert [(t.network, t.max_seconds, t.below, t.max_windows) for t in tiers] == PLANS[name]
        for index, tier in enumerate(tiers):
            assert tier.network in PINNED and (index == 0 or tier.max_windows)
            assert tier.weights.shape == (index + 1,) and tier.bias.shape == (99,)
            assert np.exp(tier.calibrated(np.full((index + 1, 99), -np.log(99)), 4)).max() < 0.5
