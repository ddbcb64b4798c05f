"""What a manifest's row says about its audio and its name, for corpora and batches alike."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from unicodedata import normalize

from sublid.corpus.table_times import Row
from sublid.errors import SublidError
from sublid.io.channels import table_channel
from sublid.io.paths import absolute_name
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
_CONTROL = re.compile(r"[\0-\x1f]")


def check_cells(row: Row, where: str, required: Sequence[str], optional: Sequence[str] = ()) -> None:
    for column in required:
        if not row[column]:
            raise SublidError(f"{where}: the {column} is empty; fill it in or remove the row")
    for column in (*required, *optional):
        if _CONTROL.search(row.get(column, "")):
            raise SublidError(f"{where}: the {column} {row[column]!r} holds a control character; remove it")


def can_be_id(cell: str, column: str) -> bool:
    """A column called `utterance` may hold text."""
    return not re.search(r"[\0-\x20]" if column == "utterance" else r"[\0-\x1f]", cell)


def find_file(name: str, folders: Iterable[Path]) -> str | None:
    """The file in the first folder that has it. Its name may have Windows's separators, or macOS's accents."""
    slashed = name.replace("\\", "/")
    spellings = dict.fromkeys([name, slashed, normalize("NFC", slashed), normalize("NFD", slashed)])
    for folder in folders:
        for spelling in spellings:
            path = _joined(folder, os.fsdecode(spelling.encode(errors=ANY_BYTES)))
            if os.path.exists(path):  # noqa: PTH110
                return path
    return None


def _joined(folder: Path, name: str) -> str:
    return name if name.startswith("/") else f"{folder}/{name}".replace("//", "/", 1)


def locate(name: str, folders: Sequence[Path]) -> str:
    """The whole path of a file, which is taken to be in the first folder if none has it."""
    return absolute_name(find_file(name, folders) or _joined(folders[0], name.replace("\\", "/")))


def source_of(row: Row, folders: Sequence[Path], where: str) -> Source:
    """The row's whole file."""
    channel = table_channel(whole(row["channel"]), where) if "channel" in row else None
    return Source(locate(row["path"], folders), channel=channel)


def whole(cell: str) -> str:
    """A whole number without the zeros that a spreadsheet may add."""
    return re.sub(r"^0*(\d+)([.,]0*)?$", r"\1", cell)
