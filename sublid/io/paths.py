"""Paths that keep their meaning when a work folder is moved."""

import os
from collections.abc import Iterable
from pathlib import Path


def absolute(path: str | Path) -> Path:
    """The path from the root, without `..` and with its symbolic links left as they are."""
    path = Path(path).absolute()
    if ".." not in path.parts:
        return path
    last = len(path.parts) - path.parts[::-1].index("..")
    return Path(*path.parts[:last]).resolve().joinpath(*path.parts[last:])


def absolute_name(path: str) -> str:
    """`absolute` as text. A corpus has millions of paths, and most need no parsing."""
    is_plain = path.startswith("/") and "/." not in path and "//" not in path and not path.endswith("/")
    return path if is_plain else str(absolute(path))


def follow(folder: Path, relative: str) -> Path:
    """Undoes `os.path.relpath(path, folder)`."""
    return Path(os.path.normpath(folder / relative))


def repoint_indexes(indexes: Iterable[Path], old: Path, new: Path) -> None:
    """Makes each scp name the archives that were under `old` as they are found under `new`."""
    for index in list(indexes):
        text = index.read_bytes()
        changed = text.replace(b" %s/" % bytes(old), b" %s/" % bytes(new))
        if changed != text:
            partial = index.with_name(f".partial.{index.name}")
            partial.write_bytes(changed)
            partial.replace(index)


def cache_folder() -> Path:
    return absolute(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sublid"
