"""A batch that ends in a table. It keeps its answers in `.sublid/` beside that, and works only on missing ones."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from sublid.batch import jobs, journal
from sublid.batch.answers import Fields, json_fields, table_cells, unreadable
from sublid.batch.disk import DiskDict
from sublid.batch.inputs import Inputs
from sublid.config.settings import Settings
from sublid.corpus.audio_keys import audio_key
from sublid.corpus.datadir import write_sorted
from sublid.corpus.ids import digest
from sublid.io.audio_archives import holding_file
from sublid.io.ledger import HIDDEN, file_state, files_under
from sublid.io.outputs import Output
from sublid.io.source import Source
from sublid.io.tables import write_table
from sublid.io.text import ANY_BYTES, escape
from sublid.model import Identification
from sublid.workflow import progress
from sublid.workflow.processes import in_chunks, lock

Identify = Callable[[Source], Identification]
_NO_LANGUAGE = "unknown"  # Kaldi wants a line for every utterance


class Batch:
    """Within `with`: `plan`, one of the `work` methods, then `write`. `options` are the keywords of `identify`."""

    def __init__(self, path: Path, model: Path, options: Mapping[str, Any], with_utt2lang: bool) -> None:
        self._table = Output(path, "choose another --output")
        advice = "put --output in another folder, since the batch writes a utt2lang beside it"
        self._utt2lang = Output(path.with_name("utt2lang"), advice) if with_utt2lang else None
        self._is_json = path.suffix.lower() == ".jsonl"
        self._fields_of = partial(json_fields if self._is_json else table_cells, timeline=options["timeline"])
        self._columns = list(self._fields_of(unreadable("")))
        files = [
            (str(file.relative_to(model)), file_state(file))
            for file in files_under(model)
            if HIDDEN not in file.relative_to(model).parts
        ]
        self._method = digest(version("sublid"), files, sorted(options.items()), self._columns)
        self._folder = self._table.path.parent / HIDDEN / f"{path.name}.batch"
        self._run = os.urandom(8).hex()
        self._journals = self._folder / "answers" / self._run
        self._answers, self._keys = DiskDict[journal.Answer](), DiskDict[str]()
        self._missing, self._locks = DiskDict[Source](), ExitStack()

    def __enter__(self) -> Self:
        outputs = list(filter(None, (self._table, self._utt2lang)))
        for output in outputs:
            output.check()
        self._folder.parent.mkdir(parents=True, exist_ok=True)
        for output in outputs:
            held = self._locks.enter_context(self._folder.with_name(f"{output.path.name}.lock").open("a"))
            lock(held.fileno(), output.path, "--output")
        return self

    def __exit__(self, *error: object) -> None:
        self._locks.close()

    def plan(self, inputs: Inputs) -> int:
        """Gives the number of answers that are missing. Inputs that were unreadable are tried again."""
        self._inputs = inputs
        shutil.rmtree(
            self._folder / "slurm", ignore_errors=True
        )  # an earlier run's jobs may still write there
        earlier = journal.Reader(self._journals.parent).news()
        self._answers.update((answer.key, answer) for answer in earlier if not answer.is_unreadable)
        done = 0
        for place, source in progress.shown(inputs.by_recording(), "inputs checked", len(inputs)):
            self._keys[place] = key = self._key(source)
            if key in self._answers:
                done += 1
            else:
                self._missing[key] = source
        if done:
            print(f"{done} of {len(inputs)} inputs have their answers from an earlier run", file=sys.stderr)
        self._journals.mkdir(parents=True)
        return len(self._missing)

    def work_here(self, identify: Identify, num_jobs: int) -> None:
        self._work(jobs.here, identify, num_jobs)

    def work_on_slurm(self, identify: Identify, num_jobs: int, settings: Settings) -> None:
        scratch = self._folder / "slurm" / self._run
        where = partial(jobs.on_slurm, count=len(self._missing), settings=settings, scratch=scratch)
        self._work(where, identify, num_jobs)

    def write(self) -> int:
        """Puts the outputs in place, the table last. Gives the number of unreadable inputs."""
        self._answers.update((answer.key, answer) for answer in journal.Reader(self._journals).news())
        if self._utt2lang:
            labels = DiskDict[str]()
            labels.update((row["id"], escape(row["language"] or _NO_LANGUAGE)) for row in self._rows())
            write_sorted(self._utt2lang.begin(folder=False), labels.sorted_items())
            self._utt2lang.commit()
        self._write_table(self._table.begin(folder=False))
        self._table.commit()
        self._keep_only_these_answers()
        num_unreadable = sum(self._answers[key].is_unreadable for key in self._keys.values())
        remark = f", {num_unreadable} of them unreadable" if num_unreadable else ""
        print(f"{self._table.path}: {len(self._inputs)} inputs{remark}", file=sys.stderr)
        return num_unreadable

    def _key(self, source: Source) -> str:
        """What a stream or a device gives holds for one run only."""
        if source.command:
            return digest(self._method, Path.cwd(), audio_key(source))
        is_file = os.path.isfile(holding_file(source.path))  # noqa: PTH113
        return digest(self._method, Path(source.path).absolute(), audio_key(source), is_file or self._run)

    def _work(self, where: Callable[..., Iterator[None]], identify: Identify, num_jobs: int) -> None:
        if count := len(self._missing):
            chunks = in_chunks(self._missing.items(), count, num_jobs, lambda task: task[1].path)
            finished = where(jobs.Work(identify, self._fields_of, self._journals), chunks, num_jobs=num_jobs)
            for _ in progress.shown(finished, "inputs done", len(self._inputs), len(self._inputs) - count):
                pass

    def _rows(self) -> Iterator[Fields]:
        for place, entry in self._inputs:
            yield {
                "id": entry.name,
                "path": entry.path,
                **entry.part,
                **self._answers[self._keys[place]].fields,
            }

    def _write_table(self, path: Path) -> None:
        if self._is_json:
            with path.open("w", encoding="ascii") as file:
                file.writelines(f"{json.dumps(row)}\n" for row in self._rows())
        else:
            parts = [name for name in ("start", "end", "channel") if name in self._inputs.part_columns]
            header = ["id", "path", *parts, *self._columns]
            write_table(path, header, ([row.get(name) for name in header] for row in self._rows()), ANY_BYTES)

    def _keep_only_these_answers(self) -> None:
        """So the folder does not grow from run to run."""
        kept = self._journals.with_name(f"{self._run}-all")
        kept.mkdir()
        journal.add(kept, (self._answers[key] for key in self._keys.values()))
        for folder in set(kept.parent.iterdir()) - {kept}:
            shutil.rmtree(folder, ignore_errors=True)
