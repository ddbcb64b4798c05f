"""Real clips put together as calls, files in two halves, and long recordings with music between the turns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.sounds import RATE
from benchmarks.window_outputs import Clip
from sublid.arrays import Floats
from sublid.io.audio import Source, stream_audio

MUSIC, UNKNOWN = "music", "unknown"


@dataclass(frozen=True)
class Turn:
    """`label` is a language, MUSIC or UNKNOWN."""

    samples: Floats
    label: str


@cache
def samples_of(path: Path) -> Floats:
    return np.concatenate(list(stream_audio(Source(str(path)), RATE)))


def at_level(samples: Floats, decibels: float = 0) -> Floats:
    """At a usual level of speech, or so far from it."""
    return (samples * (0.05 * 10 ** (decibels / 20) / (samples.std() + 1e-9))).clip(-1, 1).astype(np.float32)


def speech_in(clips: Sequence[Clip], language: str, seconds: float, rng: Generator) -> Floats:
    """Clips of one language, joined and cut to `seconds`; with 0, one whole clip."""
    own, parts = [clip for clip in clips if clip.language == language], list[Floats]()
    for number in rng.permutation(len(own)):
        parts.append(at_level(samples_of(own[number].path), rng.uniform(-3, 3)))
        if sum(map(len, parts)) >= seconds * RATE:
            break
    return np.concatenate(parts)[: round(seconds * RATE) or None]


def call(first: Floats, second: Floats) -> Floats:
    """[S, 2], with one party on each channel, both talking from the start."""
    length = max(len(first), len(second))
    return np.column_stack([np.pad(side, (0, length - len(side))) for side in (first, second)])


def programme(
    clips: Sequence[Clip],
    known: Sequence[str],
    others: Sequence[str],
    music: Sequence[Floats],
    rng: Generator,
) -> list[Turn]:
    """Five minutes of turns of 10 to 30 s. A sixth of them are music, and a sixth in one of the `others`."""
    turns: list[Turn] = []
    while sum(len(turn.samples) for turn in turns) < 300 * RATE:
        label, seconds = str(rng.choice([MUSIC, UNKNOWN, *rng.choice(known, 4)])), rng.uniform(10, 30)
        if turns and turns[-1].label == label:
            continue
        if label == MUSIC:
            samples = at_level(music[int(rng.integers(len(music)))][: int(seconds * RATE)])
        else:
            samples = speech_in(clips, str(rng.choice(others)) if label == UNKNOWN else label, seconds, rng)
        turns.append(Turn(samples[: len(samples) // 160 * 160], label))
    return turns
