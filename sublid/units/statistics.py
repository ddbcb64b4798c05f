"""The E step: what labelled segments say about the HMM of their unit (thesis 3.4.1.3)."""

from dataclasses import dataclass

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.kernels import LANES, f32, kernel, subroutine
from sublid.units.inventory import (
    STATES,
    Inventory,
    Mixtures,
    Tiles,
    make_shares,
    make_tiles,
    score_unit,
    stream_bounds,
)
from sublid.vectors import aligned, lane_sum, load, splat, store

EVEN, VITERBI, BAUM_WELCH = 0, 1, 2
_RUN_FRAMES = 1024


@dataclass(frozen=True)
class Examples:
    """Segments grouped by unit: frames [T, D], and the unit and end of each segment."""

    frames: Floats
    units: Ints
    ends: Ints


@dataclass(frozen=True)
class Statistics:
    """Float64 sums: counts [K, L, 3, M], sums and squares [L, 3, M, D], stays and exits [L, 3]."""

    counts: Floats
    sums: Floats
    squares: Floats
    stays: Floats
    exits: Floats
    log_likelihood: Floats

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values())))


def group_by_unit(frames: Floats, units: Ints, lengths: Ints) -> Examples:
    """Sorts consecutive segments by unit. Segments of a negative unit are left out."""
    order = np.argsort(units, kind="stable")
    order = order[units[order] >= 0]
    ends = np.cumsum(lengths[order])
    rows = np.repeat(np.cumsum(lengths)[order] - ends, lengths[order])
    rows += np.arange(len(rows))
    return Examples(frames[rows], units[order], ends)


