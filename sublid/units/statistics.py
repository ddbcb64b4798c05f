"""The E step: what labelled segments say about the HMM of their unit (thesis 3.4.1.3)."""

from dataclasses import dataclass

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.kernels import f32, fast_exp, kernel
from sublid.units.inventory import STATES, Inventory, add_log_sums, expand, stream_slices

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
    for first, stop in zip(runs[:-1], runs[1:]):
        frames = examples.frames[bounds[first] : bounds[stop]]
        _add_run(
            total, inventory, examples.units[first], frames, bounds[first : stop + 1] - bounds[first], method
        )
    return total


def _add_run(
    total: Statistics, inventory: Inventory, unit: int, frames: Floats, bounds: Ints, method: int
) -> None:
    expanded = expand(frames, inventory.streams)
    gaussians = [
        (matrix[unit] @ stream.T).reshape(STATES, -1, len(frames))
        for matrix, stream in zip(inventory.coefficients, expanded)
    ]
    stream_scores = np.zeros((len(expanded), STATES, len(frames)), np.float32)
    for terms, scores in zip(gaussians, stream_scores):
        add_log_sums(terms, scores)
    transitions = np.ascontiguousarray(inventory.transitions[:, :, unit])
    occupancy, log_likelihood = _occupancy(
        stream_scores.sum(axis=0), transitions, bounds, method, total.stays[unit]
    )
    total.exits[unit] += len(bounds) - 1
    total.log_likelihood[0] += log_likelihood
    for k, part in enumerate(stream_slices(inventory.streams)):
        _to_posteriors(gaussians[k], stream_scores[k], occupancy)
        moments = (gaussians[k].reshape(-1, len(frames)) @ expanded[k]).reshape(
            STATES, -1, expanded[k].shape[1]
        )
        total.sums[unit, ..., part] += moments[..., : inventory.streams[k]]
        total.squares[unit, ..., part] += moments[..., inventory.streams[k] : -1]
        total.counts[k, unit] += moments[..., -1]


@kernel
def _to_posteriors(gaussians: Floats, state_scores: Floats, occupancy: Floats) -> None:
    for j in range(STATES):
        for m in range(gaussians.shape[1]):
            for t in range(gaussians.shape[2]):
                gaussians[j, m, t] = occupancy[j, t] * fast_exp(gaussians[j, m, t] - state_scores[j, t])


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


@kernel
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


@kernel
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
