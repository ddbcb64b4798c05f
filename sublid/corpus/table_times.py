"""The columns of a table that say which part of its file a row means."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from sublid.errors import SublidError
from sublid.io.decoders import stated_seconds
from sublid.io.source import Source
from sublid.io.text import format_seconds, parse_seconds

Row = dict[str, str]
Placed = tuple[str, Row]  # a row after its place for messages

_ROLES = {
    **dict.fromkeys(["start", "begin", "beg", "onset", "offset"], "start"),
    **dict.fromkeys(["end", "stop"], "end"),
    **dict.fromkeys(["duration", "dur"], "duration"),
}
_SECONDS_IN = {
    **dict.fromkeys(["", "s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 0.001),
}
_NAME = re.compile(
    rf"(?:seg|segment|utt|utterance|audio|clip|time|t)?({'|'.join(_ROLES)})(?:time)?(?:in)?"
    rf"({'|'.join(_SECONDS_IN)}|samples?|frames?)"
)
_CLOCK = re.compile(r"(?:(\d{1,2}):)?(\d{1,4}):([0-5]\d(?:\.\d+)?)")
# Times that were rounded to hundredths may differ by the first, and decoders' lengths of an MP3 by the second.
_ROUNDING, _PADDING = 0.02, 0.1
_REMEMBERED_LENGTHS = 10_000


class TimeColumns:
    """The start, end and duration columns in the header of the table `table`."""

    def __init__(self, header: Sequence[str], table: str) -> None:
        matches = {name: found for name in header if (found := _NAME.fullmatch(re.sub(r"[\W_]", "", name)))}
        roles = _ROLES | ({"offset": "end"} if any(found[1] == "onset" for found in matches.values()) else {})
        self._columns = {
            name: (roles[found[1]], _SECONDS_IN[found[2]])
            for name, found in matches.items()
            if found[2] in _SECONDS_IN
        }
        self.names = set(self._columns)
        known = {role for role, _ in self._columns.values()}
        for name, found in matches.items():
            role = roles[found[1]]
            if role not in known and role != "duration" and not {"start", "duration"} <= known:
                raise SublidError(
                    f"{table}: the column {name} counts {found[2].rstrip('s')}s; "
                    f"give the {role} in seconds, in a column called {role}"
                )

    def cut(
        self, rows: Callable[[], Iterable[Placed]], source_of: Callable[[str, Row], Source], notes: list[str]
    ) -> Iterator[tuple[str, Row, Source]]:
        """Each row with the part that it means of its source. Files are opened only for rows that give a time.

        It goes through `rows()` twice and keeps none of them. Times in the wrong unit show only after the last.
        """
        steps = dict.fromkeys(_ROLES.values(), 1.0)
        for where, row in rows() if self._columns else ():
            for role, seconds in self._times(where, row).items():
                steps[role] = min(steps[role], _step(seconds))
        length = lru_cache(_REMEMBERED_LENGTHS)(lambda path: stated_seconds(Source(path)))
        total = measured = beyond = shortened = 0
        first_beyond = first_shortened = ""
        for where, row in rows():
            source, total = source_of(where, row), total + 1
            if given := self._times(where, row):
                seconds = length(source.path)
                start, end = _span(given, steps, seconds, where)
                source, measured = replace(source, start=start, end=end), measured + (seconds > 0)
                if seconds and (end or start) > 2 * seconds + 1:
                    beyond += 1
                    first_beyond = first_beyond or (
                        f"{where}: the row reaches {format_seconds(end or start)} s, "
                        f"but {source.path} lasts {seconds:.2f} s"
                    )
                if given.keys() == {"duration"} and end and end < seconds:
                    shortened, first_shortened = shortened + 1, first_shortened or where
            yield where, row, source
        # A few such rows are damaged files, which are reported as unreadable.
        if 2 * beyond > measured:
            raise SublidError(
                f"{first_beyond}, and most rows are like it. If the times are milliseconds, end their "
                "columns' names with _ms; if they are samples, divide them by the sample rate"
            )
        if shortened:
            notes.append(
                f"in {shortened} of {total} rows a duration without a start is less than the "
                f"file's length, so only the beginning is used (first at {first_shortened})"
            )

    def _times(self, where: str, row: Row) -> dict[str, float]:
        """A row's seconds by role. Columns of one role must agree."""
        times: dict[str, float] = {}
        names: dict[str, str] = {}
        for name, (role, unit) in self._columns.items():
            if cell := row[name]:
                seconds = _seconds(cell, unit, where, name)
                if abs(times.setdefault(role, seconds) - seconds) > _ROUNDING:
                    raise SublidError(
                        f"{where}: the columns {names[role]} and {name} both give the {role}, and they "
                        "differ; remove or rename one"
                    )
                names.setdefault(role, name)
        return times


def _seconds(cell: str, unit: float, where: str, column: str) -> float:
    if clock := _CLOCK.fullmatch(cell):
        return round(3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3]), 7)
    try:
        number = parse_seconds(cell, where)
    except SublidError as error:
        raise SublidError(f"{error} (in the column {column})") from None
    return number if unit == 1 else round(number * unit, 7)


def _step(seconds: float) -> float:
    """What a time may have been rounded to: whole seconds, tenths, or something finer (0)."""
    return next((10.0**-places for places in (0, 1) if round(seconds, places) == seconds), 0.0)


def _span(
    given: Mapping[str, float], steps: Mapping[str, float], length: float, where: str
) -> tuple[float, float | None]:
    """The start and end in a file of `length` seconds (0 if unknown). No end means the file's own."""
    start, end, duration = given.get("start", 0.0), given.get("end"), given.get("duration")
    if duration is not None:
        is_length = duration >= 0 and abs(duration - length) < max(steps["duration"], _PADDING)
        # Whole seconds in a start or an end are taken as exact.
        slack = max(_ROUNDING, steps["duration"] + (steps["start"] % 1 + steps["end"] % 1) / 2)
        if end is None:
            if not (is_length and ("start" not in given or start + duration > length - _PADDING)):
                end = round(start + duration, 7)
                end = None if length and length <= end < length + slack and start < length else end
        elif not is_length and abs(end - start - duration) >= slack:
            if "start" in given or duration > end:
                raise SublidError(
                    f"{where}: from {format_seconds(start)} to {format_seconds(end)} is not the duration of "
                    f"{format_seconds(duration)}; give all three in seconds, or remove one of the columns"
                )
            start = round(end - duration, 7)
    if start < 0 or (end is not None and end <= start):
        raise SublidError(f"{where}: start must be 0 or more, end after it, and duration above 0")
    return start, end
