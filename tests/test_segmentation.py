"""Maximum-likelihood segmentation and the clustering of its segments."""

import numpy as np
import pytest
from hmm_oracles import partitions
from hypothesis import given
from hypothesis import strategies as st

from sublid.errors import SublidError
from sublid.units.clustering import nearest_units, train_codebook
from sublid.units.segmentation import centroids, segment, segment_at_rate


def distortion(frames, ends):
    return sum(((part - part.mean(axis=0)) ** 2).sum() for part in np.split(frames.astype(float), ends[:-1]))


def full_trellis(frames, count, longest):
    best = np.full((count + 1, len(frames) + 1), np.inf)
    best[0, 0] = 0
    for end in range(1, len(frames) + 1):
        for start in range(max(end - longest, 0), end):
            cost = distortion(frames[start:end], [end - start])
            best[1:, end] = np.minimum(best[1:, end], best[:-1, start] + cost)
    return best[-1, -1]


@given(st.integers(0, 10**6), st.integers(1, 11), st.data())
def test_equals_brute_force(seed, total, data):
    count = data.draw(st.integers(1, total))
    longest = data.draw(st.integers(-(-total // count), total + 2))
    frames = np.random.default_rng(seed).normal(size=(total, 2)).astype(np.float32)
    allowed = [lengths.cumsum() for lengths in partitions(total, count) if lengths.max() <= longest]
    assert list(segment(frames, count, longest)) == list(min(allowed, key=lambda e: distortion(frames, e)))


@pytest.mark.parametrize("count", [10, 11, 30, 75, 149])
@pytest.mark.parametrize("kind", ["walk", "steps", "silence", "half silence", "periodic"])
def test_pruning_keeps_the_optimum_of_the_full_trellis(kind, count):
    noise = np.random.default_rng(count).normal(size=(150, 3))
    frames = {
        "walk": 100 * noise.cumsum(axis=0),
        "steps": np.repeat(noise[:15], 10, axis=0),
        "silence": np.full((150, 3), -15.9),
        "half silence": noise * (np.arange(150) > 75)[:, None],
        "periodic": np.tile(noise[:2], (75, 1)),
    }[kind].astype(np.float32)
    ends = segment(frames, count, 15)
    lengths = np.diff(ends, prepend=0)
    assert (len(ends), ends[-1]) == (count, 150) and lengths.min() >= 1 and lengths.max() <= 15
    assert distortion(frames, ends) == pytest.approx(full_trellis(frames, count, 15), rel=1e-7, abs=1e-7)


@pytest.mark.parametrize(
    ("num_frames", "rate", "count"), [(250, 2, 10), (250, 20, 100), (1, 2, 1), (37, 2, 1), (5, 500, 5)]
)
def test_the_rate_sets_the_number_of_segments(num_frames, rate, count):
    frames = np.random.default_rng(0).normal(size=(num_frames, 12)).astype(np.float32)
    ends = segment_at_rate(frames, rate, 0.02)
    assert (len(ends), ends[-1]) == (count, num_frames)


def test_centroids_are_segment_means():
    assert centroids(np.array([[1.0], [3], [5], [6], [10]]), np.array([2, 5])).tolist() == [[2], [7]]


def test_clustering_finds_separate_groups():
    rng = np.random.default_rng(0)
    groups = rng.integers(4, size=200)
    points = (20 * np.eye(4)[groups] + rng.normal(size=(200, 4))).astype(np.float32)
    labels = nearest_units(points, train_codebook(points, 4, seed=0))
    assert len(set(zip(groups, labels))) == len(set(labels)) == 4


def test_too_few_segments_for_the_units_are_refused():
    with pytest.raises(SublidError, match="1 distinct segments cannot make 2 units"):
        train_codebook(np.ones((50, 3), np.float32), 2, seed=0)
