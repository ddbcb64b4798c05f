"""What is asked of Slurm: the options of a job array, and the environment of Slurm's commands."""

from collections.abc import Mapping
from typing import NamedTuple

from sublid.config.sbatch import refusal, user_options
from sublid.config.settings import Settings
from sublid.errors import SublidError

# The options whose variable is not SBATCH_ and their name.
_OPTIONS = {"ARRAY_INX": "array", "MEM_PER_NODE": "mem", "TIMELIMIT": "time"}
_MEMORY = {"mem", "mem-per-cpu", "mem-per-gpu"}
_OF_AN_ALLOCATION = ("SLURM_", "SLURMD_", "SRUN_", "PMI_", "PMIX_", "SBATCH_CPU_BIND", "SBATCH_MEM_BIND")
_OF_THE_CLUSTER = ("SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT", "SLURM_SACK_", "SLURM_UMASK")
# These would hide our jobs from squeue and scancel.
_FILTERS = ("SQUEUE_", "SCANCEL_")


class Request(NamedTuple):
    """`options` are by sbatch's long names, with `true` for one that takes no value."""

    options: dict[str, str]
    environment: dict[str, str]


def make_request(settings: Settings, outer: Mapping[str, str]) -> Request:
    """The user's keys come first, then the SBATCH_ variables of the environment `outer`, then our defaults."""
    chosen, usual = user_options(settings.slurm_options, settings.slurm_partition), Settings()
    limits = {"time": str(settings.slurm_minutes)}
    if settings.slurm_minutes != usual.slurm_minutes:
        chosen = limits | chosen
    inherited = _without_allocation(outer)
    named = {*chosen, *map(_option_of, inherited)}
    sets_memory = settings.slurm_memory_gb != usual.slurm_memory_gb
    if settings.slurm_memory_gb and not _MEMORY & (chosen.keys() if sets_memory else named):
        # Some sites refuse --mem. On a whole node, though, --mem-per-cpu would count for each of its CPUs.
        memory = {"mem" if "exclusive" in named else "mem-per-cpu": f"{settings.slurm_memory_gb}G"}
        chosen = memory | chosen
    # A variable would override the batch script, and two kinds of memory limit are an error.
    overridden = chosen.keys() | (_MEMORY if _MEMORY & chosen.keys() else set())
    environment = {
        name: value
        for name, value in inherited.items()
        if not ((option := _option_of(name)) and (option in overridden or refusal(option)))
        and not name.startswith(_FILTERS)
    }
    cluster = (
        chosen.get("clusters") or environment.get("SBATCH_CLUSTERS") or environment.get("SLURM_CLUSTERS")
    )
    if cluster:
        if "," in cluster or cluster == "all":
            raise SublidError(
                f"the jobs must go to one cluster, not to '{cluster}'; set slurm_options.clusters"
            )
        environment["SLURM_CLUSTERS"] = cluster  # squeue and scancel read it too
    shape = {"ntasks": "1"} | ({} if "cpus-per-gpu" in named else {"cpus-per-task": "1"})
    return Request(shape | limits | chosen, environment)


def _without_allocation(outer: Mapping[str, str]) -> dict[str, str]:
    """Slurm passes on the variables of the job that submits, where they would describe the wrong job."""
    if not outer.keys() & {"SLURM_JOB_ID", "SLURM_JOBID"}:
        return dict(outer)
    return {
        name: value
        for name, value in outer.items()
        if name.startswith(_OF_THE_CLUSTER) or not name.startswith(_OF_AN_ALLOCATION)
    }


def _option_of(variable: str) -> str:
    """The sbatch option that a variable sets; empty if it sets none."""
    name = variable.removeprefix("SBATCH_")
    return "" if name == variable else _OPTIONS.get(name, name.lower().replace("_", "-"))
