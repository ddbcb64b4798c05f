"""Runs a step's shards here or on Slurm. A shard's folder appears only when it is complete."""

import os
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from sublid.errors import SublidError
from sublid.io.ledger import write_json
from sublid.workflow import processes
from sublid.workflow.job import Call, Job
from sublid.workflow.progress import shown

Work = Callable[[Job, Any, Path], None]
Shard = tuple[Any, Path]


class Scheduler(NamedTuple):
    """Where a step's shards run: `cmd` is local or slurm, and Slurm's logs go to `logs`."""

    name: str
    num_jobs: int
    cmd: str
    logs: Path


def run_shards(job: Job, scheduler: Scheduler, function: Work, shards: list[Shard], label: str) -> None:
    if not shards:
        return
    finished = (_on_slurm if scheduler.cmd == "slurm" else _here)(job, scheduler, function, shards, label)
    for _ in shown(finished, f"    shards of {label} done", len(shards)):
        pass


def _run_shard(job: Job, function: Work, block: Any, folder: Path) -> None:
    # A Slurm job can outlive its run, and meet the next run's job on the same shard.
    unfinished = folder.with_name(f"partial-{folder.name}-{os.urandom(4).hex()}")
    unfinished.mkdir(parents=True)
    function(job, block, unfinished)
    write_json(unfinished / "reads.json", job.reads)
    if not folder.is_dir():
        unfinished.rename(folder)


_worker_job = cache(Job)


def _work(call: Call, function: Work, shards: list[Shard]) -> None:
    processes.use_one_thread()
    for block, folder in shards:
        if not folder.is_dir():
            _run_shard(_worker_job(call), function, block, folder)


def _here(job: Job, scheduler: Scheduler, function: Work, shards: list[Shard], label: str) -> Iterator[None]:
    if scheduler.num_jobs == 1 or len(shards) == 1:
        for block, folder in shards:
            _run_shard(job, function, block, folder)
            yield None
        return
    from concurrent.futures import BrokenExecutor, as_completed

    pool = processes.workers(min(scheduler.num_jobs, 4 * processes.available_cores()))
    try:
        for future in as_completed([pool.submit(_work, job.call, function, [shard]) for shard in shards]):
            yield future.result()
    except BrokenExecutor:
        raise SublidError(
            f"a worker of {label} was killed, perhaps for lack of memory; "
            "run again, with a lower --nj if need be, to do the missing shards"
        ) from None


def _on_slurm(
    job: Job, scheduler: Scheduler, function: Work, shards: list[Shard], label: str
) -> Iterator[None]:
    """One job array of at most --nj jobs. The others finish even if one fails."""
    from sublid.workflow.slurm import job_array

    count = min(scheduler.num_jobs, len(shards))
    groups = [shards[first::count] for first in range(count)]
    waiting, work = {folder for _, folder in shards}, partial(_work, job.call, function)
    with job_array(scheduler.name, job.all_settings, scheduler.logs, work, groups) as array:
        for _ in array.watch():
            parents = {folder.parent for folder in waiting}
            for folder in waiting.intersection(path for parent in parents for path in parent.iterdir()):
                waiting.remove(folder)
                yield None
            if not waiting:
                return
        for number, group in sorted(enumerate(groups), key=lambda each: each[0] not in array.failed):
            if failed := [folder.name for _, folder in group if folder in waiting]:
                raise array.failure(number, f"shard {failed[0]} of {label}", f"{len(waiting)} missing shards")
