"""run.sh's way to a step: it runs the step only if it has to, or if --stage says so."""

import runpy
import sys
from pathlib import Path

from sublid.config.recipes import read_config
from sublid.config.settings import KEYS
from sublid.errors import SublidError, reported
from sublid.io.paths import absolute
from sublid.workflow import processes
from sublid.workflow.records import describe_change, find_record, warnings_behind


def why_stale(script: Path, config: Path, arguments: list[str]) -> dict[str, str]:
    """The reasons to run a step, by the read that gives each. `arguments` are its paths and its own options."""
    paths = [str(absolute(argument)) for argument in arguments if not argument.startswith("--")]
    options = dict(argument[2:].split("=", 1) for argument in arguments if argument.startswith("--"))
    record = find_record(script.stem, Path(paths[-1]))
    if record is None:
        return {"": "it has not been run"}
    if (record.arguments, record.options) != (paths, {name: text for name, text in options.items() if text}):
        return {"": "it was run with other arguments"}
    if flaw := record.flaw(script):
        return {"": flaw}
    if record.earlier_warnings is not None and record.earlier_warnings != warnings_behind(paths[:-1]):
        return {"": "the earlier steps' warnings have changed"}
    return {key: describe_change(key) for key in record.changes(read_config(config))}


def _belongs_to_stage(key: str, stage: int) -> bool:
    """Whether a read is of a setting that only affects this stage and later ones."""
    kind, _, name = key.partition(":")
    return kind == "setting" and name in KEYS and KEYS[name].metadata["stage"] >= stage


def main(
    first_stage: str, stage: str, exp: str, num_jobs: str, cmd: str, script: str, *arguments: str
) -> None:
    """`first_stage` is --stage, or empty. The steps before that stage must be up to date."""
    name, config = Path(script).stem, absolute(exp) / "run.json"
    forced = bool(first_stage) and int(stage) >= int(first_stage)
    reasons = {} if forced else why_stale(Path(script), config, list(arguments))
    if not (forced or reasons):
        if not first_stage:
            print(f"  {name}: up to date")
        return
    for key, reason in reasons.items() if first_stage else ():
        if not _belongs_to_stage(key, int(first_stage)):
            raise SublidError(
                f"stage {stage} ({name}) is missing or stale: {reason}. Use --stage {stage}, or leave --stage out"
            )
    print(f"  {name}", flush=True)
    processes.prepare_process()
    processes.die_with_parent()
    options = [f"--config={config}", f"--nj={num_jobs}", f"--cmd={cmd}", *["--fresh"] * forced]
    sys.argv = [script, *options, *arguments]
    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    with reported():
        main(*sys.argv[1:])
