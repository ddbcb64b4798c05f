"""A run's folders and settings. Whatever a step reads through here is noted for its record."""

import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from sublid.errors import SublidError
from sublid.io.ledger import file_state, read_json
from sublid.running.layout import PACKAGE, RECIPE_ROOT
from sublid.running.records import digest, first_damage
from sublid.settings import Settings, make_settings
from sublid.systems.plan import Plan

T = TypeVar("T")


def _module_path(file: str) -> Path:
    return Path(file).resolve().relative_to(PACKAGE)


class _Watched:
    """Stands in for an object and notes which attributes are read."""

    def __init__(self, run: "Run", kind: str) -> None:
        self._run, self._kind = run, kind

    def __getattr__(self, name: str) -> Any:
        self._run.note(f"{self._kind}:{name}")
        return getattr(self._run.subject(self._kind), name)


class Run:
    """The run in WORK/exp/NAME and WORK/data/NAME. Inputs are named like `exp/features` or `data/train`."""

    def __init__(self, exp: Path) -> None:
        self.exp = exp.absolute()
        self.data = self.exp.parent.parent / "data" / self.exp.name
        self.memory = read_json(self.exp / "run.json")
        if self.memory is None:
            raise SublidError(f"{exp} holds no run; start one with run.sh or steps/configure.py")
        self.reads: dict[str, str] = {}
        self.settings = cast(Settings, _Watched(self, "setting"))
        self.plan = cast(Plan, _Watched(self, "plan"))
        self._loaded: dict[Any, Any] = {}

    @cached_property
    def all_settings(self) -> Settings:
        """Not watched."""
        return make_settings(self.memory["settings"])

    @cached_property
    def whole_plan(self) -> Plan:
        """Not watched."""
        languages = read_json(self.data / "languages.json")
        transcribed = read_json(self.data / "pronunciations" / "languages.json")
        if languages is None or transcribed is None:
            raise SublidError("the outputs of stage 0 are missing; run that stage first")
        return Plan(self.all_settings, languages, transcribed)

    @cached_property
    def records(self) -> dict[str, Any]:
        """By step: what it read and what it wrote."""
        records = {path.stem: read_json(path) for path in sorted((self.exp / "records").glob("[!.]*.json"))}
        return {step: record for step, record in records.items() if record}

    @property
    def warnings(self) -> list[str]:
        return [message for record in self.records.values() for message in record["warnings"]]

    @property
    def corpus(self) -> str:
        self.note("corpus:")
        return self.current("corpus:")

    def subject(self, kind: str) -> Settings | Plan:
        return self.all_settings if kind == "setting" else self.whole_plan

    def path(self, name: str) -> Path:
        root, _, entry = name.partition("/")
        return {"exp": self.exp, "data": self.data}[root] / entry

    def producer(self, name: str) -> str | None:
        return next((step for step, record in self.records.items() if name in record["outputs"]), None)

    def input(self, name: str) -> Path:
        """An earlier step's output."""
        if f"input:{name}" not in self.reads:
            if self.producer(name) is None:
                raise SublidError(f"{self.path(name)} has not been made; run the earlier steps first")
            self.note(f"input:{name}")
        return self.path(name)

    def watch(self, path: Path) -> Path:
        """A file or folder from outside the run."""
        self.note(f"file:{path}")
        return path

    def load(self, function: Callable[..., T], *arguments: Any) -> T:
        """`function(*arguments)`, computed once in each process."""
        if (function, arguments) not in self._loaded:
            self._loaded[function, arguments] = function(*arguments)
        return cast(T, self._loaded[function, arguments])

    def note(self, key: str) -> None:
        if key not in self.reads:
            self.reads[key] = self.current(key)

    def note_code(self) -> None:
        """Notes the library's modules that this process has loaded."""
        for name, module in list(sys.modules.items()):
            if name.startswith("sublid.") and module.__file__:
                self.note(f"code:{self.load(_module_path, module.__file__)}")

    def current(self, key: str) -> str:
        """Today's value of something that a step may have read."""
        kind, _, name = key.partition(":")
        if kind in ("setting", "plan"):
            return repr(getattr(self.subject(kind), name, None))
        if kind == "input":
            step = self.producer(name)
            return self.records[step]["outputs"][name]["stamp"] if step else "missing"
        if kind == "corpus":
            return str(self.exp.parent.parent / self.memory["corpus"]) if self.memory["corpus"] else ""
        if kind == "warnings":
            return repr(self.warnings)
        if kind == "file":
            return file_state(Path(name))
        path = (PACKAGE if kind == "code" else RECIPE_ROOT) / name
        return digest(path.read_bytes()) if path.is_file() else "missing"

    def why_stale(self, step: str) -> str | None:
        """Why a step has to run, or None if its record still matches."""
        record = self.records.get(step)
        if record is None:
            return "it has not been run"
        for key, value in record["reads"].items():
            if self.current(key) != value:
                return f"{key.replace(':', ' ', 1).strip()} has changed"
        for name, description in record["outputs"].items():
            if damaged := first_damage(self.path(name), description):
                return f"{damaged} is missing or damaged"
        return None
