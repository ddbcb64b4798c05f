"""Where voices, languages and channels part: against brute force and hand-worked cases."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.stats import multivariate_normal

from sublid.backends.turns import best_path, leaders
from sublid.features.sides import find_sides
from sublid.features.windowing import change_scores, speech_windows


@given(st.integers(0, 10**6), st.integers(1, 6), st.sampled_from([None, 0, 2]))
def test_the_path_is_the_best_of_all(seed, length, before):
    scores = np.random.default_rng(seed).uniform(-5, 0, (length, 3))
    seconds = np.linspace(2, 9, length)

    def total(path):
        changes = np.count_nonzero(np.diff([path[0] if before is None else before, *path]))
        return scores[np.arange(length), path] @ np.sqrt(seconds / 4) - 3 * changes

    best = max(map(total, product(range(3), repeat=length)))
    assert total(best_path(scores, seconds, before)) == pytest.approx(best)


@pytest.mark.parametrize(
    ("second", "seconds", "expected"),
    [
        ([-6, 0, -6], [10, 8], [0, 1]),
        ([-1, 0, -6], [10, 8], [0, 0]),  # it does not rule out the first language
        ([-6, 0, -6], [10, 1], [0, 0]),  # too short
        ([-4, 0, -6], [10, 5], [0, 1]),
        ([-4, 0, -6], [3600, 5], [0, 0]),  # the same, as a sliver of an hour
        ([-4, 0, -6], [3600, 300], [0, 1]),
    ],
)
def test_a_second_language_needs_enough_evidence(second, seconds, expected):
    assert leaders(np.array([[0, -6, -6], second], float), np.array(seconds, float)) == expected


def test_a_doubtful_group_joins_the_language_that_it_is_nearest():
    rows = np.array([[0, -6, -6], [-6, 0, -1], [-5, -0.5, 0]], float)
    assert leaders(rows, np.array([30.0, 20, 10])) == [0, 1, 1]


def test_the_change_score_is_a_ratio_of_gaussian_likelihoods():
    rng = np.random.default_rng(0)
    frames = 30 * np.vstack([rng.normal(size=(120, 3)), rng.normal(1, 2, (180, 3))])

    def fit(part):
        return multivariate_normal(part.mean(axis=0), np.cov(part.T, bias=True)).logpdf(part).sum()

    cuts = np.array([90, 120, 200])
    expected = [fit(frames[:cut]) + fit(frames[cut:]) - fit(frames) for cut in cuts]
    assert change_scores(frames, cuts) == pytest.approx(expected, rel=1e-3)


@given(st.lists(st.integers(10, 48).map(lambda n: 10 * n), min_size=1, max_size=5))
def test_windows_are_cut_where_the_voice_changes_and_nowhere_else(lengths):
    rng = np.random.default_rng(0)
    frames = np.vstack([rng.normal(rng.normal(0, 8, 8), 1, (length, 8)) for length in lengths])
    windows = speech_windows(np.ones(len(frames), bool), frames.__getitem__)
    assert np.array_equal(np.concatenate(windows), np.arange(len(frames)))
    assert [window[0] for window in windows[1:]] == pytest.approx(np.cumsum(lengths)[:-1].tolist())


def test_a_change_near_a_long_gap_is_put_in_the_gap():
    rng, speech = np.random.default_rng(0), np.ones(1000, bool)
    speech[300:700] = False
    frames = rng.normal(size=(1000, 8)) + 8 * (np.arange(1000) >= 270)[:, None]
    *_, before, after = speech_windows(speech, frames.__getitem__)
    assert (before[-1], after[0]) == (304, 695)


def talk(seed, seconds=8):
    """Noise in syllables."""
    rng = np.random.default_rng(seed)
    return (0.1 * rng.normal(size=seconds * 8000) * rng.random(seconds * 8).repeat(1000) ** 3).astype("f")


def sides(*channels):
    return [side for side, _ in find_sides(np.array(channels, np.float32), 8000)]


def test_one_sound_is_mixed_however_its_channels_differ():
    voice = talk(0)
    for other in (voice, -voice, 0.02 * voice, np.roll(voice, 40), lfilter([1], [1, -0.9], voice)):
        assert sides(voice, other) == [None]


def test_the_sides_of_a_call_are_heard_apart():
    one, other = talk(0), talk(1)
    assert sides(one, other) == sides(one, 0.01 * other) == sides(one + 0.1 * other, other) == [0, 1]
    assert sides(0 * one, other) == [1]
    assert sides(one, other, one) == [None, 1]
    assert np.array_equal(find_sides(np.array([one, other]), 8000)[1][1], other)
