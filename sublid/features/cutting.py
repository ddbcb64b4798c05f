"""Cuts a stream of audio blocks into pieces."""

from collections.abc import Iterable, Iterator

import numpy as np

from sublid.arrays import Floats


class Cutter:
    """Gives pieces of at most `longest` samples, each ending on `grid` at the quietest point near its end.

    Blocks are [S] or [channels, S]. A piece that has a successor also holds the first `overlap` samples of that
    one. `waiting` has the blocks that are in no piece yet.
    """

    def __init__(self, longest: int, grid: int, overlap: int = 0, waiting: Iterable[Floats] = ()) -> None:
        self._longest, self._grid, self._overlap = longest, grid, overlap
        self.waiting = list(waiting)
        self._size = sum(block.shape[-1] for block in self.waiting)

    def push(self, block: Floats) -> Iterator[Floats]:
        if block.size:
            self.waiting.append(block)
            self._size += block.shape[-1]
        grid = self._grid
        while self._size > self._longest:
            samples = self._joined()
            first, last = 2 * self._longest // 3 // grid, 19 * self._longest // 20 // grid
            rows = np.ascontiguousarray(samples[..., first * grid : last * grid]).reshape(
                -1, last - first, grid
            )
            energy = np.convolve(np.einsum("cij,cij->i", rows, rows), np.ones(9), "valid")
            cut = (first + 4 + int(energy.argmin())) * grid
            self.waiting, self._size = [samples[..., cut:]], self._size - cut
            yield samples[..., : cut + self._overlap]

    def flush(self) -> Iterator[Floats]:
        """All that is waiting, as one piece."""
        if self._size:
            samples, self.waiting, self._size = self._joined(), [], 0
            yield samples

    def cut(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        """The pieces of a whole recording."""
        for block in blocks:
            yield from self.push(block)
        yield from self.flush()

    def _joined(self) -> Floats:
        return self.waiting[0] if len(self.waiting) == 1 else np.concatenate(self.waiting, axis=-1)


def cut_evenly(blocks: Iterable[Floats], length: int, skip: int = 0) -> Iterator[Floats]:
    """Every whole window of `length` samples after the first `skip`."""
    rest = np.zeros(0, np.float32)
    for block in blocks:
        rest, skip = np.concatenate([rest, block[skip:]]), max(skip - len(block), 0)
        whole = len(rest) // length * length
        yield from rest[:whole].reshape(-1, length)
        rest = rest[whole:]
