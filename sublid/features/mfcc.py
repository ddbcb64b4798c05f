"""Mel cepstra with a lifter and the frame's log energy, as Kaldi computes them without dither.

The kernel takes LANES frames at a time from samples to cepstra, a frame a lane, without leaving the cache.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.kernels import LANES, kernel, subroutine
from sublid.vectors import LOG_2, aligned, load, load_columns, log2, maximum, splat, store

_FLOOR = float(np.finfo(np.float32).eps)
_FULL_SCALE = 32768.0


class _Tables(NamedTuple):
    """For an N-point transform: the `rows` [N] at which samples enter it, and `turns` [N / 2, 2], the cosine
    and sine of -2 pi k / N. Each of `filters` [B, N / 2] is zero outside its `spans` [B, 2].
    """

    window: Floats
    rows: Ints
    turns: Floats
    filters: Floats
    spans: Ints
    cosines: Floats


@dataclass(frozen=True)
class Mfcc:
    """Lengths are in samples. The mel filters span `low` to `high` Hz."""

    sample_rate: int
    length: int
    shift: int
    window: str
    preemphasis: float
    num_mel_bins: int
    num_cepstra: int
    lifter: float
    low: float
    high: float

    def compute(self, samples: Floats) -> Floats:
        """Frames [T, 1 + num_cepstra], energy first, of float32 samples in [-1, 1]."""
        return _compute(np.ascontiguousarray(samples, np.float32), self.shift, self.preemphasis, self._tables)

    @cached_property
    def _tables(self) -> _Tables:
        size = 1 << (self.length - 1).bit_length()
        window = np.hamming(self.length) if self.window == "hamming" else np.hanning(self.length) ** 0.85
        bit_reversed = np.arange(size // 2).reshape((2,) * (size.bit_length() - 2)).T.ravel()
        angles, filters = -2 * np.pi * np.arange(size // 2) / size, self._filters(size)
        return _Tables(
            (_FULL_SCALE * window).astype(np.float32),
            np.add.outer(2 * bit_reversed, [0, 1]).ravel(),
            np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32),
            filters.astype(np.float32),
            np.stack(
                [(filters.cumsum(axis=1) == 0).sum(axis=1), (filters > 0).cumsum(axis=1).argmax(axis=1) + 1],
                axis=1,
            ),
            self._cosines().astype(np.float32),
        )

    def _filters(self, size: int) -> Floats:
        mels = np.log1p(np.arange(size // 2) * self.sample_rate / size / 700)
        edges = np.linspace(np.log1p(self.low / 700), np.log1p(self.high / 700), self.num_mel_bins + 2)
        return np.maximum(1 - np.abs(mels - edges[1:-1, None]) / (edges[1] - edges[0]), 0)

    def _cosines(self) -> Floats:
        order = np.arange(1, self.num_cepstra + 1)[:, None]
        cosines = np.cos(np.pi / self.num_mel_bins * order * (np.arange(self.num_mel_bins) + 0.5))
        lifter = 1 + self.lifter / 2 * np.sin(np.pi * order / self.lifter) if self.lifter else 1
        return cosines * np.sqrt(2 / self.num_mel_bins) * lifter


@kernel
def _compute(samples: Floats, shift: int, preemphasis: float, tables: _Tables) -> Floats:
    length, size = len(tables.window), len(tables.rows)
    count, width = max(1 + (len(samples) - length) // shift, 0), 1 + len(tables.cosines)
    frames, spectrum, mel, cepstra = (
        aligned(size),
        aligned(size),
        aligned(len(tables.filters)),
        aligned(width),
    )
    out = np.empty((count, width), np.float32)
    for first in range(0, count, LANES):
        _frame(samples, first * shift, shift, count - 1 - first, length, frames)
        store(cepstra, (0, 0), _floored_log(_shape(frames, preemphasis, tables, spectrum)))
        _transform(spectrum, tables.turns)
        _power(spectrum, tables.turns, frames)
        for band in range(len(mel)):
            energy = _weighted_sum(tables.filters[band], frames, tables.spans[band, 0], tables.spans[band, 1])
            store(mel, (band, 0), _floored_log(energy))
        for order in range(1, width):
            store(cepstra, (order, 0), _weighted_sum(tables.cosines[order - 1], mel, 0, len(mel)))
        for lane in range(min(LANES, count - first)):
            for order in range(width):
                out[first + lane, order] = cepstra[order, lane]
    return out


@subroutine
def _frame(samples: Floats, start: int, shift: int, last: int, length: int, out: Floats) -> None:
    """Puts a frame in each lane, from sample `start` on. Lanes after `last` repeat that one."""
    for n in range(0, length - 3, 4):
        a, b, c, d = load_columns(samples, start + n, shift, last)
        store(out, (n, 0), a)
        store(out, (n + 1, 0), b)
        store(out, (n + 2, 0), c)
        store(out, (n + 3, 0), d)
    for n in range(length - length % 4, length):
        for lane in range(LANES):
            out[n, lane] = samples[start + min(lane, last) * shift + n]


@subroutine
def _floored_log(energy: Any) -> Any:
    return log2(maximum(energy, splat(_FLOOR))) * splat(LOG_2)


@subroutine
def _weighted_sum(weights: Floats, rows: Floats, start: int, stop: int) -> Any:
    total = splat(0)
    for row in range(start, stop):
        total = total + splat(weights[row]) * load(rows, (row, 0))
    return total


@subroutine
def _shape(frames: Floats, preemphasis: float, tables: _Tables, out: Floats) -> Any:
    """Removes each frame's mean, pre-emphasises and windows it; gives its energy after the first of those."""
    length, mean, energy = len(tables.window), splat(0), splat(0)
    for n in range(length):
        mean = mean + load(frames, (n, 0))
    mean = mean / splat(length)
    previous = load(frames, (0, 0)) - mean
    for n in range(length):
        sample = load(frames, (n, 0)) - mean
        store(out, (tables.rows[n], 0), (sample - splat(preemphasis) * previous) * splat(tables.window[n]))
        previous, energy = sample, energy + sample * sample
    for n in range(length, len(out)):
        store(out, (tables.rows[n], 0), splat(0))
    return energy * splat(_FULL_SCALE**2)


