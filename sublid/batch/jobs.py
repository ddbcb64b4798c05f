"""Works through a batch's missing answers, here or on Slurm. Both yield once for each that reaches the journal."""

import json
import signal
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sublid.batch import journal
from sublid.batch.answers import Fields, is_unreadable, unreadable
from sublid.batch.disk import DiskDict
from sublid.config.settings import Settings
from sublid.errors import SublidError
from sublid.io.source import Source
from sublid.model import Identification
from sublid.workflow.processes import map_chunks, use_one_thread

Task = tuple[str, Source]  # the key of a missing answer, and its audio
_SECONDS_BETWEEN_LOOKS = 1


class Work(NamedTuple):
    """What a job needs. `folder` takes this run's journals."""

    identify: Callable[[Source], Identification]
    fields_of: Callable[[Identification], Fields]
    folder: Path

    def answer(self, task: Task) -> None:
        try:
            found = self.identify(task[1])
        except (SublidError, OSError):  # not the input's fault
            raise
        except Exception as error:
            found = unreadable(f"failed with {error!r}")
        self._record(task, found)

    def give_up(self, task: Task) -> None:
        self._record(task, unreadable("killed its worker, also when it ran alone; memory may have run out"))

    def _record(self, task: Task, found: Identification) -> None:
        journal.add(self.folder, [journal.Answer(task[0], is_unreadable(found), self.fields_of(found))])


def here(work: Work, chunks: Iterable[list[Task]], num_jobs: int) -> Iterator[None]:
    return map_chunks(work.answer, chunks, num_jobs, work.give_up)


def on_slurm(
    work: Work, chunks: Iterable[list[Task]], count: int, num_jobs: int, settings: Settings, scratch: Path
) -> Iterator[None]:
    """One job array for `count` tasks. Each job's tasks and log are in `scratch`."""
    from sublid.workflow.slurm import job_array

    shares, waiting = _share_out(chunks, count, num_jobs, scratch)
    reader = journal.Reader(work.folder)
    with job_array("identify", settings, scratch, partial(_job, work), shares) as array:
        for _ in array.watch(_SECONDS_BETWEEN_LOOKS):
            for answer in reader.news():
                if waiting.pop(answer.key, None) is not None:
                    count -= 1
                    yield None
            if not count:
                return
        raise array.failure(min(waiting.values()), "a part of the batch", f"{count} missing inputs")


def _share_out(
    chunks: Iterable[list[Task]], count: int, num_jobs: int, folder: Path
) -> tuple[list[Path], DiskDict[int]]:
    """Writes a file of chunks for each job. Gives the files, and the number of each task's job by its key."""
    folder.mkdir(parents=True)
    shares, jobs, dealt = list[Path](), DiskDict[int](), 0
    for chunk in chunks:
        if dealt * num_jobs >= count * len(shares):
            shares.append(folder / f"{len(shares)}.tasks")
        with shares[-1].open("a", encoding="ascii") as file:
            print(json.dumps([(key, astuple(source)) for key, source in chunk]), file=file)
        jobs.update((key, len(shares) - 1) for key, _ in chunk)
        dealt += len(chunk)
    return shares, jobs


def _job(work: Work, share: Path) -> None:
    """A job outlives a run that is killed. It stops when the next run removes its share."""
    use_one_thread()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # submitit would work on in a cancelled job
    with share.open(encoding="ascii") as lines:
        chunks = ([(key, Source(*source)) for key, source in json.loads(line)] for line in lines)
        for _ in here(work, chunks, 1):
            if not share.exists():
                return
