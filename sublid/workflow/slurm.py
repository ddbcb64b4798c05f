"""Job arrays on Slurm. The jobs hand back their results in files, which the caller watches."""

import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import submitit

from sublid.config.settings import Settings
from sublid.errors import SublidError

T = TypeVar("T")
_LOG_LINES = 15
_SECONDS_BETWEEN_QUERIES = 10


class Array:
    def __init__(self, jobs: list[Any]) -> None:
        self._jobs = jobs

    def watch(self, pause: float = 0.2) -> Iterator[None]:
        """Yields after each pause while a job waits or runs, and once more after the last has ended."""
        asked, queued = time.monotonic(), True
        while queued:
            time.sleep(pause)
            if time.monotonic() - asked > _SECONDS_BETWEEN_QUERIES:
                queued, asked = self._is_queued(), time.monotonic()
            yield None

    def failure(self, number: int, work: str, missing: str) -> SublidError:
        """The error for a job that ended without doing its `work`."""
        job = self._jobs[number]
        tail = "\n".join((job.stdout() or "(the job wrote no log)").splitlines()[-_LOG_LINES:])
        return SublidError(
            f"{work} failed or was pre-empted in Slurm job {job.job_id}; "
            f"run again to do the {missing}. The end of {job.paths.stdout}:\n{tail}"
        )

    def _is_queued(self) -> bool:
        """squeue, unlike sacct, works on clusters that keep no accounting database."""
        array = self._jobs[0].job_id.partition("_")[0]
        answer = subprocess.run(["squeue", "--noheader", "--jobs", array], capture_output=True, text=True)
        return bool(answer.stdout.strip()) or (
            answer.returncode != 0 and "Invalid job id" not in answer.stderr
        )


@contextmanager
def job_array(
    name: str, settings: Settings, logs: Path, function: Callable[[T], None], arguments: Sequence[T]
) -> Iterator[Array]:
    """Submits a job for each argument. They are cancelled if the caller fails or is interrupted."""
    if not shutil.which("sbatch"):
        raise SublidError("--cmd slurm needs Slurm's sbatch on the PATH")
    executor = submitit.SlurmExecutor(logs)
    executor.update_parameters(
        job_name=f"sublid-{name}",
        time=settings.slurm_minutes,
        mem=f"{settings.slurm_memory_gb}G",
        partition=settings.slurm_partition or None,
        cpus_per_task=1,
        stderr_to_stdout=True,
        signal_delay_s=10,
    )
    try:
        jobs = executor.map_array(function, arguments)
    except submitit.core.utils.FailedJobError as error:
        raise SublidError(f"Slurm refused the jobs: {error}") from None
    try:
        yield Array(jobs)
    except BaseException:
        for job in jobs:
            job.cancel(check=False)
        raise