@subroutine
def _transform(z: Floats, turns: Floats) -> None:
    """The radix-2 FFT, in place, of complex values in bit-reversed order: rows are real, imaginary, real..."""
    gap = 2
    while gap < len(z):
        stride = len(z) // gap
        for start in range(0, len(z), 2 * gap):
            for k in range(gap // 2):
                i, cos, sin = start + 2 * k, splat(turns[k * stride, 0]), splat(turns[k * stride, 1])
                x, y = load(z, (i + gap, 0)), load(z, (i + gap + 1, 0))
                x, y = x * cos - y * sin, x * sin + y * cos
                real, imaginary = load(z, (i, 0)), load(z, (i + 1, 0))
                store(z, (i, 0), real + x)
                store(z, (i + 1, 0), imaginary + y)
                store(z, (i + gap, 0), real - x)
                store(z, (i + gap + 1, 0), imaginary - y)
        gap *= 2


@subroutine
def _power(z: Floats, turns: Floats, out: Floats) -> None:
    """The power spectrum of a real signal, from the transform of its samples taken in pairs."""
    for k in range(len(turns)):
        mirror, cos, sin = len(z) - 2 * k if k else 0, splat(turns[k, 0]), splat(turns[k, 1])
        a, b, c, d = (
            load(z, (2 * k, 0)),
            load(z, (2 * k + 1, 0)),
            load(z, (mirror, 0)),
            load(z, (mirror + 1, 0)),
        )
        real = a + c + cos * (b + d) - sin * (c - a)
        imaginary = b - d + sin * (b + d) + cos * (c - a)
        store(out, (k, 0), (real * real + imaginary * imaginary) * splat(0.25))
