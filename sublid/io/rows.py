"""A matrix that stays in its file, so that a corpus's vectors need not fit in memory."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sublid.arrays import Floats, Ints

STORED = np.dtype(np.float16)


@dataclass(frozen=True)
class StoredRows:
    """The first `width` columns of a file's rows of `stride` values. A map of the file would count as memory."""

    path: Path
    stride: int
    width: int

    def __len__(self) -> int:
        return self.path.stat().st_size // (self.stride * STORED.itemsize)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    def narrowed(self, width: int) -> "StoredRows":
        return replace(self, width=width)

    def __getitem__(self, rows: slice | Ints) -> Floats:
        numbers = range(len(self))[rows] if isinstance(rows, slice) else rows.tolist()
        found = np.empty((len(numbers), self.width), STORED)
        with self.path.open("rb", buffering=0) as file:
            for number, row in zip(numbers, found):
                row[:] = np.frombuffer(
                    os.pread(file.fileno(), row.nbytes, number * self.stride * STORED.itemsize), STORED
                )
        return found
