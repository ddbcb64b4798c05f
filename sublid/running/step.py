"""What every step script shares: its options, its log, its shards and the commit of its outputs."""

import argparse
import os
import shlex
import sys
import traceback
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from sublid.errors import SublidError, reported
from sublid.io.ledger import ledger_path, read_json, read_ledger, write_json
from sublid.io.outputs import Output, remove
from sublid.running import processes
from sublid.running.layout import RECIPE_ROOT, repoint_indexes
from sublid.running.records import describe
from sublid.running.run import Run

_RESULTS = ("results.json", "scores.tsv", "report.html")
_ADVICE = "choose another --name"


class Step(Run):
    """A run, as one step writes to it."""

    def __init__(self, exp: Path, name: str, num_jobs: int, cmd: str) -> None:
        super().__init__(exp)
        self.name, self.num_jobs, self.cmd = name, num_jobs, cmd
        self.scratch = self.exp / f".shards.{name}"
        self.log_path = self.exp / "log" / f"{name}.log"
        self._outputs: dict[str, Output] = {}
        self._warnings: list[str] = []

    def output(self, name: str, folder: bool = True) -> Path:
        """Where to write an output; it gets its real name when the step has succeeded."""
        output = self._outputs[name] = Output(self.path(name), _ADVICE)
        partial = output.begin(folder)
        if output.path.name not in (*_RESULTS, "model"):
            _set_results_aside(self.exp)
        return partial

    def log(self, message: str) -> None:
        with self.log_path.open("a", encoding="utf-8", errors="backslashreplace") as log:
            log.write(message + "\n")

    def say(self, message: str) -> None:
        self.log(message)
        print(f"    {message}", flush=True)

    def warn(self, message: str) -> None:
        """Says something that the results will repeat."""
        self._warnings.append(message)
        self.say(f"note: {message}")

    def earlier_warnings(self) -> list[str]:
        self.note("warnings:")
        return self.warnings

    def map(
        self, function: Callable[[Run, Any, Path], None], blocks: Sequence[Any], label: str = ""
    ) -> list[Path]:
        """Calls `function(run, block, folder)` for each block that is not done yet; gives the folders."""
        from sublid.running.jobs import run_shards

        folders = [self.scratch / (label or self.name) / str(number) for number in range(len(blocks))]
        write_json(self.scratch / (label or self.name) / "reads.json", self.reads)
        run_shards(self, function, list(zip(blocks, folders)), label or self.name)
        for folder in folders:
            for key, value in read_json(folder / "reads.json").items():
                self.note(key)
                if self.reads[key] != value:
                    raise SublidError(
                        f"{key.replace(':', ' ', 1)} changed while {self.name} was running; run again"
                    )
        return folders

    def begin(self, script: Path) -> None:
        """Keeps the shards of an interrupted attempt only if nothing that it read has changed."""
        self.log_path.parent.mkdir(exist_ok=True)
        self.log_path.write_text("")
        self.log(shlex.join(sys.argv))
        self.note(f"script:{os.path.relpath(script, RECIPE_ROOT)}")
        self.note_code()
        noted = [read_json(path) or {} for path in self.scratch.rglob("reads.json")]
        if any(
            self.current(key) != value for key, value in {pair for reads in noted for pair in reads.items()}
        ):
            remove(self.scratch)
        self.scratch.mkdir(exist_ok=True)
        for unfinished in list(self.scratch.glob("*/partial-*")):
            remove(unfinished)

    def commit(self) -> None:
        self.note_code()
        for output in self._outputs.values():
            repoint_indexes(output.partial.rglob("*.scp"), output.partial, output.path)
        record = self.exp / "records" / f"{self.name}.json"
        record.unlink(missing_ok=True)
        for output in self._outputs.values():
            output.commit()
        outputs = {name: describe(read_ledger(self.path(name))["files"]) for name in self._outputs}
        write_json(record, {"reads": self.reads, "warnings": self._warnings, "outputs": outputs})
        remove(self.scratch)

    def check_inputs(self) -> None:
        """Refuses inputs that a run from the top would have redone."""
        pending, seen = [self.reads], set()
        while pending:
            for key in pending.pop():
                step = self.producer(key.removeprefix("input:")) if key.startswith("input:") else None
                if step and step not in seen:
                    if reason := self.why_stale(step):
                        raise SublidError(f"steps/{step}.py has to be run again first: {reason}")
                    seen.add(step)
                    pending.append(self.records[step]["reads"])


def _set_results_aside(exp: Path) -> None:
    """Moves results that may no longer describe the run to previous/. The model stays."""
    for name in _RESULTS:
        if Output(exp / name, _ADVICE).check():
            previous = Output(exp / "previous" / name, _ADVICE)
            (exp / name).replace(previous.begin(folder=False))
            previous.commit()
            ledger_path(exp / name).unlink()


def add_job_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--nj", type=processes.job_count, default=0, help="parallel jobs (default: the cores available)"
    )
    parser.add_argument("--cmd", choices=("local", "slurm"), default="local", help="where the jobs run")


def run_step(main: Callable[[Step], None], description: str | None) -> None:
    """The body of a step script."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("exp", type=Path, help="the run's folder, exp/NAME; its data is in data/NAME")
    add_job_options(parser)
    arguments = parser.parse_args()
    script = Path(sys.argv[0]).resolve()
    with reported():
        step = Step(arguments.exp, script.stem, arguments.nj or processes.available_cores(), arguments.cmd)
        alone = processes.RUN_LOCK not in os.environ
        if alone:
            processes.lock(os.open(step.exp / ".lock", os.O_CREAT | os.O_WRONLY), step.exp)
        processes.use_one_thread()
        step.begin(script)

        def to_log(message: Warning | str, *where: Any) -> None:
            step.log(f"warning: {message}")

        warnings.showwarning = to_log  # type: ignore[assignment]
        try:
            main(step)
            if alone:
                step.check_inputs()
            step.commit()
        except (SublidError, OSError) as error:
            step.log(f"error: {error}")
            raise
        except Exception as error:
            step.log(traceback.format_exc())
            raise SublidError(
                f"{script.name} failed with {error!r}; the traceback is in {step.log_path}"
            ) from None
        finally:
            processes.stop_workers()
