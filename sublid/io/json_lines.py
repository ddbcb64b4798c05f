"""JSON Lines files, plain or compressed."""

import gzip
import json
import math
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from sublid.errors import SublidError
from sublid.io.text import NOT_UTF_8

Record = dict[str, Any]


def is_json(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson"))


def read_records(path: Path) -> Iterator[tuple[str, Record]]:
    """The object on each line that is not blank, after its place for messages."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield (where := f"{path}, line {number}"), _parsed(line, where)
    except UnicodeDecodeError:
        raise SublidError(f"{path} {NOT_UTF_8}") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise SublidError(f"{path} is cut short or damaged ({error}); copy it again") from None


def _parsed(line: str, where: str) -> Record:
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(line), dict):
            return record
    raise SublidError(f"{where} is not one whole JSON object; write each recording's object on one line")


def as_cell(value: object) -> str:
    """A value as text, or "" if it is missing or nested. pandas writes NaN for a gap, and 7.0 for 7 beside one."""
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return str(value).strip() if isinstance(value, str | int) else ""


def first_record(path: Path) -> Record:
    """Empty for a file that is not JSON Lines."""
    with suppress(SublidError, OSError):
        for _, record in read_records(path):
            return record
    return {}
