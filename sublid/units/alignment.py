"""Forced alignment of frames to a sequence of units, some of them optional."""

import numpy as np

from sublid.arrays import Bools, Floats, Ints
from sublid.kernels import LANES, kernel
from sublid.units.inventory import STATES, Inventory, Mixtures, Tiles, expand, make_shares, score_unit
from sublid.vectors import aligned

_NONE = -1e30


def can_align(num_frames: int, optional: Bools) -> bool:
    return num_frames >= STATES * max(int((~optional).sum()), 1)


def align(inventory: Inventory, frames: Floats, units: Ints, optional: Bools, beam: float = 150.0) -> Ints:
    """The frames that the best path spends in each of `units`; 0 for an optional one that it skips.

    Needs `can_align`. No two optional units are neighbours.
    """
    if not 0 <= units.min() <= units.max() < len(inventory.names):
        raise ValueError("units must be in the inventory")
    needed = STATES * np.cumsum((~optional)[::-1])[::-1]
    needed_after = np.append(needed[1:], 0)
    tiles = expand(frames, inventory.streams)
    return _align(tiles, inventory.mixtures, inventory.transitions, units, optional, needed_after, beam)


def align_evenly(loud: Bools, optional: Bools) -> Ints:
    """A flat start's first alignment: quiet ends go to optional units there, the rest is shared evenly."""
    lengths = np.zeros(len(optional), np.int64)
    spoken = np.flatnonzero(loud)
    lengths[0], lengths[-1] = optional[0] * spoken[0], optional[-1] * (len(loud) - 1 - spoken[-1])
    edges = np.linspace(0, len(loud) - lengths.sum(), (~optional).sum() + 1).round()
    lengths[~optional] = np.diff(edges)
    return lengths


@kernel
def _align(
    tiles: Tiles,
    mixtures: Mixtures,
    transitions: Floats,
    units: Ints,
    optional: Bools,
    needed_after: Ints,
    beam: float,
) -> Ints:
    num_frames, count = tiles.num_frames, len(units)
    # A unit is scored a tile at a time, and only while it is within the beam.
    num_units, shares = len(mixtures.lines), make_shares(mixtures, 1)[0]
    scores, scored = aligned(num_units * STATES).reshape(num_units, STATES, LANES), np.full(num_units, -1)
    best = np.full((count, STATES), _NONE)
    entered = np.zeros((count, STATES), np.int32)
    # Position i + 2 holds the score of having just left unit i; position 1 is the start.
    left = np.full(count + 2, _NONE)
    left[1] = 0.0
    starts = np.empty((num_frames, count), np.int32)
    skipped = np.empty((num_frames, count), np.bool_)
    low, high, threshold, worst_step = 0, -1, _NONE / 2, transitions.min() - 1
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
                if scored[unit] < t // LANES:
                    scored[unit] = t // LANES
                    score_unit(mixtures, unit, tiles, t // LANES, shares, scores[unit])
                best[i, j] = score + scores[unit, j, t % LANES]
                top = max(top, best[i, j])
            left[i + 2] = best[i, STATES - 1] + transitions[1, STATES - 1, unit]
            starts[t, i] = entered[i, STATES - 1]
        left[1] = _NONE
        if top < _NONE / 2:
            raise ValueError("the frames are too few for the units, or out of range")
        threshold = top + worst_step - beam  # so the best path always lives on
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
