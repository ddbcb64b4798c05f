"""What a manifest's row says about its audio and its name, for corpora and batches alike."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from unicodedata import normalize

from sublid.corpus.table_times import Row
from sublid.errors import SublidError
from sublid.io.paths import absolute
from sublid.io.source import Source
from sublid.io.text import ANY_BYTES

PATH_SYNONYMS = dict.fromkeys(
    ["file", "filename", "file_name", "filepath", "file_path", "audio", "audio_path"], "path"
)
ID_COLUMNS = (
    "utterance_id",
    "utteranceid",
    "utt_id",
    "uttid",
    "segment_id",
    "seg_id",
    "utt",
    "id",
    "utterance",
)


def check_cells(row: Row, where: str, required: Sequence[str], optional: Sequence[str] = ()) -> None:
    for column in required:
        if not row[column]:
            raise SublidError(f"{where}: the {column} is empty; fill it in or remove the row")
    for column in (*required, *optional):
        if re.search(r"[\0-\x1f]", row.get(column, "")):
            raise SublidError(f"{where}: the {column} {row[column]!r} holds a control character; remove it")


def can_be_id(cell: str, column: str) -> bool:
    """A column called `utterance` may hold text."""
    return not re.search(r"[\0-\x20]" if column == "utterance" else r"[\0-\x1f]", cell)


def find_file(name: str, folders: Iterable[Path]) -> Path | None:
    """The file in the first folder that has it. Its name may have Windows's separators, or macOS's accents."""
    slashed = name.replace("\\", "/")
    spellings = dict.fromkeys([name, slashed, normalize("NFC", slashed), normalize("NFD", slashed)])
    paths = (folder / os.fsdecode(each.encode(errors=ANY_BYTES)) for folder in folders for each in spellings)
    return next(filter(os.path.exists, paths), None)


def source_of(row: Row, folders: Sequence[Path], where: str) -> Source:
    """The row's whole file, which is taken to be in the first folder if none has it."""
    path = find_file(row["path"], folders) or folders[0] / row["path"].replace("\\", "/")
    channel = whole(row.get("channel", ""))
    if not re.fullmatch(r"([1-9]\d?)?", channel):
        raise SublidError(f"{where}: the channel {channel!r} is not a number from 1")
    return Source(str(absolute(path)), channel=int(channel) - 1 if channel else None)


def whole(cell: str) -> str:
    """A whole number without the zeros that a spreadsheet may add."""
    return re.sub(r"^0*(\d+)([.,]0*)?$", r"\1", cell)
