"""Reads the entries of a plain list, a manifest or a Kaldi data directory, without keeping them."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path

from sublid.batch.disk import DiskDict
from sublid.batch.entry import Entry
from sublid.corpus.datadir import fill_keyed, stream_sources
from sublid.corpus.table_rows import ID_COLUMNS, PATH_SYNONYMS, can_be_id, check_cells, find_file, source_of
from sublid.corpus.table_times import Placed, TimeColumns
from sublid.errors import SublidError
from sublid.io.paths import absolute
from sublid.io.source import PIPES_REFUSED
from sublid.io.tables import NoHeader, Table
from sublid.io.text import ANY_BYTES, NOT_UTF_8, read_lines

Lines = Callable[[], Iterator[str]]
_AS_ARGUMENT = "give audio files and their folders without --list"


def read_list(name: str, allow_pipes: bool) -> Iterator[Entry]:
    """`-` is standard input. A bad row raises SublidError, perhaps only after the last entry."""
    shown, is_empty = "standard input" if name == "-" else name, True
    for entry in _data_dir(absolute(name), allow_pipes) if is_data_dir(name) else _file(name, shown):
        is_empty = False
        yield entry
    if is_empty:
        raise SublidError(f"{shown} lists no audio")


def is_data_dir(name: str | None) -> bool:
    return name is not None and name != "-" and Path(name).is_dir()


def _data_dir(folder: Path, allow_pipes: bool) -> Iterator[Entry]:
    def read(path: Path) -> DiskDict[str]:
        table = DiskDict[str]()
        fill_keyed(table, path, ANY_BYTES)
        return table

    if not (folder / "wav.scp").is_file():
        raise SublidError(f"{folder} is not a Kaldi data directory: it has no wav.scp; {_AS_ARGUMENT}")
    for key, source in stream_sources(folder, read):
        if "\0" in key:
            raise SublidError(f"a table in {folder} {NOT_UTF_8}")
        if source.command and not allow_pipes:
            raise SublidError(f"{folder / 'wav.scp'}: the audio of {key} {PIPES_REFUSED}")
        yield Entry(key, source.path, source)


def _file(name: str, shown: str) -> Iterator[Entry]:
    path = Path(name)
    if path.name == "wav.scp":
        raise SublidError(
            f"{path} is a part of a Kaldi data directory; give its folder: --list {path.parent}"
        )
    if name != "-" and path.is_file():
        yield from _text(shown, path, [Path.cwd(), absolute(path).parent])
        return
    with tempfile.NamedTemporaryFile(prefix="sublid-list-") as copy, ExitStack() as stack:
        shutil.copyfileobj(sys.stdin.buffer if name == "-" else stack.enter_context(path.open("rb")), copy)
        copy.flush()
        yield from _text(shown, Path(copy.name), [Path.cwd()])


def _text(name: str, path: Path, folders: Sequence[Path]) -> Iterator[Entry]:
    """A manifest if a header comes before any line that names a file, and otherwise a plain list."""
    lines = partial(read_lines, path, ANY_BYTES)
    if any("\0" in line for line in lines()):
        raise SublidError(f"{name} {NOT_UTF_8}, with a path or a row on each line; {_AS_ARGUMENT}")
    try:
        table = Table(name, lines, ["path"], PATH_SYNONYMS)
    except NoHeader:
        return _plain(name, lines, folders)
    top = (find_file(line.strip(), folders) for line in islice(lines(), table.title_lines + 1))
    if any(found and Path(found).is_file() for found in top):
        return _plain(name, lines, folders)
    return _manifest(table, folders[::-1])


def _plain(name: str, lines: Lines, folders: Sequence[Path]) -> Iterator[Entry]:
    """A line that names a file is taken as it is. Any other loses its outer spaces and quotes."""
    delimiters, is_first = "\t,;|" if name.lower().endswith((".csv", ".tsv")) else "\t", True
    for number, line in enumerate(lines(), 1):
        path, where = line.removesuffix("\n"), f"{name}, line {number}"
        if not (path and find_file(path, folders)):
            path = path.strip()
            if not path or path.startswith("#"):
                continue
            if len(path) > 2 and path[0] == path[-1] and path[0] in "\"'":
                path = path[1:-1]
            if is_first and set(path) & set(delimiters) and not find_file(path, folders):
                raise SublidError(
                    f"{where}: {path!r} is not a file; a table needs a header with the column path"
                )
        is_first = False
        yield Entry("", path, source_of({"path": path}, folders, where))


def _manifest(table: Table, folders: Sequence[Path]) -> Iterator[Entry]:
    def rows() -> Iterator[Placed]:
        return ((f"{table.name}, line {number}", row) for number, row in table)

    times, id_column = TimeColumns(table.header, str(table.name)), _id_column(table)
    notes, places = list[str](), DiskDict[str]()
    if unused := [
        name for name in table.header if name not in {"", "path", "channel", id_column, *times.names}
    ]:
        notes.append(f"these columns of {table.name} are not used: {', '.join(unused)}")
    for where, row, source in times.cut(rows, lambda where, row: source_of(row, folders, where), notes):
        key = row[id_column] if id_column else ""
        check_cells(row, where, ["path"], [id_column] if id_column else [])
        if key and (first := places.setdefault(key, where)) != where:
            raise SublidError(
                f"{where}: the {id_column} {key!r} is also at {first}; give each row its own, or rename the column"
            )
        yield Entry(key, row["path"], source)
    for note in notes:
        print(f"note: {note}", file=sys.stderr)


def _id_column(table: Table) -> str | None:
    column = next((column for column in ID_COLUMNS if column in table.header), None)
    is_text = column == "utterance" and not all(can_be_id(row[column], column) for _, row in table)
    return None if is_text else column
