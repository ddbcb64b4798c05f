"""Re-estimation of the HMMs."""

import numpy as np
import pytest
from hmm_oracles import gaussian_scores, paths, random_inventory, sample_frames, state_scores
from scipy.special import logsumexp, softmax

from sublid.units.estimation import flat_inventory, split_mixtures, update
from sublid.units.statistics import BAUM_WELCH, EVEN, VITERBI, accumulate, group_by_unit


def first_models(examples, num_units, streams):
    flat = flat_inventory([f"u{unit}" for unit in range(num_units)], streams)
    statistics = accumulate(flat, examples, EVEN)
    return update(flat, statistics, 0.01), statistics


@pytest.mark.parametrize("method", [VITERBI, BAUM_WELCH])
@pytest.mark.parametrize("streams", [(3,), (2, 1)])
def test_statistics_equal_sums_over_every_path(method, streams):
    rng = np.random.default_rng(1)
    inventory = random_inventory(rng, 3, 2, streams)
    units, lengths = rng.integers(-1, 3, 14), rng.integers(3, 9, 14)
    frames = rng.normal(size=(lengths.sum(), 3)).astype(np.float32)
    counts, moments = np.zeros(inventory.weights.shape), np.zeros((2, *inventory.means.shape))
    stays, log_likelihood = np.zeros((3, 3)), 0
    for unit, part in zip(units, np.split(frames, lengths.cumsum()[:-1])):
        if unit < 0:
            continue
        found = sorted(paths(inventory, state_scores(inventory, part), [unit]), key=lambda path: -path[0])
        scores, durations = zip(*(found[:1] if method == VITERBI else found))
        log_likelihood += logsumexp(scores)
        shares = softmax(gaussian_scores(inventory, part)[:, :, unit], axis=-1)
        for weight, duration in zip(softmax(scores), durations):
            posteriors = weight * shares * np.repeat(np.eye(3), duration, axis=0)[..., None]
            counts[:, unit] += posteriors.sum(axis=1)
            by_dimension = np.repeat(posteriors, streams, axis=0)
            moments[:, unit] += np.einsum("dtjm,ptd->pjmd", by_dimension, [part, part**2])
            stays[unit] += weight * (duration - 1)
    statistics = accumulate(inventory, group_by_unit(frames, units, lengths), method)
    np.testing.assert_allclose(statistics.counts, counts, atol=1e-3)
    np.testing.assert_allclose([statistics.sums, statistics.squares], moments, atol=1e-3)
    np.testing.assert_allclose(statistics.stays, stays, atol=1e-3)
    assert statistics.exits.tolist() == [[(units == unit).sum()] * 3 for unit in range(3)]
    assert statistics.log_likelihood[0] == pytest.approx(log_likelihood, abs=1e-2)


@pytest.mark.parametrize("method", [EVEN, VITERBI, BAUM_WELCH])
def test_segments_shorter_than_the_states_train_the_models(method):
    units, lengths = np.tile([0, 1], 30), np.tile([1, 2], 30)
    frames = np.tile([[5.0], [-2], [4]], (30, 1)).astype(np.float32)
    flat = flat_inventory(["one", "two"], [1])
    statistics = accumulate(flat, group_by_unit(frames, units, lengths), method)
    assert statistics.counts.sum() == pytest.approx(len(frames), rel=1e-4)
    np.testing.assert_allclose(update(flat, statistics, 0.01).means.squeeze(), [[5, 5, 5], [-2, 1, 4]], 1e-4)


@pytest.fixture(scope="module")
def corpus():
    rng = np.random.default_rng(0)
    truth, units = random_inventory(rng, 3, 2, (6, 2)), rng.integers(3, size=600)
    frames, lengths = sample_frames(rng, truth, units)
    return truth, frames, units, lengths


@pytest.mark.parametrize("method", [VITERBI, BAUM_WELCH])
def test_each_pass_raises_the_likelihood_until_it_passes_the_true_models(corpus, method):
    truth, examples = corpus[0], group_by_unit(*corpus[1:])
    inventory, statistics = first_models(examples, 3, (6, 2))
    for num_gaussians in (1, 2, 3):
        inventory = split_mixtures(inventory, statistics.counts[0].sum(axis=-1), num_gaussians, 20)
        likelihoods = []
        for _ in range(12):
            statistics = accumulate(inventory, examples, method)
            inventory = update(inventory, statistics, 0.01)
            likelihoods.append(statistics.log_likelihood[0])
        assert np.diff(likelihoods).min() > -0.05 and likelihoods[-1] > likelihoods[0] + 10
    assert likelihoods[-1] > accumulate(truth, examples, method).log_likelihood[0]


def test_statistics_of_shards_add_up(corpus):
    truth, frames, units, lengths = corpus
    cut = lengths[:250].sum()
    parts = [(frames[:cut], units[:250], lengths[:250]), (frames[cut:], units[250:], lengths[250:])]
    whole, first, second = (accumulate(truth, group_by_unit(*p), BAUM_WELCH) for p in [corpus[1:], *parts])
    for name, value in vars(first + second).items():
        np.testing.assert_allclose(value, getattr(whole, name), rtol=1e-4, atol=1e-3)


def test_states_get_only_the_gaussians_that_their_frames_support():
    before = random_inventory(np.random.default_rng(0), 2, 1)
    after = split_mixtures(before, np.array([[0, 39, 40], [60, 1000, 1000]]), 5, 20)
    assert (after.weights[0] > 0).sum(axis=-1).tolist() == [[1, 1, 2], [3, 5, 5]]
    np.testing.assert_allclose(after.weights.sum(axis=-1), 1)
    np.testing.assert_allclose((after.weights[0, ..., None] * after.means).sum(axis=2), before.means[:, :, 0])


def test_constant_frames_and_unseen_units_keep_usable_models():
    frames = np.repeat([[0.0], [10]], 12, axis=0).astype(np.float32)
    inventory, _ = first_models(group_by_unit(frames, np.array([0, 1]), np.array([12, 12])), 3, [1])
    np.testing.assert_allclose(inventory.variances[:, 0].ravel(), [0.25, 0.25, 25], rtol=1e-4)
    np.testing.assert_allclose(inventory.means[:, 0].ravel(), [0, 10, 5], atol=1e-3)
    np.testing.assert_allclose(inventory.stay[:, 0], [0.75, 0.75, 0.5], atol=1e-4)
