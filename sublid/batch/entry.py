"""One input of a batch."""

from typing import NamedTuple

from sublid.io.source import Source


class Entry(NamedTuple):
    """`path` is for showing, and `id` is empty unless the user gave one."""

    id: str
    path: str
    source: Source

    @classmethod
    def of_file(cls, path: str) -> "Entry":
        return cls("", path, Source(path))

    @property
    def name(self) -> str:
        return self.id or self.path

    @property
    def part(self) -> dict[str, float | None]:
        """Its start and end, and its channel from 1, as a manifest gives them; nothing for a whole file."""
        source, part = self.source, dict[str, float | None]()
        if source.start or source.end is not None:
            part |= {"start": source.start, "end": source.end}
        if source.channel is not None:
            part["channel"] = source.channel + 1
        return part
