"""Keeps converted networks in the user's cache folder."""

import os
import sys
from pathlib import Path
from urllib.parse import quote

from sublid.encoder.origin import Origin, find_origin, is_downloaded
from sublid.errors import SublidError
from sublid.io.paths import cache_folder

_VERSION = 1  # of the conversion; it changes when a checkpoint would give another network


def cached_network(name_or_folder: str) -> Path:
    """The file of a checkpoint's network, which is downloaded and converted on first use.

    The file is whole or absent, and of several processes that want it one makes it while the others wait.
    Once it is there, nothing is imported, written or asked of the hub.
    """
    origin = find_origin(name_or_folder)
    folder = cache_folder() / "networks"
    path = folder / quote(f"{origin.name.replace('/', '--')}@{origin.revision}.{_VERSION}.onnx", safe="@")
    if not path.is_file():
        try:
            _make(origin, path)
        except OSError as error:
            raise SublidError(
                f"cannot store the network of {origin.name} in {folder}: {error}. "
                "Make room there, or set XDG_CACHE_HOME to a folder that you can write to."
            ) from error
    return path


def _make(origin: Origin, path: Path) -> None:
    from filelock import FileLock

    from sublid.encoder.build import convert

    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    _say(f"Preparing {origin.name}, once, in {path.parent}.")
    with FileLock(path.with_suffix(".lock")):
        if path.is_file():
            return
        if not is_downloaded(origin):
            size = f"{origin.megabytes:,} MB" if origin.megabytes else "its weights"
            _say(f"Downloading {size} from the Hugging Face hub (revision {origin.revision}).")
        try:
            with partial.open("wb") as file:
                file.writelines(convert(origin, progress=True))
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
