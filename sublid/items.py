"""Items: the utterances of a run and the views (cuts, crops, copies) that are made of them."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

WHOLE, CUT, CROP, TELEPHONE, SPEED, DEGRADED = "whole", "cut", "crop", "telephone", "speed", "degraded"
_STORED = ("id", "utterance", "view", "amount", "start", "duration", "speech_seconds", "key")


@dataclass(frozen=True, slots=True)
class Item:
    """One stretch of audio that is scored or trained on; `id` is its key in every archive.

    `amount` is the length in seconds of a cut or crop, or the factor of a speed copy.
    `speaker` is empty where it is unknown. `speech_seconds` is 0 when no speech was found.
    `key` changes whenever the features would, and `features` is the folder that holds them.
    For the results, `path` is the audio's, and `reason` says why `identify` would name no language.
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
    key: str = ""
    features: str = ""
    path: str = ""
    reason: str = ""


def write_items(path: Path, items: Iterable[Item]) -> None:
    """Writes one JSON object a line. The labels stay in the data directory."""
    path.write_text(
        "".join(json.dumps({name: getattr(item, name) for name in _STORED}) + "\n" for item in items)
    )


def read_items(path: Path) -> dict[str, list[dict[str, Any]]]:
    """By utterance, the stored fields of its items, the whole one first."""
    rows = defaultdict(list)
    with path.open() as lines:
        for row in map(json.loads, lines):
            rows[row["utterance"]].append(row)
    return dict(rows)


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
