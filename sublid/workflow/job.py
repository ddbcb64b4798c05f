"""A step's settings and inputs, in whichever process works on it. All that is read through here is noted."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from sublid.config.settings import Settings, make_settings
from sublid.corpus.datadir import LABEL_TABLES, TABLES, Labels, read_data_dir, read_labels, with_labels
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.io.ledger import read_json
from sublid.workflow.reads import current, make_plan

if TYPE_CHECKING:
    from sublid.systems.plan import Plan

T = TypeVar("T")
LANG_FILE = "lang.json"


@dataclass(frozen=True)
class Call:
    """All that a worker needs to know. `settings` is JSON, and `inputs` pairs a kind's name with a path.

    With `fresh`, nothing is taken over from an earlier output.
    """

    settings: str
    inputs: tuple[tuple[str, Path], ...]
    out: Path
    fresh: bool = False


class _Watched:
    """Stands in for an object and notes which attributes are read."""

    def __init__(self, read: Callable[[str], Any]) -> None:
        self._read = read

    def __getattr__(self, name: str) -> Any:
        return self._read(name)


class Job:
    """`settings` and `plan` note each attribute that is read, so a change to any other redoes nothing."""

    def __init__(self, call: Call) -> None:
        self.call, self.out = call, call.out
        self.all_settings = make_settings(json.loads(call.settings))
        self.reads: dict[str, str] = {}
        self.settings = cast(Settings, _Watched(self._setting))
        self.plan = cast("Plan", _Watched(self._planned))
        self._loaded: dict[Any, Any] = {}

    def paths(self, name: str) -> list[Path]:
        """The arguments of one kind. Naming them is not reading them."""
        return [path for kind, path in self.call.inputs if kind == name]

    def input(self, name: str, part: str = "") -> Path:
        """The argument of this kind, or one file in it. The step then depends on just that."""
        if not self.paths(name):
            raise LookupError(f"this step has no argument '{name}'")
        return self.read(self.paths(name)[0] / part)

    def read(self, path: Path) -> Path:
        """Another step's output."""
        self.note(f"input:{path}")
        return path

    def watch(self, path: Path) -> Path:
        """A user's file or folder."""
        self.note(f"file:{path}")
        return path

    def note(self, key: str) -> None:
        if key not in self.reads:
            self.reads[key] = current(key, self.all_settings)

    def load(self, function: Callable[..., T], *arguments: Any) -> T:
        """`function(*arguments)`, computed once in each process."""
        if (function, arguments) not in self._loaded:
            self._loaded[function, arguments] = function(*arguments)
        return cast(T, self._loaded[function, arguments])

    def labels(self, folder: Path) -> dict[str, Labels]:
        """The language, speaker and split of each utterance of a data directory."""
        for table in LABEL_TABLES:
            self.read(folder / table)
        return self.load(read_labels, folder)

    def utterances(self, audio: bool = True, own_splits: bool = False) -> list[Utterance]:
        """Those of all the data directories. `audio` says that the step depends on their audio too.

        With `own_splits`, only `utt2split` gives a split, and an utterance may have none.
        """
        utterances: dict[str, Utterance] = {}
        for folder in self.paths("data"):
            for table in TABLES:
                self.read(folder / table)
            listed = self.load(read_data_dir, folder)
            for utterance in listed if own_splits else with_labels(listed, self.labels(folder)):
                if utterances.setdefault(utterance.id, utterance) is not utterance:
                    raise SublidError(f"{utterance.id} is in {folder} and in another of the data directories")
            if audio:
                self.note(f"audio:{folder}")
        return list(utterances.values())

    @cached_property
    def _languages(self) -> str:
        """A step without `lang` works on the languages of its data, and on sub-word units only."""
        if self.paths("lang"):
            if not (lang := read_json(self.input("lang") / LANG_FILE)):
                raise SublidError(f"{self.input('lang')} has no {LANG_FILE}; steps/prepare_lang.py makes one")
            return json.dumps([lang["languages"], lang["transcribed"]])
        found = {labels.language for folder in self.paths("data") for labels in self.labels(folder).values()}
        return json.dumps([sorted(found - {"", *self.settings.outside_languages}), []])

    def _setting(self, name: str) -> Any:
        self.note(f"setting:{name}")
        return getattr(self.all_settings, name)

    def _planned(self, name: str) -> Any:
        self.note(f"plan:{name} {self._languages}")
        return getattr(self._plan, name)

    @cached_property
    def _plan(self) -> "Plan":
        return make_plan(self.all_settings, self._languages)
