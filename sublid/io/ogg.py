"""Chained Ogg: whole streams, called links, one after another. Each gets a decoder of its own."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import pairwise

from sublid.arrays import Floats
from sublid.io.content import Content
from sublid.io.damage import Damage
from sublid.io.formats import OGG
from sublid.io.pipe import Pipe
from sublid.io.recording import Recording
from sublid.io.samples import check_limits, steadied
from sublid.io.source import AudioError

# The page that begins a stream: its flag, position 0, any serial number, and page number 0.
_FIRST_PAGE = re.compile(rb"OggS\0\x02\0{8}....\0{4}", re.S)
_HEADER_BYTES = 27
_MAX_PAGE_BYTES = _HEADER_BYTES + 255 + 255 * 255
_LAST_PAGE_FLAG = 4
_SCAN_BYTES = 2**20


def open_ogg(content: Content, damage: Damage, open_link: Callable[[Content], Recording]) -> Recording:
    if "link starts" not in content.notes:
        content.notes["link starts"] = _link_starts(content)
    starts = content.notes["link starts"]
    if not damage.strict and not _has_last_page(content):
        damage.report("is truncated: its last page is missing")
    if len(starts) == 1:
        return open_link(content)
    return _Chain(content, list(pairwise([*starts, content.size])), damage, open_link)


def _page_bytes(peek: Callable[[int], bytes]) -> int:
    """The size of the page whose first bytes `peek(count)` gives."""
    header_bytes = _HEADER_BYTES + sum(peek(_HEADER_BYTES)[_HEADER_BYTES - 1 :])
    return header_bytes + sum(peek(header_bytes)[_HEADER_BYTES:])


def _page_end(content: Content, start: int) -> int:
    return start + _page_bytes(lambda count: content.read(start, count))


def _link_starts(content: Content) -> list[int]:
    """First pages that follow each other directly are the tracks of one link."""
    pages = {
        offset + match.start()
        for offset in range(0, content.size, _SCAN_BYTES)
        for match in _FIRST_PAGE.finditer(content.read(offset, _SCAN_BYTES + _HEADER_BYTES))
    }
    return sorted({0} | pages - {_page_end(content, start) for start in pages})


def _has_last_page(content: Content) -> bool:
    offset = max(0, content.size - _MAX_PAGE_BYTES)
    start = offset + max(0, content.read(offset, _MAX_PAGE_BYTES).rfind(OGG))
    flags = sum(content.read(start + len(OGG), 1))
    return bool(flags & _LAST_PAGE_FLAG) and _page_end(content, start) <= content.size


class _Chain(Recording):
    """Has the highest rate and channel count of its links."""

    def __init__(
        self,
        content: Content,
        spans: list[tuple[int, int]],
        damage: Damage,
        open_link: Callable[[Content], Recording],
    ) -> None:
        self._open_link = open_link
        self._links: list[tuple[Content, float]] = []
        self.rate = self.channels = 0
        faults = []
        for span in spans:
            part = content.part(*span)
            try:
                with closing(open_link(part)) as link:
                    check_limits(link.rate, link.channels)
                    self._links.append((part, link.length()))
                    self.rate, self.channels = max(self.rate, link.rate), max(self.channels, link.channels)
            except AudioError as error:
                faults.append(error)
        if not self._links:
            raise faults[0]
        if faults:
            damage.report(f"has a part that {faults[0].reason}")
        self.seconds = sum(seconds for _, seconds in self._links)

    def blocks(self, first: int, size: int) -> Iterator[Floats]:
        return steadied(self._pieces(first / self.rate, size), self.rate, self.channels)

    def _pieces(self, start: float, size: int) -> Iterator[tuple[int, Floats]]:
        for part, seconds in self._links:
            if start < seconds:
                with closing(self._open_link(part)) as link:
                    for block in link.blocks(round(start * link.rate), size):
                        yield link.rate, block
            start = max(0.0, start - seconds)

    def length(self) -> float:
        return self.seconds


class LiveLink:
    """A file that holds the pages of a pipe up to its next link."""

    def __init__(self, pipe: Pipe) -> None:
        self._pipe, self._page, self._begun = pipe, b"", False

    def read(self, size: int) -> bytes:
        self._page = self._page or self._next_page()
        data, self._page = self._page[:size], self._page[size:]
        return data

    def _next_page(self) -> bytes:
        while (header := self._pipe.peek(_HEADER_BYTES)) and not header.startswith(OGG):
            self._pipe.take(1)
        if not _FIRST_PAGE.match(header):
            self._begun = True
        elif self._begun:
            return b""
        return self._pipe.take(_page_bytes(self._pipe.peek))
