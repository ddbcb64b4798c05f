"""One labelled piece of speech."""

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


@dataclass(frozen=True)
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
