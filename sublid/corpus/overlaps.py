"""Which pieces of audio come from one recording, and which of them hold the same sound."""

import hashlib
import math
import os
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path

from sublid.io.source import Source

# Neighbours whose times were rounded to hundredths may overlap by this much.
_ROUNDING_SECONDS = 0.0101
_PROBE_BYTES = 1 << 16


def starts_before(start: float, end: float) -> bool:
    """Whether one stretch starts before another ends, by more than rounding explains."""
    return start < end - _ROUNDING_SECONDS


def linked(*labellings: Sequence[Hashable]) -> list[int]:
    """For each position, the first that it is joined to by a chain of equal labels. None joins nothing."""

    def pairs() -> Iterator[tuple[int, int]]:
        for labels in labellings:
            first: dict[Hashable, int] = {}
            yield from ((first.setdefault(x, at), at) for at, x in enumerate(labels) if x is not None)

    return _components(len(labellings[0]), pairs())


def _components(count: int, pairs: Iterable[tuple[int, int]]) -> list[int]:
    parents = list(range(count))

    def root(at: int) -> int:
        while parents[at] != at:
            parents[at] = parents[parents[at]]
            at = parents[at]
        return at

    for pair in pairs:
        low, high = sorted(map(root, pair))
        parents[high] = low
    return [root(at) for at in range(count)]


def number_stretches(sources: Sequence[Source], recordings: Sequence[int] | None = None) -> list[int]:
    """A number for each source, shared by those that overlap, directly or through others."""
    return _components(len(sources), overlapping_pairs(sources, recordings or number_recordings(sources)))


def number_recordings(sources: Sequence[Source]) -> list[int]:
    """A number for each source's file, which is the same under any path or link.

    A file that is used in parts is also recognised in a copy. Screening finds copies that are used whole.
    """
    paths = {source.path for source in sources if not source.command}
    parted = {source.path for source in sources if source.start or source.end is not None}
    files: dict[str, Hashable] = {}
    by_size = defaultdict(list)
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116
        except (OSError, ValueError):
            continue
        # Some network file systems give every file the inode 0.
        files[path] = (status.st_dev, status.st_ino) if status.st_ino else Path(path).resolve()
        by_size[status.st_size].append(path)
    for size, alike in by_size.items():
        if size and len(alike) > 1 and not parted.isdisjoint(alike):
            files.update(_contents(alike, size))
    return linked([files.get(source.path) or os.path.normpath(source.path) for source in sources])


def _contents(paths: Sequence[str], size: int) -> Iterator[tuple[str, bytes]]:
    """Hashes of those files of one size that agree with another in the middle."""
    by_middle = defaultdict(list)
    for path in paths:
        with Path(path).open("rb") as file:
            file.seek(size // 2)
            by_middle[hashlib.sha256(file.read(_PROBE_BYTES)).digest()].append(path)
    for alike in by_middle.values():
        for path in alike if len(alike) > 1 else ():
            with Path(path).open("rb") as file:
                yield path, hashlib.file_digest(file, "sha256").digest()


def overlapping_pairs(sources: Sequence[Source], recordings: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Positions of sources that share sound: not every such pair, but enough to connect them all.

    Two channels of a file share none, and the mix shares with each of them.
    """
    by_recording = defaultdict(list)
    for at, recording in enumerate(recordings):
        by_recording[recording].append(at)
    for own in (own for own in by_recording.values() if len(own) > 1):
        own.sort(key=lambda at: sources[at].start)
        for channel in {sources[at].channel for at in own}:
            furthest, reach = -1, -math.inf
            for at in own:
                source = sources[at]
                if source.channel in (None, channel):
                    end = math.inf if source.end is None else source.end
                    if starts_before(source.start, reach):
                        yield furthest, at
                    if end > reach:
                        furthest, reach = at, end
