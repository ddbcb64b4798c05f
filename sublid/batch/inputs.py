"""A batch's entries, in the user's order and in the order of work."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from sublid.batch.disk import DiskDict
from sublid.batch.entry import Entry
from sublid.io.source import Source
from sublid.workflow.processes import in_chunks, map_chunks
from sublid.workflow.progress import shown

R = TypeVar("R")


class Inputs:
    """Reads all the entries at once, so that a bad one shows before any work. Each has a place, which sorts."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._entries, self._work_order, firsts = DiskDict[Entry](), DiskDict[str](), DiskDict[str]()
        self.part_columns: set[str] = set()
        for number, entry in enumerate(shown(entries, "inputs listed")):
            place = f"{number:012}"
            self._entries[place] = entry
            self._work_order[firsts.setdefault(entry.source.path, place) + place] = place
            self.part_columns |= entry.part.keys()

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[tuple[str, Entry]]:
        return self._entries.sorted_items()

    def by_recording(self) -> Iterator[tuple[str, Source]]:
        """A recording's segments follow its first, so that a job decodes it once."""
        return ((place, self._entries[place].source) for _, place in self._work_order.sorted_items())

    def map(self, function: Callable[[Source], R], num_jobs: int) -> Iterator[tuple[Entry, R]]:
        """Each entry with its result, in the user's order, as soon as those before it have theirs."""
        sources = (source for _, source in self.by_recording())
        chunks = in_chunks(sources, len(self), num_jobs, lambda source: source.path)
        results, early = zip(self.by_recording(), map_chunks(function, chunks, num_jobs)), DiskDict[R]()
        for place, entry in self:
            while place not in early:
                (done, _), early[done] = next(results)
            yield entry, early.pop(place)