def accumulate(inventory: Inventory, examples: Examples, method: int) -> Statistics:
    """Aligns each segment to its unit's states by `method` and sums the Gaussians' moments."""
    total = Statistics(
        np.zeros(inventory.weights.shape),
        np.zeros(inventory.means.shape),
        np.zeros(inventory.means.shape),
        np.zeros(inventory.stay.shape),
        np.zeros(inventory.stay.shape),
        np.zeros(1),
    )
    bounds = np.concatenate([[0], examples.ends])
    changes = (np.diff(examples.units, prepend=-1) != 0) | (
        np.diff(bounds[:-1] // _RUN_FRAMES, prepend=0) != 0
    )
    runs = np.append(np.flatnonzero(changes), len(examples.units))
    frames = np.ascontiguousarray(examples.frames, np.float32)
    streams, mixtures = stream_bounds(frames, inventory.streams), inventory.mixtures
    for first, stop in zip(runs[:-1].tolist(), runs[1:].tolist()):
        unit, tiles = int(examples.units[first]), make_tiles(frames[bounds[first] : bounds[stop]], streams)
        transitions = np.ascontiguousarray(inventory.transitions[:, :, unit])
        scores, shares = _score_run(mixtures, unit, tiles)
        segments = bounds[first : stop + 1] - bounds[first]
        occupancy, log_likelihood = _occupancy(scores, transitions, segments, method, total.stays[unit])
        _add_moments(mixtures.sizes, unit, tiles, shares, occupancy, total.counts, total.sums, total.squares)
        total.exits[unit] += stop - first
        total.log_likelihood[0] += log_likelihood
    return total


@kernel
def _score_run(mixtures: Mixtures, unit: int, tiles: Tiles) -> tuple[Floats, Floats]:
    """One unit's state scores [3, n LANES], and its Gaussians' shares of them."""
    count = len(tiles.values)
    scores, tile = np.empty((STATES, count * LANES), np.float32), aligned(STATES)
    shares = make_shares(mixtures, count)
    for n in range(count):
        score_unit(mixtures, unit, tiles, n, shares[n], tile)
        for j in range(STATES):
            store(scores, (j, n * LANES), load(tile, (j, 0)))
    return scores, shares


@kernel
def _add_moments(
    sizes: Ints,
    unit: int,
    tiles: Tiles,
    shares: Floats,
    occupancy: Floats,
    counts: Floats,
    sums: Floats,
    squares: Floats,
) -> None:
    values, last = tiles.values, shares.shape[2] - 1
    posteriors = aligned(len(values))
    for k in range(sizes.shape[1]):
        for j in range(STATES):
            for m in range(sizes[unit, k]):
                count = splat(0)
                for n in range(len(values)):
                    share = load(shares, (n, k, m, j, 0)) / load(shares, (n, k, last, j, 0))
                    store(posteriors, (n, 0), share * load(occupancy, (j, n * LANES)))
                    count = count + load(posteriors, (n, 0))
                counts[k, unit, j, m] += lane_sum(count)
                for d in range(tiles.bounds[k], tiles.bounds[k + 1]):
                    first, second = splat(0), splat(0)
                    for n in range(len(values)):
                        weighted = load(posteriors, (n, 0)) * load(values, (n, d, 0))
                        first, second = first + weighted, second + weighted * load(values, (n, d, 0))
                    sums[unit, j, m, d] += lane_sum(first)
                    squares[unit, j, m, d] += lane_sum(second)


@kernel
def _occupancy(
    scores: Floats, transitions: Floats, bounds: Ints, method: int, stays: Floats
) -> tuple[Floats, float]:
    """State posteriors [3, T] of consecutive segments, and their log-likelihood. Adds to `stays`.

    A segment shorter than three frames has no path. Its frames are shared evenly among the
    states, as every segment's are on the first pass, so that each frame still counts once.
    """
    occupancy = np.zeros(scores.shape, np.float32)
    forward = np.empty((scores.shape[1], STATES))
    log_likelihood = 0.0
    for i in range(len(bounds) - 1):
        start, stop = bounds[i], bounds[i + 1]
        length = stop - start
        if method == EVEN or length < STATES:
            for t in range(length):
                for j in range(STATES):
                    overlap = min(t + 1, (j + 1) * length / STATES) - max(t, j * length / STATES)
                    occupancy[j, start + t] = max(overlap, 0.0)
                    log_likelihood += max(overlap, 0.0) * scores[j, start + t]
            stays += max(length / STATES - 1, 0.0)
            continue
        log_likelihood += _forward(scores, transitions, start, stop, method == VITERBI, forward)
        _backward(transitions, start, stop, method == VITERBI, forward, occupancy, stays)
    return occupancy, log_likelihood


@subroutine
def _forward(
    scores: Floats, transitions: Floats, start: int, stop: int, best_only: bool, forward: Floats
) -> float:
    forward[start, 0], forward[start, 1], forward[start, 2] = scores[0, start], -1e30, -1e30
    for t in range(start + 1, stop):
        forward[t, 0] = forward[t - 1, 0] + transitions[0, 0] + scores[0, t]
        for j in range(1, STATES):
            stay, enter = forward[t - 1, j] + transitions[0, j], forward[t - 1, j - 1] + transitions[1, j - 1]
            forward[t, j] = max(stay, enter) + scores[j, t]
            if not best_only and abs(stay - enter) < 30:
                forward[t, j] += np.log1p(np.exp(-abs(stay - enter)))
    return forward[stop - 1, STATES - 1] + transitions[1, STATES - 1]


@subroutine
def _backward(
    transitions: Floats,
    start: int,
    stop: int,
    best_only: bool,
    forward: Floats,
    occupancy: Floats,
    stays: Floats,
) -> None:
    """Passes each state's posterior back to its two predecessors, in the ratio of their forward scores."""
    occupancy[STATES - 1, stop - 1] = 1
    for t in range(stop - 1, start, -1):
        for j in range(STATES):
            mass = occupancy[j, t]
            if mass < f32(1e-12):
                occupancy[j, t] = 0
                continue
            share = 1.0
            if j > 0:
                lead = forward[t - 1, j - 1] + transitions[1, j - 1] - forward[t - 1, j] - transitions[0, j]
                share = 1.0 * (lead <= 0) if best_only or abs(lead) > 30 else 1 / (1 + np.exp(lead))
                occupancy[j - 1, t - 1] += mass * (1 - share)
            occupancy[j, t - 1] += mass * share
            stays[j] += mass * share
