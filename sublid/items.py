"""Items: the utterances of a run and the views (cuts, crops, copies) that are made of them."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

WHOLE, CUT, CROP, TELEPHONE, SPEED = "whole", "cut", "crop", "telephone", "speed"


@dataclass(frozen=True, slots=True)
class Item:
    """One stretch of audio that is scored or trained on; `id` is its key in every archive.

    `amount` is the length in seconds of a cut or crop, or the factor of a speed copy.
    `speaker` is empty where it is unknown. `speech_seconds` is 0 when no speech was found.
    """

    id: str
    utterance: str
    language: str
    speaker: str
    split: str
    view: str = WHOLE
    amount: float = 0.0
    start: float = 0.0
    duration: float = 0.0
    speech_seconds: float = 0.0


def write_items(path: Path, items: Iterable[Item]) -> None:
    """Writes one JSON list a line."""
    path.write_text("".join(json.dumps(astuple(item)) + "\n" for item in items))


def read_items(path: Path) -> list[Item]:
    with path.open() as lines:
        return [Item(*json.loads(line)) for line in lines]


def in_blocks(things: Iterable[T], size: Callable[[T], float], limit: float) -> Iterator[list[T]]:
    """Consecutive groups whose sizes add up to about `limit`, whatever the number of jobs."""
    block: list[T] = []
    total = 0.0
    for thing in things:
        block.append(thing)
        total += size(thing)
        if total >= limit:
            yield block
            block, total = [], 0.0
    if block:
        yield block
