"""Bias removal, the classifiers, calibration and fusion, against hand-worked cases."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sublid.backends.bias import estimate_bias, sum_branches
from sublid.backends.calibration import HeldOutScores, fit_calibration
from sublid.backends.fusion import choose_systems
from sublid.backends.gaussian import fit_gaussian
from sublid.backends.neural import fit_neural
from sublid.config.settings import Settings
from sublid.evaluation.phone_accuracy import edit_distance, phone_accuracy
from sublid.lm.selection import telling_units
from sublid.training.classifiers import ItemFacts, fit_classifier, fit_fusion


def test_bias_is_the_mean_of_the_languages_means():
    scores, labels = np.array([[-1.0, -6], [-2, -7], [-3, -8], [-4, -5]]), np.array([0, 0, 0, 1])
    bias = estimate_bias(scores, labels)
    assert bias.tolist() == [-3, -6]
    assert scores.argmax(axis=1).tolist() == [0, 0, 0, 0]
    assert (scores - bias).argmax(axis=1).tolist() == [0, 0, 0, 1]


def test_branches_are_summed_by_language():
    assert sum_branches(np.array([[1, 2, 3, 10, 20, 30]]), 3).tolist() == [[11, 22, 33]]


@pytest.mark.parametrize(("distance", "expected"), [("ed", [8, 68]), ("wed", [3.2, 20]), ("md", [8, 20])])
def test_gaussian_distances(distance, expected):
    # Language 0: mean (0, 0), covariance [[2.5, 1.5], [1.5, 2.5]]. Language 1: mean (10, 0), variances 4 and 1.
    vectors = np.array([[2.0, 2], [-2, -2], [1, -1], [-1, 1], [12, 1], [12, -1], [8, 1], [8, -1]])
    classifier = fit_gaussian(vectors, np.repeat([0, 1], 4), 2, distance, shrinkage=0)
    assert classifier.distances(np.array([[2.0, -2]]))[0] == pytest.approx(expected)


def test_one_odd_voice_does_not_flatten_a_gaussian_classifiers_calibration():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    vectors = 6 * np.eye(3)[labels] + rng.normal(size=(300, 3))
    classifier = fit_gaussian(vectors, labels, 3, "md", 0.5)
    vectors[:6] = 300 * np.eye(3)[(labels[:6] + 1) % 3]

    def sureness(scores):
        calibration = fit_calibration(
            HeldOutScores(scores[None], labels, np.ones(300), np.arange(300)), False
        )
        return np.exp(calibration.log_posteriors(scores[None], np.ones(300))[np.arange(300), labels]).mean()

    assert np.array_equal(
        classifier.scores(vectors).argmax(axis=1), classifier.distances(vectors).argmin(axis=1)
    )
    assert sureness(-classifier.distances(vectors)) < 0.5 < 0.9 < sureness(classifier.scores(vectors))


def test_full_shrinkage_gives_the_shared_diagonal():
    vectors = np.array([[1.0, 1], [-1, -1], [3, 0], [-3, 0]])
    precisions = fit_gaussian(vectors, np.array([0, 0, 1, 1]), 2, "md", shrinkage=1).precisions
    assert precisions == pytest.approx(np.array([np.diag([1 / 5, 2])] * 2))


@pytest.mark.parametrize("num_languages", [2, 3])
def test_the_neural_classifier_learns_what_no_line_can(num_languages):
    vectors = np.random.default_rng(0).uniform(-1, 1, (1500, 2))
    labels = np.digitize(np.hypot(*vectors.T), (0.8, 0.5)[: num_languages - 1])
    scores = fit_neural(50 + vectors[:1000], labels[:1000], 0).scores(50 + vectors[1000:])
    assert (scores.argmax(axis=1) == labels[1000:]).mean() > 0.9


def evidence(random, labels, strength):
    """Scores that, times `strength`, are the true log-likelihoods."""
    return strength * np.eye(3)[labels] + random.standard_normal((len(labels), 3))


def test_calibration_recovers_the_true_scale_and_offsets():
    random = np.random.default_rng(0)
    labels = np.arange(9000) % 3
    scores = evidence(random, labels, 1.5)
    held_out = HeldOutScores((scores / 7 + [0.2, 0, -0.1])[None], labels, np.full(9000, 5.0), np.arange(9000))
    found = np.exp(fit_calibration(held_out, offsets=True).log_posteriors(held_out.scores, held_out.seconds))
    assert found == pytest.approx(
        np.exp(1.5 * scores) / np.exp(1.5 * scores).sum(axis=1, keepdims=True), abs=0.04
    )
    kept = fit_calibration(held_out, offsets=False).log_posteriors(held_out.scores, held_out.seconds)
    assert np.array_equal(kept.argmax(axis=1), held_out.scores[0].argmax(axis=1))


def test_calibration_trusts_long_speech_more_and_is_never_certain():
    random = np.random.default_rng(0)
    labels, seconds = np.arange(3000) % 3, np.repeat([1.0, 9.0], 1500)
    scores = np.eye(3)[labels] + random.standard_normal((3000, 3)) / np.sqrt(seconds)[:, None]
    assert (
        fit_calibration(HeldOutScores(scores[None], labels, seconds, np.arange(3000)), True).half_seconds > 5
    )
    perfect = HeldOutScores(np.eye(3)[labels[:30]][None], labels[:30], seconds[:30], np.arange(30))
    assert (
        0.8
        < np.exp(fit_calibration(perfect, True).log_posteriors(perfect.scores, perfect.seconds)).max()
        < 0.995
    )


def test_fusion_takes_independent_evidence_and_leaves_noise_and_copies():
    random = np.random.default_rng(0)
    labels = np.arange(600) % 3
    strong, weak = evidence(random, labels, 1.5), evidence(random, labels, 1.0)
    scores = np.array(
        [evidence(random, labels, 0), weak, strong, strong + 0.3 * random.standard_normal((600, 3))]
    )
    held_out = HeldOutScores(scores, labels, np.full(600, 5.0), np.arange(600))
    assert choose_systems(held_out, np.arange(600) % 5, []) == [2, 1]


def test_fusion_ignores_scores_on_rows_that_a_system_trained_on():
    random = np.random.default_rng(0)
    labels, dev = np.arange(900) % 3, np.arange(900) >= 600
    overfitted = np.where(dev[:, None], evidence(random, labels, 0), evidence(random, labels, 9))
    scores = {
        "linear": evidence(random, labels, 1),
        "overfitted": overfitted,
        "good": evidence(random, labels, 1.5),
    }
    rows = ItemFacts(labels, np.full(900, 5.0), np.arange(900), np.arange(900) % 5)
    names, fused = fit_fusion(
        scores, {"linear": np.ones(900, bool), "overfitted": dev, "good": dev}, ["linear"], rows
    )
    assert names == ["linear", "good"]
    assert fused.weights[1] / fused.weights[0] == pytest.approx(1.5, abs=0.5)


def test_a_classifier_is_calibrated_on_rows_that_it_has_not_seen():
    labels, noise = np.arange(60) % 3, np.random.default_rng(0).standard_normal((60, 40))
    rows = ItemFacts(labels, np.ones(60), np.arange(60), np.arange(60) % 5)
    classifier, held_out = fit_classifier("gc-md", noise, rows, np.ones(60, bool), 3, Settings())
    assert (classifier.scores(noise).argmax(axis=1) == labels).all()
    assert (held_out.argmax(axis=1) == labels).mean() < 0.55


@given(*[st.lists(st.integers(1, 3), max_size=7).map(tuple)] * 2)
def test_edit_distance_equals_its_recursion(first, second):
    @cache
    def slow(a, b):
        if not (a and b):
            return len(a + b)
        return min(slow(a[1:], b) + 1, slow(a, b[1:]) + 1, slow(a[1:], b[1:]) + (a[0] != b[0]))

    assert edit_distance(np.array(first), np.array(second)) == slow(first, second)


def test_phone_accuracy_counts_insertions_and_not_silence():
    assert phone_accuracy([(np.array([0, 1, 2, 0, 3, 4]), np.array([1, 2, 2, 3, 4, 0]))]) == 0.75


def test_units_that_all_languages_use_alike_are_left_out():
    assert telling_units(np.array([[0.4, 0.3, 0.2, 0.1], [0.4, 0.1, 0.2, 0.3]]), 0.5).tolist() == [1, 3]
