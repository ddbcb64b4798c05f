"""The answers that a batch has so far. Each process adds lines to a file of its own, so a kill cuts only one."""

import json
import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple


class Answer(NamedTuple):
    """`key` stands for all that the answer depends on, and `fields` are as the output has them."""

    key: str
    is_unreadable: bool
    fields: dict[str, Any]


@cache
def _random_name(process: int) -> str:
    """A process's number alone recurs, on another node or in another run."""
    return os.urandom(8).hex()


def add(folder: Path, answers: Iterable[Answer]) -> None:
    with (folder / f"{_random_name(os.getpid())}.jsonl").open("a", encoding="ascii") as file:
        file.writelines(f"{json.dumps(answer)}\n" for answer in answers)


class Reader:
    """Follows the journals in a folder and below it."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._read = folder, dict[Path, int]()

    def news(self) -> Iterator[Answer]:
        """The answers in the whole lines that were added since the last call."""
        for path in sorted(self._folder.rglob("*.jsonl")):
            with path.open("rb") as file:
                file.seek(self._read.setdefault(path, 0))
                for line in file:
                    if not line.endswith(b"\n"):
                        break
                    self._read[path] += len(line)
                    try:
                        answer = Answer(*json.loads(line))
                    except (ValueError, TypeError):  # what a crash of the machine left
                        continue
                    yield answer
