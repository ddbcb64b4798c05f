"""A step's record: its arguments, its version and what it read. It is kept in the ledger of its last output."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from sublid.config.settings import Settings
from sublid.corpus.ids import digest
from sublid.io.ledger import HIDDEN, MISSING, first_damage, read_ledger
from sublid.io.paths import follow
from sublid.layout import RECIPE_ROOT
from sublid.workflow.reads import current


@dataclass(frozen=True)
class Record:
    """`config` is the file of the settings, or empty for the defaults, and `settings` a digest of them all.

    `arguments` are the paths on the command line, the output last. Paths are absolute here, and stored
    relative to the output, so that a work folder can be moved.
    """

    step: str
    version: int
    config: str
    settings: str
    options: dict[str, str]
    arguments: list[str]
    outputs: list[str]
    reads: dict[str, str]
    warnings: list[str]
    earlier_warnings: list[str] | None = None

    def stored(self) -> dict[str, object]:
        folder = Path(self.outputs[-1]).parent
        return asdict(self._with_paths(lambda path: os.path.relpath(path, folder)))

    def _with_paths(self, change: Callable[[str], str]) -> "Record":
        def changed(key: str) -> str:
            kind, _, name = key.partition(":")
            return f"{kind}:{change(name)}" if kind in ("input", "audio") else key

        return replace(
            self,
            config=self.config and change(self.config),
            arguments=list(map(change, self.arguments)),
            outputs=list(map(change, self.outputs)),
            reads={changed(key): value for key, value in self.reads.items()},
        )

    def changes(self, settings: Settings, strict: bool = True) -> Iterator[str]:
        """The reads whose values have changed. Without `strict`, neither users' files nor deleted inputs count."""
        same_settings = self.settings == digest(settings)
        for key, value in self.reads.items():
            kind = key.partition(":")[0]
            if (kind in ("setting", "plan") and same_settings) or (kind in ("file", "audio") and not strict):
                continue
            now = current(key, settings)
            if now != value and (strict or now != MISSING):
                yield key

    def flaw(self, script: Path | None = None) -> str | None:
        """What makes the outputs unfit, whatever the step read."""
        script = script or RECIPE_ROOT / "steps" / f"{self.step}.py"
        if script.exists() and version_of(script) != self.version:
            return "the step has a new version"
        for output in map(Path, self.outputs):
            if _last_output(output) != Path(self.outputs[-1]):
                return f"{output} was made in another way"
            if damaged := first_damage(output):
                return f"{damaged} is missing, damaged or changed"
        return None


def describe_change(key: str) -> str:
    kind, _, name = key.partition(":")
    return f"{kind} {name.partition(' ')[0] if kind == 'plan' else name} has changed"


def version_of(script: Path) -> int:
    """A step's `VERSION`, which is raised when the same inputs would give another output."""
    found = re.search(rb"^VERSION = (\d+)", script.read_bytes(), re.MULTILINE)
    return int(found[1]) if found else 0


def _last_output(output: Path) -> Path:
    return follow(output.parent, read_ledger(output).get("made_with", output.name))


def record_of(output: Path) -> Record | None:
    """The record of the step that made a file or folder."""
    last = _last_output(output)
    stored = read_ledger(last).get("record")
    return Record(**stored)._with_paths(lambda path: str(follow(last.parent, path))) if stored else None


def find_record(step: str, out: Path) -> Record | None:
    """By a step's last argument, which is its output or the folder that holds its outputs."""
    inside = (out / ledger.stem for ledger in sorted((out / HIDDEN).glob("[!.]*.json")))
    records = (record_of(output) for output in (out, *inside))
    return next((record for record in records if record and record.step == step), None)


def records_behind(paths: Iterable[str | Path]) -> list[Record]:
    """The records of the steps that made these and of all the steps before, each after those that it needs."""
    records: dict[str, Record] = {}
    seen = set()

    def visit(path: Path) -> None:
        for output in (path, path / "feats.scp", path.parent):
            if output not in seen:
                seen.add(output)
                if record := record_of(output):
                    for argument in record.arguments[:-1]:
                        visit(Path(argument))
                    records.setdefault(record.outputs[-1], record)

    for path in paths:
        visit(Path(path))
    return list(records.values())


def warnings_behind(paths: Iterable[str | Path]) -> list[str]:
    records = sorted(records_behind(paths), key=lambda record: record.step)
    return list(dict.fromkeys(message for record in records for message in record.warnings))
