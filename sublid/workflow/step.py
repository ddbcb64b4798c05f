"""A step's outputs, log and shards, and the record that it leaves."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from sublid.corpus.ids import digest
from sublid.errors import SublidError
from sublid.io.ledger import HIDDEN, read_json, write_json
from sublid.io.outputs import Output, remove
from sublid.io.paths import repoint_indexes
from sublid.workflow.job import Call, Job
from sublid.workflow.reads import current
from sublid.workflow.records import Record, describe_change, warnings_behind
from sublid.workflow.runs import RESULT_FILES, set_results_aside
from sublid.workflow.shards import Scheduler, run_shards


class Step(Job):
    """The job of the process that a user or run.sh started, which alone writes outputs.

    `run` is exp/NAME if the step makes that run's own output, and otherwise None.
    """

    def __init__(
        self, call: Call, name: str, version: int, run: Path | None, num_jobs: int = 1, cmd: str = "local"
    ) -> None:
        super().__init__(call)
        self.name, self.version, self.run = name, version, run
        self.options: dict[str, str] = {}
        hidden = run / HIDDEN if run else self.out.parent / HIDDEN
        stem = name if run else f"{self.out.name}.{name}"
        self.scratch = hidden / f"{stem}.shards"
        self.log_path = (run / "log" if run else hidden) / f"{stem}.log"
        self._scheduler = Scheduler(name, num_jobs, cmd, self.log_path.parent / "slurm" / stem)
        self._outputs: list[Output] = []
        self._warnings: list[str] = []
        self._earlier_warnings: list[str] | None = None

    def output(self, path: Path | None = None, folder: bool = True, **options: Any) -> Path:
        """Where to write the last argument, or `path`. It gets its real name when the step has succeeded.

        `options` are those of `Output`.
        """
        advice = "choose another --name" if self.run else "name another output"
        output = Output(path or self.out, step=self.name, **{"advice": advice, **options})
        partial = output.begin(folder)
        self._outputs.append(output)
        if self.run and output.path.name not in (*RESULT_FILES, "model"):
            set_results_aside(self.run)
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
        """Those of all the steps that the inputs come from."""
        self._earlier_warnings = warnings_behind(path for _, path in self.call.inputs)
        return self._earlier_warnings

    def map(
        self, function: Callable[[Job, Any, Path], None], blocks: Sequence[Any], label: str = ""
    ) -> list[Path]:
        """Calls `function(job, block, folder)` for each block that is not done yet; gives the folders."""
        label = label or self.name
        folders = [self.scratch / label / str(number) for number in range(len(blocks))]
        write_json(self.scratch / label / "reads.json", self.reads)
        missing = [(block, folder) for block, folder in zip(blocks, folders) if not folder.is_dir()]
        self.log(f"{label}: {len(missing)} of {len(blocks)} shards to do")
        run_shards(self, self._scheduler, function, missing, label)
        for folder in folders:
            for key, value in read_json(folder / "reads.json").items():
                self.note(key)
                if self.reads[key] != value:
                    raise SublidError(f"{describe_change(key)} while {self.name} was running; run again")
        return folders

    def begin(self, command: str) -> None:
        """Keeps the shards of an interrupted attempt only if nothing that it read has changed."""
        self.log_path.parent.mkdir(parents=True, exist_ok=True)
        self.log_path.write_text("")
        self.log(command)
        attempt = digest(self.version, self.call.inputs, self.options)
        noted = [read_json(path) or {} for path in self.scratch.rglob("reads.json")]
        reads = {pair for reads in noted for pair in reads.items()}
        if read_json(self.scratch / "attempt.json") != attempt or any(
            current(key, self.all_settings) != value for key, value in reads
        ):
            remove(self.scratch)
        write_json(self.scratch / "attempt.json", attempt)
        for unfinished in list(self.scratch.glob("*/partial-*")):
            remove(unfinished)

    def commit(self, config: str) -> None:
        """The step's own output comes last and holds the record, so a record means that all are in place."""
        outputs = sorted(self._outputs, key=lambda output: output.path.is_relative_to(self.out))
        *others, last = outputs
        record = Record(
            self.name,
            self.version,
            config,
            digest(self.all_settings),
            self.options,
            [*(str(path) for _, path in self.call.inputs), str(self.out)],
            [str(output.path) for output in outputs],
            self.reads,
            self._warnings,
            self._earlier_warnings,
        )
        for output in outputs:
            output.check()
            repoint_indexes(output.partial.rglob("*.scp"), output.partial, output.path)
        last.forget_notes()
        for output in others:
            output.commit(made_with=os.path.relpath(last.path, output.path.parent))
        last.commit(record=record.stored())
        remove(self.scratch)

    def abandon(self) -> None:
        """Finished shards stay, for the next attempt."""
        for output in self._outputs:
            remove(output.partial)
