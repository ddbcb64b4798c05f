"""A front end turns audio into frames and windows. Nothing after it knows which one it is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

import numpy as np

from sublid.arrays import Bools, Floats, Ints
from sublid.config.settings import Settings
from sublid.errors import SublidError
from sublid.features.cutting import Cutter
from sublid.features.effects import telephone_band
from sublid.frontends import FRONTENDS

PIECE_SECONDS = 60
_LEAST_FRAMES = 5

Description = Mapping[str, Any]
# At a sample rate, the openings of a seeded sample of the training recordings.
Sample = Callable[[int], Iterable[Floats]]


@dataclass(frozen=True)
class Window:
    """A stretch of speech that is scored as one, from `start` to `end` seconds.

    `speech_seconds` counts its frames, with any margins, and `weight` is what it counts for in a mean.
    `log_posteriors` are over the labels of the front end's own network. `channel` is None for the mix.
    `larger` runs a larger network, once, and gives its embedding followed by better log-posteriors.
    """

    start: float
    end: float
    speech_seconds: float
    weight: float
    embedding: Floats | None = None
    log_posteriors: Floats | None = None
    channel: int | None = None
    larger: Callable[[], Floats] | None = None


@dataclass(frozen=True)
class Piece:
    """At most a minute of audio, which is normalised, segmented and decoded on its own.

    It has frames [T, D], a speech flag for each, and the windows that hold its speech. `first` numbers its
    first frame within the recording. A piece that comes from an archive has no `samples`.
    """

    frames: Floats
    speech: Bools
    windows: Sequence[Window]
    first: int = 0
    samples: Floats | None = None


@dataclass(frozen=True)
class SpeechFrames:
    """A piece's speech frames: `frames` is what HMMs see, and `static` what segmentation sees.

    `loud` tells speech from pauses roughly.
    """

    frames: Floats
    static: Floats
    loud: Bools


class Frontend(ABC):
    """Made from its description, as `fit` gave it, and the folder of the files that `fit` wrote.

    A subclass sets `sample_rate` and `shift`, the samples from one frame to the next.
    """

    sample_rate: int
    shift: int
    overlap = 0  # the samples that neighbouring frames share
    keeps_silence = False
    labels: Sequence[
        str
    ] = ()  # the languages of its windows' log-posteriors, if those can be used as they are
    copies: ClassVar[tuple[str, ...]] = ()  # the perturbed views that training gains from
    block_seconds: ClassVar[float] = 900  # of audio in one shard
    reading_keys: ClassVar[tuple[str, ...]] = ()  # the keys of the description that only `prepare` uses

    def __init__(self, description: Description, folder: Path) -> None:
        self.description, self.folder = description, folder
        self.telephone: bool = description["telephone"]

    @classmethod
    def fit(cls, settings: Settings, description: Description, sample: Sample, folder: Path) -> Description:
        """Adds what the front end needs to `description`, as JSON values, and writes any files to `folder`."""
        return description

    @classmethod
    def outside_files(cls, settings: Settings) -> Iterable[Path]:
        """The user's files that `fit` reads. It is fitted again when one of them changes."""
        return ()

    @classmethod
    def ready_made_labels(cls) -> list[str]:
        """With `names_languages`: the `labels` that it will have."""
        raise NotImplementedError

    def background_file(self) -> Path:
        """With `names_languages`: the `Background` of its embeddings, against which languages are added."""
        raise NotImplementedError

    @property
    @abstractmethod
    def streams(self) -> list[int]:
        """The widths of the parts of a frame that have their own mixtures."""

    @abstractmethod
    def analyse(self, samples: Floats) -> tuple[Floats, Bools, Sequence[Window] | None]:
        """The frames, speech flags and windows of one piece. With None, all its speech is one window."""

    def prepare(self, frames: Floats, speech: Bools) -> SpeechFrames:
        kept = frames[speech]
        return SpeechFrames(kept, kept, np.ones(len(kept), bool))

    def embedding_blocks(self, size: int) -> Sequence[int]:
        """The sizes of an embedding's parts, which a classifier weighs equally. `size` counts the embedding and
        any log-posteriors, so a front end that gives those has to say where they start.
        """
        return [size]

    def larger_blocks(self) -> Sequence[int]:
        """The sizes of the parts of what a window's `larger` gives, the log-posteriors last."""
        return ()

    @property
    def frame_shift(self) -> float:
        return self.shift / self.sample_rate

    def in_band(self, samples: Floats) -> Floats:
        """The samples in the band that the models know."""
        return telephone_band(samples, self.sample_rate) if self.telephone else samples

    def for_recording(self) -> Self:
        """A front end that rations its work by recording gives a copy, which goes on from where this one is."""
        return self

    def cutter(self, seconds: float = PIECE_SECONDS, waiting: Iterable[Floats] = ()) -> Cutter:
        return Cutter(round(seconds * self.sample_rate), self.shift, self.overlap, waiting)

    def pieces(self, blocks: Iterable[Floats]) -> Iterator[Piece]:
        """Those of a whole recording, from its mono blocks at `sample_rate`."""
        own, first = self.for_recording(), 0
        for samples in self.cutter().cut(blocks):
            if len((piece := own.piece(samples, first)).frames):
                yield piece
            first += len(piece.frames)

    def piece(self, samples: Floats, first: int = 0, channel: int | None = None) -> Piece:
        """From samples that start at frame `first` of their recording."""
        frames, speech, windows = self.analyse(self.in_band(samples))
        if speech.sum() < _LEAST_FRAMES:
            speech, windows = np.zeros_like(speech), []
        offset = first * self.frame_shift
        placed = [
            replace(window, start=offset + window.start, end=offset + window.end, channel=channel)
            for window in (self.one_window(speech) if windows is None else windows)
        ]
        return Piece(frames, speech, placed, first, samples)

    def one_window(self, speech: Bools, first: int = 0, channel: int | None = None) -> list[Window]:
        """The window of all the speech in a piece, if it has any."""
        (times,) = np.nonzero(speech)
        if not len(times):
            return []
        start, end = (float(first + time) * self.frame_shift for time in (times[0], times[-1] + 1))
        seconds = len(times) * self.frame_shift
        return [Window(start, end, seconds, seconds, channel=channel)]

    def spans(self, pieces: Iterable[Piece], ends: Ints) -> list[tuple[float, float]]:
        """The times in seconds of segments that end at these counts of the pieces' speech frames."""
        times = np.concatenate([piece.first + np.flatnonzero(piece.speech) for piece in pieces])
        starts = np.concatenate([[0], ends[:-1]]).astype(int)
        edges = times[starts] * self.frame_shift, (times[ends - 1] + 1) * self.frame_shift
        return list(zip(*(edge.tolist() for edge in edges)))


def frontend_class(kind: str) -> type[Frontend]:
    if kind not in FRONTENDS:
        raise SublidError(f"this sublid has no front end '{kind}'; upgrade it")
    found: type[Frontend] = resolve_name(FRONTENDS[kind].code)
    return found


def open_frontend(description: Description, folder: Path) -> Frontend:
    return frontend_class(description["kind"])(description, folder)


def speech_seconds(windows: Iterable[Window]) -> float:
    return round(sum(window.speech_seconds for window in windows), 3)
