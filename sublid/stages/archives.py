"""The archives of a step's input and output folders."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from sublid.arrays import Stored
from sublid.errors import SublidError
from sublid.io.archive import Archive, ArchiveWriter
from sublid.io.text import escape
from sublid.workflow.job import Job


class Archives(ExitStack):
    """The archives of one folder, each opened when it is first written to."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._writers: dict[str, ArchiveWriter] = {}

    def __getitem__(self, name: str) -> ArchiveWriter:
        if name not in self._writers:
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            self._writers[name] = self.enter_context(ArchiveWriter(self._folder / name))
        return self._writers[name]


class _Required(Archive):
    """An input archive, in which a missing key means that the step before was run on other data."""

    def __getitem__(self, key: str) -> Stored:
        if key not in self:
            raise SublidError(f"{self.path} has no {key}; it was made from other data or with other settings")
        return super().__getitem__(key)


def _open(job: Job, kind: str, name: str) -> Archive:
    stem = job.input(kind) / name
    if not Path(f"{stem}.scp").exists():
        raise SublidError(
            f"{job.input(kind)} has no {name}; it was made from other data or with other settings"
        )
    return _Required(stem)


def archive(job: Job, kind: str, name: str) -> Archive:
    """An archive in the job's input of this kind, such as `archive(job, "segments", "R10/ends")`."""
    return job.load(_open, job, kind, name)


def write_symbols(path: Path, names: Iterable[str]) -> None:
    """A Kaldi symbol table, which names the numbers of the integer archives beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        "".join(f"{escape(name)} {number}\n" for number, name in enumerate(names)), encoding="utf-8"
    )
