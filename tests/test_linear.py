"""The ridge classifier against scikit-learn, and what its cross-validation promises."""

import tracemalloc

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from sublid.backends import linear
from sublid.backends.linear import fit_linear
from sublid.backends.profiles import HeldOut, Leaning, fit_leaning
from sublid.io.rows import StoredRows


def blobs(counts, size, spread=1.0):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    vectors = rng.normal(size=(len(counts), size))[labels] + spread * rng.normal(size=(len(labels), size))
    return vectors.astype(np.float32), labels, np.arange(len(labels)) % 4, np.ones(len(labels))


@pytest.mark.parametrize("counts, size", [([30, 9, 15], 90), ([600, 90, 150], 12), ([700, 90, 150], 600)])
def test_fit_and_held_out_scores_equal_scikit_learn(counts, size):
    vectors, labels, folds, _ = blobs(counts, size, 3)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(labels))
    model, held_out = fit_linear(vectors, labels, folds, weights, 3, [5, size - 5])

    def balanced(rows):
        return (
            weights[rows]
            / [weights[rows & (labels == label)].sum() for label in labels[rows]]
            * rows.sum()
            / 3
        )

    everything = folds >= 0
    centred = vectors - np.average(vectors, axis=0, weights=balanced(everything))
    parts = np.hsplit(centred / np.sqrt(np.average(centred**2, axis=0, weights=balanced(everything))), [5])
    units = [part / np.linalg.norm(part, axis=1, keepdims=True) / np.sqrt(2) for part in parts]
    design = np.column_stack([*units, np.ones(len(labels))])

    def predict(penalty, rows):
        ridge = Ridge(penalty, fit_intercept=False)
        return ridge.fit(design[rows], np.eye(3)[labels[rows]] - 1 / 3, balanced(rows)).predict(design)

    scores = model.scores(vectors)
    (penalty,) = [p for p in (0.1, 0.3, 1, 3, 10) if np.abs(predict(p, everything) - scores).max() < 2e-4]
    assert np.abs(predict(penalty, folds != 2) - held_out)[folds == 2].max() < 2e-4


def test_held_out_scores_do_not_remember_labels():
    vectors, labels, folds, weights = blobs([100, 100], 400, spread=1e3)
    model, held_out = fit_linear(vectors, labels, folds, weights, 2)
    assert np.mean(model.scores(vectors).argmax(axis=1) == labels) > 0.85
    assert np.mean(held_out.argmax(axis=1) == labels) < 0.62


def test_a_rare_language_is_not_swamped():
    vectors, labels, folds, weights = blobs([1900, 100], 6, 2)
    _, held_out = fit_linear(vectors, labels, folds, weights, 2)
    common, rare = (np.mean(held_out[labels == label].argmax(axis=1) == label) for label in (0, 1))
    assert abs(common - rare) < 0.1 and rare > 0.6


def test_a_language_in_one_fold_is_still_learnt():
    vectors, labels, folds, weights = blobs([40, 40, 10], 30, 0.3)
    folds[labels == 2] = 7
    model, held_out = fit_linear(vectors, labels, folds, weights, 3)
    assert np.array_equal(model.scores(vectors).argmax(axis=1), labels)
    assert held_out[labels == 2, 2] == pytest.approx(-1 / 3)


def test_one_fold_constant_columns_and_half_precision():
    vectors, labels, folds, weights = blobs([5, 5], 20, 0.3)
    vectors[:, :8] = 300
    model, held_out = fit_linear(vectors.astype(np.float16), labels, 0 * folds, weights, 2, [4, 16])
    assert np.array_equal(model.scores(vectors).argmax(axis=1), labels) and not held_out.any()
    assert model.scores(vectors[:0]).shape == (0, 2)


def test_vectors_are_not_copied():
    vectors, *rest = blobs([10000, 10000], 300)
    tracemalloc.start()
    fit_linear(vectors, *rest, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < vectors.nbytes / 3


@pytest.mark.parametrize("counts, size", [([900, 150, 450], 120), ([200, 60, 140], 700)])
def test_a_corpus_too_large_to_solve_exactly_gets_nearly_the_exact_answer(counts, size, monkeypatch):
    problem = (*blobs(counts, size, 5), 3)
    monkeypatch.setattr(linear, "_PENALTIES", (0.3,))
    exact, exact_held_out = fit_linear(*problem)
    monkeypatch.setattr(linear, "LARGEST_SYSTEM", 100)
    model, held_out = fit_linear(*problem)
    assert np.abs(model.scores(problem[0]) - exact.scores(problem[0])).mean() < 0.01
    assert np.abs(held_out - exact_held_out).mean() < 0.01


def test_every_row_of_a_large_corpus_teaches_and_few_are_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(linear, "LARGEST_SYSTEM", 200)
    vectors, labels, folds, weights = blobs([6000, 6000], 600, 16)
    vectors.astype(np.float16).tofile(tmp_path / "rows")
    _, few = fit_linear(vectors[:200], labels[:200], folds[:200], weights[:200], 2)
    tracemalloc.start()
    _, held_out = fit_linear(StoredRows(tmp_path / "rows", 600, 600), labels, folds, weights, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.mean(held_out.argmax(axis=1) == labels) > np.mean(few.argmax(axis=1) == labels[:200]) + 0.08
    assert peak < vectors.nbytes / 3


def test_stored_rows_are_read_like_an_array(tmp_path):
    matrix = np.arange(35, dtype=np.float16).reshape(7, 5)
    matrix.tofile(tmp_path / "rows")
    stored = StoredRows(tmp_path / "rows", 5, 5).narrowed(3)
    assert stored.shape == (7, 3)
    for rows in (slice(2, 99), np.array([6, 0, 3])):
        assert np.array_equal(stored[rows], matrix[rows, :3])


def test_only_an_unsure_classifier_leans_on_the_networks_labels():
    leaning, opinion = Leaning(np.eye(2), 1.0), np.log(np.tile([0.1, 0.9], (3, 1)))
    scores = np.array([[0.4, -0.4], [0.1, -0.1], [0.1, -0.1]])
    assert leaning.scores(scores, opinion, np.array([8, 8, 2]))[:, 0] == pytest.approx([0.4, -0.3, -0.1])


@pytest.mark.parametrize(("wrong", "weight"), [(0, 1.5), (20, 0.0)])
def test_labels_that_mislead_get_no_weight(wrong, weight):
    labels = np.arange(200) % 2
    said = np.where(np.arange(200) < wrong, 1 - labels, labels)
    scores = 0.1 * (np.eye(2)[labels] - 0.5)
    facts = np.log(0.01 + 0.98 * np.eye(2)[said]), labels, np.arange(200) % 5, np.full(200, 5.0), scores
    assert fit_leaning(HeldOut(*facts, labels >= 0))[0].weight == weight
