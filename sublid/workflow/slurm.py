"""Job arrays on Slurm. The jobs hand back their results in files, which the caller watches."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError

from sublid.config.settings import Settings
from sublid.errors import SublidError
from sublid.workflow.slurm_request import make_request

T = TypeVar("T")
_LOG_LINES = 15
_SECONDS_BETWEEN_QUERIES = 10
_SECONDS_AFTER_FAILURE = 3
_FAILED = {
    "BOOT_FAIL",
    "CANCELLED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}


class Array:
    """`failed` has the state of each job that Slurm has shown as failed, by its number."""

    def __init__(self, jobs: list[Any], environment: Mapping[str, str], patience: float) -> None:
        self._jobs, self._environment, self._patience = jobs, environment, patience
        self._id = jobs[0].job_id.partition("_")[0]
        self.failed: dict[int, str] = {}

    def watch(self, pause: float = 0.2) -> Iterator[None]:
        """Yields after each pause while a job waits or runs, and for a while after the last has ended.

        A shared file system may show results late. The caller must look for them by listing their folder:
        NFS remembers that a name was missing, but checks a folder with the server when it is opened.
        """
        asked, queued = time.monotonic(), True
        while queued:
            time.sleep(pause)
            if time.monotonic() - asked > _SECONDS_BETWEEN_QUERIES:
                queued, asked = self._is_queued(), time.monotonic()
            yield None
        patience = min(self._patience, _SECONDS_AFTER_FAILURE) if self.failed else self._patience
        if patience and not self.failed:
            print(f"Slurm's jobs have ended; waiting up to {patience} s for their files", file=sys.stderr)
        while time.monotonic() - asked < patience:
            time.sleep(pause)
            yield None

    def failure(self, number: int, work: str, missing: str) -> SublidError:
        """The error for a job that ended without doing its `work`, or for one that is known to have failed."""
        number = number if number in self.failed else min(self.failed, default=number)
        job, state = self._jobs[number], self.failed.get(number)
        log = job.paths.stdout
        text = log.read_text(errors="replace") if log in log.parent.iterdir() else ""
        tail = "\n".join((text or "(the job wrote no log)").splitlines()[-_LOG_LINES:])
        advice = {
            "TIMEOUT": " with a higher slurm_minutes",
            "OUT_OF_MEMORY": " with a higher slurm_memory_gb",
        }.get(state or "", "")
        unseen = (
            " If the job did succeed, check that the nodes share this folder, or raise slurm_wait_seconds."
        )
        return SublidError(
            f"{work} failed or was pre-empted in Slurm job {job.job_id}{f' ({state})' if state else ''}; "
            f"run again{advice} to do the {missing}.{'' if state else unseen} The end of {log}:\n{tail}"
        )

    def cancel(self) -> None:
        subprocess.run(["scancel", self._id], env=self._environment)

    def _is_queued(self) -> bool:
        """squeue, unlike sacct, works on clusters that keep no accounting database. It soon forgets ended jobs."""
        options = ["--noheader", "--all", "--array", "--states=all", "--format=%i %T", f"--jobs={self._id}"]
        answer = subprocess.run(["squeue", *options], capture_output=True, text=True, env=self._environment)
        if answer.returncode:
            return "Invalid job id" not in answer.stderr
        states = dict(re.findall(r"^\s*(\d\S*) (\w+)", answer.stdout, re.MULTILINE))
        # A job that was pre-empted may be back in the queue, so only the latest state counts.
        for number, job in enumerate(self._jobs):
            if (state := states.get(job.job_id)) in _FAILED:
                self.failed[number] = str(state)
            elif state:
                self.failed.pop(number, None)
        return bool(set(states.values()) - _FAILED - {"COMPLETED"})


@contextmanager
def job_array(
    name: str, settings: Settings, logs: Path, function: Callable[[T], None], arguments: Sequence[T]
) -> Iterator[Array]:
    """Submits a job for each argument. They are cancelled if the caller fails or is interrupted."""
    if not (shutil.which("sbatch") and shutil.which("srun")):
        raise SublidError("--cmd slurm needs Slurm's sbatch and srun on the PATH")
    if odd := re.search(r"[\n\r\\]|%[%\w]", str(logs.absolute())):
        raise SublidError(f"Slurm cannot write logs to {logs}; use a folder without {odd[0]!r} in its path")
    request = make_request(settings, os.environ)
    executor = submitit.SlurmExecutor(logs)
    executor.update_parameters(
        wckey=None,
        stderr_to_stdout=True,
        use_srun=False,  # a job is one process
        # submitit's own parameters are spelled with `_`. It quotes values, but sbatch also reads `\` in quotes.
        additional_parameters={
            option.replace("-", "_"): value == "true" or value.replace("\\", "\\\\")
            for option, value in ({"job-name": f"sublid-{name}"} | request.options).items()
        },
    )
    try:
        with _environment(request.environment):
            jobs = executor.map_array(function, arguments)
    except (FailedJobError, FailedSubmissionError) as error:
        sent = " ".join(
            f"--{option}={value}".removesuffix("=true") for option, value in request.options.items()
        )
        raise SublidError(
            f"Slurm refused the jobs: {str(error).strip()}\nThey asked for {sent}. Give what the cluster wants "
            "with --set slurm_options.NAME=VALUE; slurm_memory_gb=0 leaves the memory to the cluster"
        ) from None
    array = Array(jobs, request.environment, settings.slurm_wait_seconds)
    try:
        yield array
    except BaseException:
        array.cancel()
        raise


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """submitit gives sbatch this process's environment. Its `clean_env` would also remove SLURM_CONF."""

    def become(wanted: Mapping[str, str]) -> None:
        for name in os.environ.keys() - wanted.keys():
            del os.environ[name]
        os.environ.update({name: value for name, value in wanted.items() if os.environ.get(name) != value})

    before = dict(os.environ)
    become(variables)
    try:
        yield
    finally:
        become(before)
