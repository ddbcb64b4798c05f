"""Reading users' text files, and keeping labels whole in formats that split at white space."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote

from sublid.errors import SublidError

ANY_BYTES = "surrogateescape"  # keeps a file's name that is not UTF-8 as it is
NOT_UTF_8 = "is not UTF-8 text; save it as UTF-8 (in Excel, 'CSV UTF-8')"
_SPACES = re.compile(r"[ \t]+")


def read_lines(path: Path, errors: str = "strict", encoding: str = "utf-8-sig") -> Iterator[str]:
    """The lines of a UTF-8 file, each with its line end. `errors` may be `ANY_BYTES`."""
    try:
        with path.open(encoding=encoding, errors=errors) as lines:
            yield from lines
    except UnicodeDecodeError:
        raise SublidError(f"{path} {NOT_UTF_8}") from None


def read_fields(path: Path, max_splits: int = 0, errors: str = "strict") -> Iterator[tuple[str, list[str]]]:
    """For each line that is not blank: its place for messages, and its fields between spaces or tabs."""
    name = str(path)
    for number, line in enumerate(read_lines(path, errors), 1):
        if line := line.strip(" \t\n"):
            yield f"{name}, line {number}", _SPACES.split(line, max_splits)


def parse_seconds(text: str, where: str) -> float:
    """A finite number from a file's field."""
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not math.isfinite(seconds):
        raise SublidError(f"{where}: {text!r} is not a time in seconds; write it like 12.5")
    return seconds


def format_seconds(seconds: float) -> str:
    """Fixed-point text, exact for a sample at 16 kHz."""
    return f"{seconds:.7f}".rstrip("0").rstrip(".")


def escape(label: str) -> str:
    """The label as one field: `a b` becomes `a%20b`."""
    return re.sub(r"[ \t\n\r]|%(?=2[05]|0[9AD])", lambda match: quote(match[0]), label)


def unescape(field: str) -> str:
    """Undoes `escape`, and leaves any other `%` (a stress mark in SAMPA) alone."""
    return re.sub(r"%(2[05]|0[9AD])", lambda match: unquote(match[0]), field) if "%" in field else field
