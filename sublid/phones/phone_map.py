"""Phone maps, which merge or delete units, as the paper does for English (section 5.1)."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from sublid.errors import SublidError
from sublid.phones.text import numbered_lines, tidy

_COMMENT = re.compile(r"^#.*|\s#.*")
_SPREADSHEET_MARK = re.compile(r'[,;|]|^".*"$')


def read_phone_map(path: Path) -> dict[str, str]:
    """Reads lines of "phone replacement". A phone alone on its line is deleted, and maps to ""."""
    phone_map: dict[str, str] = {}
    for number, line in numbered_lines(path):
        fields = _COMMENT.sub("", tidy(line)).split()
        if len(fields) > 2 or any(map(_SPREADSHEET_MARK.search, fields)):
            raise SublidError(
                f"{path}, line {number}: cannot read {line!r}. Write a phone and its replacement with a "
                "space or tab between them, or a phone alone to delete it."
            )
        if fields:
            phone, replacement = fields[0], "".join(fields[1:])
            if phone_map.setdefault(phone, replacement) != replacement:
                raise SublidError(f"{path}, line {number}: {phone!r} is mapped twice. Keep one of its lines.")
    if not phone_map:
        raise SublidError(f"{path} maps no phones. Each line is a phone, then its replacement.")
    return phone_map


def map_phones(phones: Iterable[str], phone_map: Mapping[str, str]) -> list[str]:
    """Replaces each phone once; those that the map does not name stay."""
    return [mapped for phone in phones if (mapped := phone_map.get(phone, phone))]


def map_timed_phones(
    labels: Iterable[tuple[float, float, str]], phone_map: Mapping[str, str]
) -> list[tuple[float, float, str]]:
    """Maps (start, end, phone) labels. A deleted phone's time goes to the label that ends where it starts."""
    mapped: list[tuple[float, float, str]] = []
    for start, end, phone in labels:
        if replacement := phone_map.get(phone, phone):
            mapped.append((start, end, replacement))
        elif mapped and abs(mapped[-1][1] - start) < 1e-3:
            mapped[-1] = (mapped[-1][0], end, mapped[-1][2])
    return mapped
