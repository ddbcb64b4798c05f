"""Runs a step's shards here or on Slurm. A shard's folder appears only when it is complete."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from sublid.errors import SublidError
from sublid.io.ledger import write_json
from sublid.workflow import processes
from sublid.workflow.job import Call, Job

Work = Callable[[Job, Any, Path], None]
Shard = tuple[Any, Path]
_LOG_LINES = 15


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
    if sys.stderr.isatty():
        from tqdm import tqdm

        tqdm.monitor_interval = 0
        finished = iter(tqdm(finished, f"    {label}", len(shards), leave=False, unit="shard"))
    for _ in finished:
        pass


def _run_shard(job: Job, function: Work, block: Any, folder: Path) -> None:
    # A Slurm job can outlive its run, and meet the next run's job on the same shard.
    partial = folder.with_name(f"partial-{folder.name}-{os.urandom(4).hex()}")
    partial.mkdir(parents=True)
    function(job, block, partial)
    write_json(partial / "reads.json", job.reads)
    if not folder.is_dir():
        partial.rename(folder)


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
    import shutil

    import submitit

    if not shutil.which("sbatch"):
        raise SublidError("--cmd slurm needs Slurm's sbatch on the PATH")
    settings = job.all_settings
    executor = submitit.SlurmExecutor(scheduler.logs)
    executor.update_parameters(
        job_name=f"sublid-{scheduler.name}",
        time=settings.slurm_minutes,
        mem=f"{settings.slurm_memory_gb}G",
        partition=settings.slurm_partition or None,
        cpus_per_task=1,
        stderr_to_stdout=True,
        signal_delay_s=10,
    )
    count = min(scheduler.num_jobs, len(shards))
    groups = [shards[first::count] for first in range(count)]
    try:
        jobs = executor.map_array(_work, [job.call] * count, [function] * count, groups)
    except submitit.core.utils.FailedJobError as error:
        raise SublidError(f"Slurm refused the jobs: {error}") from None
    try:
        yield from _wait(jobs, groups, label)
    except BaseException:
        for submitted in jobs:
            submitted.cancel(check=False)
        raise


def _wait(jobs: list[Any], groups: list[list[Shard]], label: str) -> Iterator[None]:
    import subprocess
    import time

    waiting = {folder for group in groups for _, folder in group}
    asked, queued = time.monotonic(), True
    while waiting and queued:
        time.sleep(0.2)
        if time.monotonic() - asked > 10:
            # squeue, unlike sacct, works on clusters that keep no accounting database.
            array = jobs[0].job_id.partition("_")[0]
            answer = subprocess.run(["squeue", "--noheader", "--jobs", array], capture_output=True, text=True)
            queued = bool(answer.stdout.strip()) or (
                answer.returncode != 0 and "Invalid job id" not in answer.stderr
            )
            asked = time.monotonic()
        for folder in [folder for folder in waiting if folder.is_dir()]:
            waiting.remove(folder)
            yield None
    for job, group in zip(jobs, groups):
        if failed := [folder.name for _, folder in group if folder in waiting]:
            tail = "\n".join((job.stdout() or "(the job wrote no log)").splitlines()[-_LOG_LINES:])
            raise SublidError(
                f"shard {failed[0]} of {label} failed or was pre-empted in Slurm job {job.job_id}; "
                f"run again to do the {len(waiting)} missing shards. The end of {job.paths.stdout}:\n{tail}"
            )
