"""One labelled piece of speech."""

import re
from dataclasses import dataclass

from sublid.io.source import Source

SPLITS = ("train", "dev", "test")
SILENCE = "sil"
_SPLIT_NAMES = {
    "train": "train",
    "training": "train",
    "dev": "dev",
    "development": "dev",
    "val": "dev",
    "valid": "dev",
    "validation": "dev",
    "test": "test",
    "testing": "test",
    "eval": "test",
}


def split_named(name: str) -> str:
    """train, dev or test for the usual spellings of these, and "" for any other name."""
    return _SPLIT_NAMES.get(name.lower(), "")


def split_within(name: str) -> str:
    """The one split that a word in a name such as cuts_train-100.jsonl stands for, or ""."""
    splits = set(map(split_named, re.split(r"[^A-Za-z]+", name))) - {""}
    return splits.pop() if len(splits) == 1 else ""


@dataclass(frozen=True, slots=True)
class Utterance:
    """An empty `speaker` is unknown, an empty `split` is not decided, and a `duration` of 0 is not measured.

    `phones` holds (start, end, label) in seconds from the utterance's start, with "sil" for non-speech.
    """

    id: str
    audio: Source
    language: str
    speaker: str = ""
    split: str = ""
    text: str = ""
    phones: tuple[tuple[float, float, str], ...] = ()
    duration: float = 0.0
