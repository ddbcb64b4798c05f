"""The command line that every step script shares: options, input folders, then an output folder."""

import argparse
import json
import os
import shlex
import sys
import traceback
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sublid.config.recipes import find_config, read_config
from sublid.errors import SublidError, reported
from sublid.io.ledger import HIDDEN
from sublid.io.paths import absolute
from sublid.workflow import processes
from sublid.workflow.claim import data_folder
from sublid.workflow.inputs import Input
from sublid.workflow.job import Call
from sublid.workflow.records import describe_change, record_of, records_behind, version_of
from sublid.workflow.step import Step


def add_job_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--nj", type=processes.job_count, default=0, help="parallel jobs (default: the cores available)"
    )
    parser.add_argument("--cmd", choices=("local", "slurm"), default="local", help="where the jobs run")


def run_step(
    main: Callable[[Step], None],
    description: str | None,
    inputs: Sequence[Input],
    output: str,
    options: Mapping[str, str] | None = None,
) -> None:
    """The body of a step script. `output` is the name that a run gives its last argument, or empty if that is
    the run's data or exp folder. `options` has the help of the step's own options, by name.
    """
    arguments = _parse(description, inputs, output, options or {})
    script = Path(sys.argv[0]).resolve()
    given = [(kind, path) for kind in inputs for path in getattr(arguments, kind.name)]
    with reported():
        by_hand = processes.RUN_LOCK not in os.environ
        if by_hand:
            _check_inputs(given)
        config = find_config(arguments.config) if arguments.config else _inherited_config(given)
        named = tuple((kind.name, path) for kind, path in given)
        call = Call(json.dumps(asdict(read_config(config))), named, arguments.out, arguments.fresh)
        run = _run_of(config, arguments.out, output)
        num_jobs = arguments.nj or processes.available_cores()
        step = Step(call, script.stem, version_of(script), run, num_jobs, arguments.cmd)
        step.options = {name: getattr(arguments, name) for name in options or () if getattr(arguments, name)}
        if by_hand:
            lock = run / ".lock" if run else step.out.parent / HIDDEN / f"{step.out.name}.lock"
            lock.parent.mkdir(parents=True, exist_ok=True)
            processes.lock(os.open(lock, os.O_CREAT | os.O_WRONLY), run or step.out)
        _perform(step, main, str(config or ""))


def _parse(
    description: str | None, inputs: Sequence[Input], output: str, options: Mapping[str, str]
) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--config", metavar="FILE", help="a recipe or a run.json (default: what the inputs were made with)"
    )
    add_job_options(parser)
    parser.add_argument("--fresh", action="store_true", help="take nothing over from an earlier output")
    for name, about in options.items():
        parser.add_argument(f"--{name}", help=about)
    for kind in inputs:
        about = f"{kind.about}, from steps/{kind.made_by}.py"
        count = "+" if kind.holds else 1
        parser.add_argument(kind.name, metavar=kind.name.upper(), nargs=count, type=absolute, help=about)
    where = f"where to write; a run calls it {output}" if output else "the folder to write in"
    parser.add_argument("out", metavar="OUT", type=absolute, help=where)
    return parser.parse_args()


def _check_inputs(given: list[tuple[Input, Path]]) -> None:
    """Refuses an input that is missing, of another kind, or older than what it was made from."""
    for kind, path in given:
        if not (path / kind.holds).exists():
            raise SublidError(f"{path / kind.holds} is missing; run steps/{kind.made_by}.py first")
        record = None if kind.holds else record_of(path)
        if record and record.step != kind.made_by:
            raise SublidError(
                f"{path} comes from steps/{record.step}.py, and {kind.name.upper()} must come from "
                f"steps/{kind.made_by}.py; --help gives the order of the arguments"
            )
    # A step that reads only audio does not care whether a data directory's features are current.
    features_matter = any(kind.holds == "feats.scp" for kind, _ in given)
    for record in records_behind(path for _, path in given):
        if record.step == "extract_features" and not features_matter:
            continue
        known = not record.config or Path(record.config).exists()
        settings = read_config(Path(record.config) if record.config and known else None)
        changes = [key for key in record.changes(settings, strict=False) if known or key.startswith("input:")]
        present = all(Path(output).exists() for output in record.outputs)
        if reason := (describe_change(changes[0]) if changes else present and record.flaw()):
            raise SublidError(f"steps/{record.step}.py has to be run again first: {reason}")


def _inherited_config(given: list[tuple[Input, Path]]) -> Path | None:
    """The settings that the first input with a record was made with."""
    for kind, path in given:
        record = record_of(path / kind.holds) or record_of(path) or record_of(path.parent)
        if record and record.config:
            if not Path(record.config).exists():
                raise SublidError(f"{path} was made with {record.config}, which is gone; give --config")
            return Path(record.config)
    return None


def _run_of(config: Path | None, out: Path, output: str) -> Path | None:
    """exp/NAME, if `out` is where that run keeps this step's output."""
    if (
        config
        and config.name == "run.json"
        and out in (config.parent / output, data_folder(config.parent) / output)
    ):
        return config.parent
    return None


def _perform(step: Step, main: Callable[[Step], None], config: str) -> None:
    def to_log(message: Warning | str, *where: Any) -> None:
        step.log(f"warning: {message}")

    processes.use_one_thread()
    step.begin(shlex.join(sys.argv))
    step.log(f"settings: {config or 'the defaults'}")
    warnings.showwarning = to_log  # type: ignore[assignment]
    try:
        main(step)
        step.commit(config)
    except (SublidError, OSError) as error:
        step.log(f"error: {error}")
        raise
    except Exception as error:
        step.log(traceback.format_exc())
        raise SublidError(
            f"{step.name}.py failed with {error!r}; the traceback is in {step.log_path}"
        ) from None
    finally:
        processes.stop_workers()
        step.abandon()
