"""Finds the audio in a tree of folders."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from sublid.io import formats
from sublid.io.decoders import HEAD_BYTES, open_recording
from sublid.io.source import AudioError, Source

_AUDIO_EXTENSION = re.compile(
    r"wave?|w64|rf64|flac|mp[234a]|og[gav]|opus|spx|m4[abv]|aac|webm|mk[av]|mov|3g[p2]|amr|awb|wm[av]|asf"
    r"|aif[fc]?|au|caf|sph|nist|wv[12]?|e?ac3|ape|tta|avi|flv|m2ts|mpe?g|vob"
)
_SOURCE_CODE_TOO = ("sln", "al")
# Pictures, documents, archives, arrays and programs. Some of them may hold audio, but none is a recording.
_OTHER_MAGIC = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8|II\*\0|MM\0\*|RIFF....WEBP|....ftyp|%PDF|\xd0\xcf\x11\xe0|PK\x03\x04|\x1f\x8b|BZh"
    rb"|\xfd7zXZ|7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd|.{257}ustar|\x93NUMPY|\x89HDF|PAR1|SQLite|\x7fELF",
    re.S,
)


def walk_folders(
    folder: Path, skip: Callable[[Path], bool] = lambda _: False, above: tuple[Path, ...] = ()
) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder of a tree with its files, sorted, without hidden names or links that lead back up."""
    real = folder.resolve()
    if any(visited.is_relative_to(real) for visited in above):
        return
    with os.scandir(folder) as listing:
        entries = {entry.name: entry for entry in listing if not entry.name.startswith(".")}
    names = sorted(entries)
    folders = {name for name, entry in entries.items() if _is_folder(entry)}
    yield folder, [folder / name for name in names if name not in folders]
    for name in sorted(folders - {"__MACOSX", "lost+found"}):
        if not skip(folder / name):
            yield from walk_folders(folder / name, skip, (*above, real))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    """Only a link costs a call to the file system."""
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112


def find_audio(folder: str | Path) -> list[Path]:
    """The files under a folder that are audio or video by their extension or by their content, sorted."""
    found = (path for _, files in walk_folders(Path(folder)) for path in files if _is_audio(path))
    return sorted(found, key=lambda path: path.parts)


def _is_audio(path: Path) -> bool:
    """A broken file with an audio extension counts, so that it is reported and not passed over."""
    extension = formats.extension(path.name)
    bare = extension in formats.UNSTATED_EXTENSIONS or formats.headerless(path.name) is not None
    if _AUDIO_EXTENSION.fullmatch(extension) or (bare and extension not in _SOURCE_CODE_TOO):
        return True
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if formats.has_header(head):
        return True
    if formats.is_text(head) or _OTHER_MAGIC.match(head):
        return False
    try:
        with open_recording(Source(str(path)), allow_pipes=False):
            return True
    except AudioError:
        return bare
