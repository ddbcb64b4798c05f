"""CSV and TSV tables, as spreadsheets save and open them."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

from sublid.errors import SublidError
from sublid.io.text import read_lines

_DELIMITERS = "\t,;|"
_MAX_TITLE_LINES = 30
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|-inf")


def write_table(path: str | Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Writes CSV, or TSV if the name ends in .tsv. Text that a spreadsheet would run gets a leading `'`."""
    path = Path(path)
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if ".tsv" in path.suffixes else ",", lineterminator="\n")
        writer.writerow(map(_inert, header))
        writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    cell = cell.replace("\r", " ")
    return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@")) and not _NUMBER.fullmatch(cell) else cell


def read_table(
    path: Path, required: Sequence[str], synonyms: Mapping[str, str] | None = None
) -> list[tuple[int, dict[str, str]]]:
    """Each row's line number and its trimmed cells by column name.

    The header is the first line that has the `required` columns, in any case and with any usual
    delimiter. `synonyms` gives the proper names of columns that may be called something else.
    """
    lines = list(read_lines(path))
    at, delimiter, header = _find_header(path, lines, required, synonyms or {})
    (_, header_cells), *records = _records(path, lines, at, delimiter)
    named = [name for name in header if name]
    if repeated := [name for name in named if named.count(name) > 1]:
        first, second, *_ = (cell for cell, name in zip(header_cells, header) if name == repeated[0])
        raise SublidError(
            f"{path}, line {at + 1}: two columns, {first!r} and {second!r}, give the {repeated[0]}; rename one"
        )
    rows = []
    for number, cells in records:
        if not any(cells) or cells == header_cells or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if any(cells[len(header) :]):
            raise SublidError(
                f"{path}, line {number}: {len(cells)} cells under {len(header)} columns; "
                f"put quotes around text that holds {delimiter!r}"
            )
        rows.append((number, dict(zip(header, cells + [""] * len(header)))))
    return rows


def _find_header(
    path: Path, lines: list[str], required: Sequence[str], synonyms: Mapping[str, str]
) -> tuple[int, str, list[str]]:
    for at, line in enumerate(lines[:_MAX_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            names = [re.sub(r"[\s_-]+", "_", cell.strip().lower()) for cell in cells]
            header = [name if synonyms.get(name) in names else synonyms.get(name, name) for name in names]
            if set(required) <= set(header) and (len(header) > 1 or not set(line) & set(_DELIMITERS)):
                return at, delimiter, header
    raise SublidError(f"{path} needs a header line with the columns {' and '.join(required)}")


def _records(path: Path, lines: list[str], at: int, delimiter: str) -> list[tuple[int, list[str]]]:
    """Programs write TSV without quoting, so there a quote that is left open is only a character."""
    reader = csv.reader(lines[at:], delimiter=delimiter, skipinitialspace=True, strict=True)
    records: list[tuple[int, list[str]]] = []
    number = at + 1
    try:
        for cells in reader:
            if any(
                "\n" in cell and cell.count(delimiter) >= len(records[0][1]) - 1 for cell in cells if records
            ):
                raise csv.Error("a quoted cell runs over the next rows")
            records.append((number, [cell.strip() for cell in cells]))
            number = at + reader.line_num + 1
    except csv.Error as error:
        if delimiter != "\t":
            raise SublidError(f"{path}, line {number}: {error}; close the quote, or double it") from None
        return [(n, [cell.strip() for cell in line.split("\t")]) for n, line in enumerate(lines[at:], at + 1)]
    return records


def stream_columns(path: Path, columns: Sequence[str]) -> Iterator[list[str]]:
    """The named cells of each row of a TSV of any size, in which a quote is an ordinary character."""
    lines = read_lines(path)
    first_lines = list(islice(lines, _MAX_TITLE_LINES))
    at, delimiter, header = _find_header(path, first_lines, columns, {})
    if delimiter != "\t" or '"' in first_lines[at]:
        yield from ([row[column] for column in columns] for _, row in read_table(path, columns))
        return
    positions = [header.index(column) for column in columns]
    needed = max(positions) + 1
    for number, line in enumerate(chain(first_lines[at + 1 :], lines), at + 2):
        cells = line.split("\t", needed)
        if len(cells) >= needed and not line.isspace() and line != first_lines[at]:
            yield [_unquoted(cells[position].strip()) for position in positions]
        elif len(cells) < needed and not line.isspace() and not line.startswith("#"):
            raise SublidError(
                f"{path}, line {number}: only {len(cells)} of {len(header)} columns; is it cut?"
            )


def _unquoted(cell: str) -> str:
    """Undoes a spreadsheet's quoting, which shows by its doubled quotes."""
    return cell[1:-1].replace('""', '"') if '""' in cell and re.fullmatch(r'"(?:[^"]|"")*"', cell) else cell
