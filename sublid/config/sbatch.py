"""The sbatch options that a user may give."""

import re
from collections.abc import Mapping

_REFUSED = {
    "sublid makes the job array itself; --nj sets its size": ("array", "wrap", "hetjob", "packjob"),
    "sublid chooses the jobs' files and reads their logs": ("output", "error", "input", "open-mode"),
    "the jobs need this command's folder and environment": ("chdir", "export", "export-file", "get-user-env"),
    "sublid needs sbatch to submit the jobs and answer at once in its usual words": (
        *("wait", "parsable", "quiet"),
        *("test-only", "help", "usage", "version"),
    ),
    "a signal would stop the jobs before their time is up": ("signal",),
}
_ONLY_ONE = ("nodes", "ntasks", "ntasks-per-node")


def user_options(table: Mapping[str, str], partition: str) -> dict[str, str]:
    """By sbatch's long names; `true` stands for no value. Raises ValueError for one that cannot be sent."""
    given = {"partition": partition} | {name.lstrip("-").replace("_", "-"): table[name] for name in table}
    options = {name: value for name, value in given.items() if value not in ("", "false")}
    for name, value in options.items():
        if not re.fullmatch(r"[a-z][a-z0-9-]+", name):
            raise ValueError(f"{name!r} is not the long name of an sbatch option, such as account or qos")
        if not value.isprintable():
            raise ValueError(f"the sbatch option {name} must be one line of plain text, not {value!r}")
        if reason := refusal(name):
            raise ValueError(f"leave out the sbatch option {name}: {reason}")
        if name in _ONLY_ONE and value != "1":
            raise ValueError(
                f"the sbatch option {name} must be 1, as a job is one process; use --nj for more"
            )
    return options


def refusal(name: str) -> str:
    """Why an option would break a job array; empty if it would not. sbatch accepts abbreviations."""
    return next((why for why, names in _REFUSED.items() if any(each.startswith(name) for each in names)), "")
