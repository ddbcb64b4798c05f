"""Fingerprints of what a step wrote, so that a changed or damaged output is never trusted."""

import hashlib
import re
import zlib
from pathlib import Path
from typing import Any

from sublid.running.layout import is_index


def digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=12).hexdigest()


def _content(path: Path) -> str:
    """An index's checksum leaves out the archive's path, which changes when the run is moved."""
    if is_index(path):
        return digest(re.sub(rb" .*:", b" ", path.read_bytes()))
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
        return f"{file.tell()}-{checksum:08x}"


def file_state(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return "missing"
    return f"{status.st_size}@{status.st_mtime_ns}"


def describe(output: Path) -> dict[str, Any]:
    """The state and checksum of every file of an output, and one stamp for all their contents."""
    paths = sorted(path for path in output.rglob("*") if path.is_file()) if output.is_dir() else [output]
    files = {str(path.relative_to(output)): (file_state(path), _content(path)) for path in paths}
    return {
        "stamp": digest(repr([(name, entry[1]) for name, entry in files.items()]).encode()),
        "files": files,
    }


def first_damage(output: Path, description: dict[str, Any]) -> Path | None:
    """The first file that is missing or no longer has its content."""
    for name, (state, content) in description["files"].items():
        path = output / name
        if file_state(path) != state and not (path.is_file() and _content(path) == content):
            return path
    return None if output.exists() else output
