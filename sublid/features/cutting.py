"""Cuts a stream of audio blocks into pieces."""

from collections.abc import Iterable, Iterator

import numpy as np

from sublid.arrays import Floats


def cut_at_pauses(blocks: Iterable[Floats], longest: int, grid: int, overlap: int = 0) -> Iterator[Floats]:
    """Pieces of at most `longest` samples, each ending on `grid` at the quietest point near its end.

    A piece that has a successor also holds the first `overlap` samples of that one.
    """
    waiting: list[Floats] = []
    size = 0
    for block in blocks:
        waiting.append(block)
        size += len(block)
        if size <= longest:
            continue
        samples = np.concatenate(waiting)
        while len(samples) > longest:
            first, last = 2 * longest // 3 // grid, 19 * longest // 20 // grid
            rows = samples[first * grid : last * grid].reshape(-1, grid)
            energy = np.convolve(np.einsum("ij,ij->i", rows, rows), np.ones(9), "valid")
            cut = (first + 4 + int(energy.argmin())) * grid
            yield samples[: cut + overlap]
            samples = samples[cut:]
        waiting, size = [samples], len(samples)
    if size:
        yield waiting[0] if len(waiting) == 1 else np.concatenate(waiting)


def cut_evenly(blocks: Iterable[Floats], length: int, skip: int = 0) -> Iterator[Floats]:
    """Every whole window of `length` samples after the first `skip`."""
    rest = np.zeros(0, np.float32)
    for block in blocks:
        rest, skip = np.concatenate([rest, block[skip:]]), max(skip - len(block), 0)
        whole = len(rest) // length * length
        yield from rest[:whole].reshape(-1, length)
        rest = rest[whole:]
