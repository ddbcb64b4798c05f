"""Forced alignment of frames to a sequence of units, some of them optional."""

import numpy as np

from sublid.arrays import Bools, Floats, Ints
from sublid.kernels import kernel
from sublid.units.inventory import STATES, Inventory, add_log_sums, expand

_LOOKAHEAD = 32  # frames scored at a time for a unit that is within the beam
_NONE = -1e30


def can_align(num_frames: int, optional: Bools) -> bool:
    return num_frames >= STATES * max(int((~optional).sum()), 1)


def align(inventory: Inventory, frames: Floats, units: Ints, optional: Bools, beam: float = 150.0) -> Ints:
    """The frames that the best path spends in each of `units`; 0 for an optional one that it skips.

    Needs `can_align`. No two optional units are neighbours.
    """
    needed = STATES * np.cumsum((~optional)[::-1])[::-1]
    needed_after = np.append(needed[1:], 0)
    expanded = expand(frames, inventory.streams)
    return _align(
        expanded, inventory.coefficients, inventory.transitions, units, optional, needed_after, beam
    )


def align_evenly(loud: Bools, optional: Bools) -> Ints:
    """A flat start's first alignment: quiet ends go to optional units there, the rest is shared evenly."""
    lengths = np.zeros(len(optional), np.int64)
    spoken = np.flatnonzero(loud)
    lengths[0], lengths[-1] = optional[0] * spoken[0], optional[-1] * (len(loud) - 1 - spoken[-1])
    edges = np.linspace(0, len(loud) - lengths.sum(), (~optional).sum() + 1).round()
    lengths[~optional] = np.diff(edges)
    return lengths


@kernel
def _score_ahead(
    expanded: tuple[Floats, ...], coefficients: tuple[Floats, ...], unit: int, start: int, out: Floats
) -> None:
    length = min(_LOOKAHEAD, len(expanded[0]) - start)
    out[:] = 0
    for k in range(len(expanded)):
        gaussians = np.dot(coefficients[k][unit], expanded[k][start : start + length].T)
        add_log_sums(gaussians.reshape(STATES, -1, length), out)


@kernel
def _align(
    expanded: tuple[Floats, ...],
    coefficients: tuple[Floats, ...],
    transitions: Floats,
    units: Ints,
    optional: Bools,
    needed_after: Ints,
    beam: float,
) -> Ints:
    num_frames, count = len(expanded[0]), len(units)
    scores = np.empty((transitions.shape[2], STATES, _LOOKAHEAD), np.float32)
    scored_from = np.full(transitions.shape[2], -_LOOKAHEAD)
    best = np.full((count, STATES), _NONE)
    entered = np.zeros((count, STATES), np.int32)
    # Position i + 2 holds the score of having just left unit i; position 1 is the start.
    left = np.full(count + 2, _NONE)
    left[1] = 0.0
    starts = np.empty((num_frames, count), np.int32)
    skipped = np.empty((num_frames, count), np.bool_)
    low, high, threshold = 0, -1, _NONE / 2
    for t in range(num_frames):
        high = min(high + 2, count - 1)
        top = _NONE
        for i in range(high, low - 1, -1):
            skipped[t, i] = i > 0 and optional[i - 1] and left[i] > left[i + 1]
            unit = units[i]
            for j in range(STATES - 1, -1, -1):
                score = best[i, j] + transitions[0, j, unit]
                enter = best[i, j - 1] + transitions[1, j - 1, unit] if j else left[i + 1 - skipped[t, i]]
                if enter > score:
                    score, entered[i, j] = enter, entered[i, j - 1] if j else t
                if score < threshold or needed_after[i] + STATES - j > num_frames - t:
                    best[i, j] = _NONE
                    continue
                if t >= scored_from[unit] + _LOOKAHEAD:
                    scored_from[unit] = t
                    _score_ahead(expanded, coefficients, unit, t, scores[unit])
                best[i, j] = score + scores[unit, j, t - scored_from[unit]]
                top = max(top, best[i, j])
            left[i + 2] = best[i, STATES - 1] + transitions[1, STATES - 1, unit]
            starts[t, i] = entered[i, STATES - 1]
        left[1] = _NONE
        threshold = top - beam
        while max(best[low, 0], best[low, 1], best[low, 2]) <= _NONE:
            low += 1
        while max(best[high, 0], best[high, 1], best[high, 2]) <= _NONE:
            high -= 1
    lengths = np.zeros(count, np.int64)
    i = count - 2 if optional[count - 1] and left[count] > left[count + 1] else count - 1
    end = num_frames
    while end > 0:
        start = starts[end - 1, i]
        lengths[i] = end - start
        i, end = i - 1 - skipped[start, i], start
    return lengths
