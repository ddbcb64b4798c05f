"""Moving maxima and means over frames, and the runs of flags."""

from typing import TypeVar

import numpy as np

from sublid.arrays import Bools, Floats, Ints

Values = TypeVar("Values", Floats, Bools)


def window_max(values: Values, width: int) -> Values:
    """The maximum of every `width` consecutive rows: [T - width + 1, ...]."""
    covered = 1
    while covered < width:
        step = min(covered, width - covered)
        values = np.maximum(values[step:], values[:-step])
        covered += step
    return values


def moving_max(values: Values, reach: int) -> Values:
    """The maximum of non-negative values or flags [T] within `reach` frames."""
    edge = np.zeros(reach, dtype=values.dtype)
    return window_max(np.concatenate([edge, values, edge]), 2 * reach + 1)


def moving_mean(values: Floats, reach: int) -> Floats:
    """The mean of rows [T, K] within `reach` rows, the first and last repeated."""
    padded = np.concatenate([values[:1]] * reach + [values] + [values[-1:]] * reach)
    width = 2 * reach + 1
    return sum((padded[i : i + len(values)] for i in range(1, width)), padded[: len(values)]) / width


def long_runs(flags: Bools, reach: int) -> Bools:
    """Keeps the runs of more than 2 * reach flags."""
    padded: Bools = np.concatenate([[False], flags, [False]])
    return moving_max(~moving_max(~padded, reach), reach)[1:-1]


def fill_gaps(flags: Bools, reach: int) -> Bools:
    """Fills the gaps of at most 2 * reach frames between flags."""
    edge = np.zeros(2 * reach + 1, dtype=bool)
    return ~long_runs(~np.concatenate([edge, flags, edge]), reach)[len(edge) : -len(edge)]


def runs_of(flags: Bools) -> Ints:
    """The first frame of each run of flags, and the one after its last: [n, 2]."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
