"""What the HMMs see of static frames: dynamic features, streams and normalisation."""

import numpy as np

from sublid.arrays import Bools, Floats
from sublid.kernels import f32, kernel

_SHIFTED_CEPSTRA, _SHIFTED_BLOCKS, _SHIFTED_STEP = 7, 7, 3


@kernel
def deltas(frames: Floats, reach: int) -> Floats:
    """The regression slope over `reach` frames on each side, with the end frames repeated."""
    slopes = np.zeros(frames.shape, np.float32)
    last = len(frames) - 1
    for n in range(1, reach + 1):
        weight = f32(3 * n / (reach * (reach + 1) * (2 * reach + 1)))
        for t in range(last + 1):
            after, before = min(t + n, last), max(t - n, 0)
            for d in range(frames.shape[1]):
                slopes[t, d] += weight * (frames[after, d] - frames[before, d])
    return slopes


def observe(frames: Floats, kind: str) -> tuple[Floats, list[int]]:
    """Observations of `kind` from frames [T, 1 + C] (energy first), and the widths of their streams."""
    if kind == "static":
        parts = [frames]
    elif kind == "shifted-deltas":
        slopes = deltas(np.ascontiguousarray(frames[:, :_SHIFTED_CEPSTRA]), 1)
        shifts = _SHIFTED_STEP * (np.arange(_SHIFTED_BLOCKS) - _SHIFTED_BLOCKS // 2)
        rows = np.clip(np.arange(len(frames))[:, None] + shifts, 0, len(frames) - 1)
        parts = [frames, slopes[rows].reshape(len(frames), -1)]
    else:
        parts = [frames, deltas(frames, 2)]
        if kind != "deltas":
            parts.append(deltas(parts[1], 2))
    if kind == "four-streams":
        streams = [*(part[:, 1:] for part in parts), np.hstack([parts[0][:, :1], parts[1][:, :1]])]
        return np.hstack(streams), [stream.shape[1] for stream in streams]
    observations = np.hstack(parts)
    return observations, [observations.shape[1]]


@kernel
def select_and_normalise(frames: Floats, keep: Bools, mean: bool, variance: bool) -> Floats:
    """The kept frames, less their mean and over their standard deviation where asked."""
    (rows,) = np.nonzero(keep)
    width = frames.shape[1]
    centre, squares = np.zeros(width), np.zeros(width)
    for t in rows if mean else rows[:0]:
        for d in range(width):
            centre[d] += frames[t, d]
            squares[d] += np.float64(frames[t, d]) ** 2
    centre /= len(rows)
    scale = 1 / np.sqrt(np.maximum(squares / len(rows) - centre**2, 1e-6)) if variance else np.ones(width)
    out = np.empty((len(rows), width), np.float32)
    for i in range(len(rows)):
        for d in range(width):
            out[i, d] = (frames[rows[i], d] - centre[d]) * scale[d]
    return out
