"""Fingerprints of what a step wrote, so that a changed or damaged output is never trusted."""

import hashlib
from pathlib import Path
from typing import Any

from sublid.io.ledger import Listing, is_as_listed


def digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=12).hexdigest()


def describe(files: Listing) -> dict[str, Any]:
    """The files of an output, and one stamp for all their contents."""
    stamp = digest(repr([(name, entry[1]) for name, entry in files.items()]).encode())
    return {"stamp": stamp, "files": files}


def first_damage(output: Path, description: dict[str, Any]) -> Path | None:
    """The first file that is missing or no longer has its content."""
    for name, entry in description["files"].items():
        if not is_as_listed(output / name, entry):
            return output / name
    return None if output.exists() else output
