"""Replaces a file or folder when its new version is complete, and never anything that sublid did not write."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sublid.errors import SublidError
from sublid.io.ledger import files_under, is_as_listed, ledger_path, list_files, read_ledger, write_json
from sublid.io.paths import absolute

_BINARY = (".ark", ".npz", ".onnx")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


class Output:
    """A file or folder, written under the name `partial`. `advice` tells the user how to choose another place.

    Files that others add to a folder of ours stay where they are. What a `step` wrote only that step
    replaces, so a slip on a command line costs no trained model. An `editable` output is still fit for use
    when a user has changed it. `recognise` tells by its content a file that is ours though no ledger says so.
    """

    def __init__(
        self,
        path: Path,
        advice: str,
        step: str = "",
        editable: bool = False,
        recognise: Callable[[Path], bool] | None = None,
    ) -> None:
        self.path, self._advice, self._step = absolute(path), advice, step
        self._editable, self._recognise = editable, recognise
        self.partial = self.path.with_name(f".partial.{self.path.name}")

    def check(self) -> set[Path]:
        """The files there now that may be replaced. Refuses someone else's output, and one that was edited."""
        if (
            self._recognise
            and self.path.is_file()
            and not self.path.is_symlink()
            and self._recognise(self.path)
        ):
            return {self.path}
        ledger = read_ledger(self.path)
        if self.path.is_symlink() or (not ledger and any(files_under(self.path))):
            raise self._in_the_way(self.path)
        if (step := ledger.get("step", self._step)) != self._step and any(files_under(self.path)):
            writer = f"steps/{step}.py" if step else "another command"
            raise SublidError(f"{self.path} holds the output of {writer}. Move it away, or {self._advice}")
        listings, ours = (ledger.get("files", {}), ledger.get("earlier", {})), set()
        for name in sorted({name for listing in listings for name in listing}):
            path, entries = self.path / name, [listing[name] for listing in listings if name in listing]
            if not os.path.lexists(path):
                continue
            if not any(is_as_listed(path, entry) or _is_cut_short(path, entry) for entry in entries):
                raise SublidError(
                    f"{path} was changed after sublid wrote it, and making it again would lose those changes. "
                    f"Move it away or delete it, or {self._advice}"
                )
            ours.add(path)
        return ours

    def begin(self, folder: bool) -> Path:
        self.check()
        remove(self.partial)
        (self.partial if folder else self.partial.parent).mkdir(parents=True, exist_ok=True)
        return self.partial

    def commit(self, **notes: Any) -> None:
        """Gives `partial` its real name. `notes` go into the ledger."""
        ours, files = self.check(), list_files(self.partial)
        for name in files:
            for part in (Path(name), *Path(name).parents[:-1]):
                path = self.path / part
                is_folder = part != Path(name) and path.is_dir() and not path.is_symlink()
                if os.path.lexists(path) and path not in ours and not is_folder:
                    raise self._in_the_way(path)
        ledger = read_ledger(self.path)
        earlier = {
            name: entry
            for listing in (ledger.get("files", {}), ledger.get("earlier", {}))
            for name, entry in listing.items()
            if "earlier" not in ledger or is_as_listed(self.path / name, entry)
        }
        write_json(ledger_path(self.path), {"files": files, "earlier": earlier, "step": self._step})
        kind = {"step": self._step, "folder": self.partial.is_dir(), "editable": self._editable}
        _move_in(self.partial, self.path, ours)
        write_json(ledger_path(self.path), {"files": files, **kind, **notes})

    def forget_notes(self) -> None:
        if ledger := read_ledger(self.path):
            write_json(
                ledger_path(self.path),
                {key: ledger[key] for key in ("files", "earlier", "step") if key in ledger},
            )

    def _in_the_way(self, path: Path) -> SublidError:
        return SublidError(f"{path} exists, and sublid did not write it. Move it away, or {self._advice}")


def _is_cut_short(path: Path, entry: list[str]) -> bool:
    """What a crash or a full disk leaves, and no edit does."""
    if path.is_symlink() or not path.is_file():
        return False
    size = path.stat().st_size
    return not size or (path.suffix in _BINARY and size < int(entry[0].partition("@")[0]))


def _move_in(new: Path, target: Path, ours: set[Path]) -> None:
    """A folder that holds only our files is swapped whole, and any other entry by entry."""
    if all(path in ours for path in files_under(target)) and target != Path.cwd():
        old = target.with_name(f".replaced.{target.name}")
        remove(old)
        if target.is_dir():
            target.rename(old)
        if new.exists():
            new.replace(target)
        else:
            target.unlink(missing_ok=True)
        remove(old)
    elif target.is_dir() and not target.is_symlink():
        for name in {entry.name for folder in (new, target) if folder.is_dir() for entry in folder.iterdir()}:
            if (new / name).exists() or any(path in ours for path in files_under(target / name)):
                _move_in(new / name, target / name, ours)
        remove(new)


@contextmanager
def replacing(path: Path, advice: str, folder: bool = False) -> Iterator[Path]:
    """Gives the place to write, which takes the name `path` if all goes well."""
    output = Output(path, advice)
    partial = output.begin(folder)
    try:
        yield partial
        output.commit()
    finally:
        remove(partial)
