"""The list, kept in `.sublid/` beside each output, of the files that sublid wrote there."""

import hashlib
import json
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HIDDEN = ".sublid"
MISSING = "missing"  # the state of a file that is not there
Listing = dict[str, list[str]]  # by a file's name within the output: its state and its checksum


def write_json(path: Path, value: Any) -> None:
    """Readers see the old file or the whole new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial.{path.name}")
    partial.write_text(json.dumps(value, indent=1) + "\n")
    partial.replace(path)


def read_json(path: Path) -> Any:
    """None for a file that is missing or cut short."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None


def ledger_path(output: Path) -> Path:
    return output.parent / HIDDEN / f"{output.name}.json"


def read_ledger(output: Path) -> dict[str, Any]:
    """`files` lists the output. While it is being replaced, `earlier` lists what it held before."""
    return read_json(ledger_path(output)) or {}


def is_index(path: Path) -> bool:
    return path.suffix == ".scp" and path.name != "wav.scp"


def checksum(path: Path) -> str:
    """Starts with the size, except for an index: that leaves out its archives' paths, which change on a move."""
    if is_index(path):
        return hashlib.blake2b(re.sub(rb" .*:", b" ", path.read_bytes()), digest_size=12).hexdigest()
    total = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            total = zlib.crc32(block, total)
        return f"{file.tell()}-{total:08x}"


def file_state(path: Path | str) -> str:
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return MISSING
    return f"{status.st_size}@{status.st_mtime_ns}"


def files_under(path: Path) -> Iterator[Path]:
    """The path itself unless it is a folder. A link counts as a file."""
    if path.is_dir() and not path.is_symlink():
        for entry in sorted(path.iterdir()):
            yield from files_under(entry)
    elif path.is_symlink() or path.exists():
        yield path


def list_files(output: Path) -> Listing:
    return {str(path.relative_to(output)): [file_state(path), checksum(path)] for path in files_under(output)}


def is_as_listed(path: Path, entry: list[str] | None) -> bool:
    return bool(
        entry
        and not path.is_symlink()
        and (file_state(path) == entry[0] or (path.is_file() and checksum(path) == entry[1]))
    )


def first_damage(output: Path) -> Path | None:
    """The first listed file that is missing or has changed. Edits do not count where they are allowed."""
    ledger = read_ledger(output)
    if "files" not in ledger or "earlier" in ledger or (ledger.get("folder") and not output.is_dir()):
        return output
    for name, entry in ledger["files"].items():
        path = output / name
        if not (
            is_as_listed(path, entry) or (ledger.get("editable") and path.is_file() and path.stat().st_size)
        ):
            return path
    return None
