"""Kaldi archives of matrices, vectors and integer vectors. Nothing read here can run code."""

import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from sublid.arrays import Stored
from sublid.errors import SublidError
from sublid.io.matrices import read_array, write_array

_LOCATION = re.compile(r"(.+?)(?::(\d+))?(?:\[(\d*:\d*)(?:,(\d*:\d*))?\])?")


class ArchiveWriter:
    """Writes NAME.ark and its index NAME.scp."""

    def __init__(self, stem: Path) -> None:
        self._ark = Path(f"{stem}.ark").open("wb")  # noqa: SIM115
        self._scp = Path(f"{stem}.scp")
        self._offsets: dict[str, int] = {}

    def __setitem__(self, key: str, array: Stored) -> None:
        self._ark.write(f"{key} ".encode())
        self._offsets[key] = self._ark.tell()
        write_array(self._ark, array)

    def append(self, stem: Path) -> None:
        """Copies another archive's entries."""
        other = Archive(stem)
        self._offsets.update({key: self._ark.tell() + offset for key, offset in other.offsets.items()})
        with other.path.open("rb") as source:
            shutil.copyfileobj(source, self._ark)

    def __enter__(self) -> "ArchiveWriter":
        return self

    def __exit__(self, *error: object) -> None:
        self._ark.close()
        ark = Path(self._ark.name).absolute()
        lines = (f"{key} {ark}:{offset}\n" for key, offset in sorted(self._offsets.items()))
        self._scp.write_text("".join(lines), encoding="utf-8", errors="surrogateescape")


class Archive(Mapping[str, Stored]):
    """Random access to NAME.ark by the offsets in NAME.scp, wherever the pair has been moved."""

    def __init__(self, stem: Path) -> None:
        self.path = Path(f"{stem}.ark")
        lines = Path(f"{stem}.scp").read_bytes().splitlines()
        try:
            self.offsets = {line.partition(b" ")[0].decode(): int(line.rpartition(b":")[2]) for line in lines}
        except ValueError:
            raise SublidError(f"{stem}.scp is damaged: each line must be KEY FILE:OFFSET") from None

    def __getitem__(self, key: str) -> Stored:
        offset = self.offsets[key]
        with self.path.open("rb") as file:
            return _read(file, offset)

    def __contains__(self, key: object) -> bool:
        return key in self.offsets

    def __iter__(self) -> Iterator[str]:
        return iter(self.offsets)

    def __len__(self) -> int:
        return len(self.offsets)


def write_archive(stem: Path, entries: Iterable[tuple[str, Stored]]) -> None:
    with ArchiveWriter(stem) as archive:
        for key, array in entries:
            archive[key] = array


def merge_archives(shards: list[Path], folder: Path) -> None:
    """Joins, in order, the archives that have the same relative name in several folders."""
    names = {path.relative_to(shard).with_suffix("") for shard in shards for path in shard.rglob("*.ark")}
    for name in sorted(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with ArchiveWriter(folder / name) as archive:
            for shard in shards:
                if (shard / f"{name}.ark").exists():
                    archive.append(shard / name)


def read_entry(location: str) -> Stored:
    """What a line of anyone's scp points to: `FILE:OFFSET`, perhaps with inclusive ranges."""
    match = _LOCATION.fullmatch(location.strip())
    if match is None or location.strip().endswith("|") or location.startswith("|"):
        raise SublidError(f"'{location}' is a command, and archives are read from files only")
    with Path(match[1]).open("rb") as file:
        array = _read(file, int(match[2] or 0))
    ranges = [bounds.split(":") for bounds in match.groups()[2:] if bounds]
    return array[tuple(slice(int(first or 0), int(last) + 1 if last else None) for first, last in ranges)]


def _read(file: BinaryIO, offset: int) -> Stored:
    file.seek(offset)
    try:
        return read_array(file)
    except ValueError as error:
        problem = f"the entry at byte {offset} is cut short or damaged ({error})"
        raise SublidError(f"{file.name}: {problem}") from None
