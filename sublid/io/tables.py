"""CSV and TSV tables, as spreadsheets save and open them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from sublid.errors import SublidError
from sublid.io.text import read_lines

_DELIMITERS = "\t,;|"
_MAX_TITLE_LINES = 30
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|-inf")


def write_table(
    path: str | Path,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    errors: str = "backslashreplace",
) -> None:
    """Writes CSV, or TSV if the name ends in .tsv. Text that a spreadsheet would run gets a leading `'`."""
    path = Path(path)
    with path.open("w", encoding="utf-8", errors=errors, newline="") as file:
        writer = csv.writer(
            file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",", lineterminator="\n"
        )
        writer.writerow(map(_inert, header))
        writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    cell = cell.replace("\r", " ")
    return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@")) and not _NUMBER.fullmatch(cell) else cell


class NoHeader(SublidError):
    pass


class Table:
    """Each row's line number and its trimmed cells by column name, read again from `lines()` on every pass.

    The header is the first line that has the `required` columns, in any case and with any usual
    delimiter. `synonyms` gives the proper names of columns that may be called something else.
    """

    def __init__(
        self,
        name: Path | str,
        lines: Callable[[], Iterator[str]],
        required: Sequence[str],
        synonyms: Mapping[str, str] | None = None,
    ) -> None:
        self.name, self._lines = name, lines
        self.title_lines, self._delimiter, self.header = _find_header(name, lines(), required, synonyms or {})

    def __iter__(self) -> Iterator[tuple[int, dict[str, str]]]:
        header, records = self.header, self._records()
        at, header_cells = next(records)
        named = [name for name in header if name]
        if repeated := [name for name in named if named.count(name) > 1]:
            first, second, *_ = (cell for cell, name in zip(header_cells, header) if name == repeated[0])
            raise SublidError(
                f"{self.name}, line {at}: two columns, {first!r} and {second!r}, give the {repeated[0]}; rename one"
            )
        for number, cells in records:
            if not any(cells) or cells == header_cells or (cells[0].startswith("#") and not any(cells[1:])):
                continue
            if any(cells[len(header) :]):
                raise SublidError(
                    f"{self.name}, line {number}: {len(cells)} cells under {len(header)} columns; "
                    f"put quotes around text that holds {self._delimiter!r}"
                )
            yield number, dict(zip(header, cells + [""] * len(header)))

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        if self._has_quoting:
            return self._quoted_records()
        lines = islice(enumerate(self._lines(), 1), self.title_lines, None)
        return ((number, [cell.strip() for cell in line.split("\t")]) for number, line in lines)

    @cached_property
    def _has_quoting(self) -> bool:
        """Programs write TSV without quoting, so there a quote that is left open is only a character."""
        try:
            return self._delimiter != "\t" or all(self._quoted_records())
        except SublidError:
            return False

    def _quoted_records(self) -> Iterator[tuple[int, list[str]]]:
        lines, delimiter = islice(self._lines(), self.title_lines, None), self._delimiter
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        number, width = self.title_lines + 1, 0
        try:
            for cells in reader:
                if width and any("\n" in cell and cell.count(delimiter) >= width - 1 for cell in cells):
                    raise csv.Error("a quoted cell runs over the next rows")
                yield number, [cell.strip() for cell in cells]
                number, width = self.title_lines + reader.line_num + 1, width or len(cells)
        except csv.Error as error:
            raise SublidError(f"{self.name}, line {number}: {error}; close the quote, or double it") from None


def read_table(
    path: Path, required: Sequence[str], synonyms: Mapping[str, str] | None = None
) -> list[tuple[int, dict[str, str]]]:
    """All the rows of a `Table` in a file."""
    lines = list(read_lines(path))
    return list(Table(path, lambda: iter(lines), required, synonyms))


def column_names(cells: Iterable[str], synonyms: Mapping[str, str]) -> list[str]:
    """A header's cells in one spelling. A synonym stands for its proper name unless that is there too."""
    names = [re.sub(r"[\s_-]+", "_", cell.strip().lower()) for cell in cells]
    return [name if synonyms.get(name) in names else synonyms.get(name, name) for name in names]


def _find_header(
    path: Path | str, lines: Iterable[str], required: Sequence[str], synonyms: Mapping[str, str]
) -> tuple[int, str, list[str]]:
    for at, line in enumerate(islice(lines, _MAX_TITLE_LINES)):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            header = column_names(cells, synonyms)
            if set(required) <= set(header) and (len(header) > 1 or not set(line) & set(_DELIMITERS)):
                return at, delimiter, header
    raise NoHeader(f"{path} needs a header line with the columns {' and '.join(required)}")


def stream_columns(
    path: Path, columns: Sequence[str], synonyms: Mapping[str, str] | None = None
) -> Iterator[list[str]]:
    """The named cells of each row of a TSV of any size, in which a quote is an ordinary character."""
    lines = read_lines(path)
    first_lines = list(islice(lines, _MAX_TITLE_LINES))
    at, delimiter, header = _find_header(path, first_lines, columns, synonyms or {})
    if delimiter != "\t" or '"' in first_lines[at]:
        yield from ([row[column] for column in columns] for _, row in read_table(path, columns, synonyms))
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


def read_index(path: Path, form: str, width: int = 2) -> Iterator[list[str]]:
    """The rows of a TSV without a header. Each has `width` cells or more, which `form` describes."""
    for number, line in enumerate(read_lines(path), 1):
        cells = [cell.strip() for cell in line.split("\t")]
        if any(cells[1:]) or (cells[0] and not line.startswith("#")):
            if len(cells) < width:
                raise SublidError(f"{path}, line {number}: a line has {form}, with tabs between them")
            # A spreadsheet that quotes a name quotes every text.
            is_quoted = any(re.fullmatch(r'"[\w.-]+"', cell) for cell in cells[: width - 1])
            yield [
                cell[1:-1].replace('""', '"') if is_quoted and cell.startswith('"') else _unquoted(cell)
                for cell in cells
            ]


def _unquoted(cell: str) -> str:
    """Undoes a spreadsheet's quoting, which shows by its doubled quotes."""
    return cell[1:-1].replace('""', '"') if '""' in cell and re.fullmatch(r'"(?:[^"]|"")*"', cell) else cell
