"""A front end turns audio into frames. Nothing after it knows which one it is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sublid.arrays import Bools, Floats, Ints
from sublid.features.cutting import cut_at_pauses
from sublid.features.effects import telephone_band
from sublid.features.speech import detect_speech

PIECE_SECONDS = 60
_LEAST_FRAMES = 5


@dataclass(frozen=True)
class Features:
    """What the archives hold of a recording: frames [T, D], whether each is speech, and the frame
    at which each piece ends. `pooled` [W, 1 + P] has a row for each of the encoder's windows,
    led by its seconds of speech.
    """

    frames: Floats
    speech: Bools
    piece_ends: Ints
    pooled: Floats


@dataclass(frozen=True)
class Piece:
    """At most a minute of speech frames, which is normalised, segmented and decoded on its own.

    `frames` is what HMMs see; `static` is what segmentation sees;
    `times` numbers the frames within the recording; `loud` tells speech from pauses roughly.
    """

    frames: Floats
    static: Floats
    times: Ints
    loud: Bools


class Frontend(ABC):
    """`shift` and `overlap` are the samples between frames, and those that neighbours share."""

    keeps_silence = False

    def __init__(self, sample_rate: int, shift: int, overlap: int, telephone: bool) -> None:
        self.sample_rate, self.shift, self.overlap, self.telephone = sample_rate, shift, overlap, telephone
        self.frame_shift = shift / sample_rate

    @property
    def pooled_blocks(self) -> Sequence[int]:
        """The sizes of the parts of a pooled row."""
        return ()

    @property
    @abstractmethod
    def streams(self) -> list[int]:
        """The widths of the parts of a frame that have their own mixtures."""

    @abstractmethod
    def analyse(self, samples: Floats) -> tuple[Floats, Bools, Floats]:
        """The frames, speech flags and pooled rows of one piece of audio."""

    @abstractmethod
    def prepare(self, frames: Floats, speech: Bools, times: Ints) -> Piece:
        """The speech frames of one piece, ready for the models."""

    def cut(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        """A stream of audio at `sample_rate` as pieces, in the band that the models know."""
        for samples in cut_at_pauses(blocks, PIECE_SECONDS * self.sample_rate, self.shift, self.overlap):
            yield telephone_band(samples, self.sample_rate) if self.telephone else samples

    def extract(self, blocks: Iterable[Floats], insist: bool = False) -> Features:
        """With `insist`, a front end that keeps silence still keeps nothing of a piece without speech."""
        parts = []
        for samples in self.cut(blocks):
            frames, flags, rows = self.analyse(samples)
            heard = not (insist and self.keeps_silence) or detect_speech(samples, self.sample_rate).any()
            if len(frames):
                parts.append((frames, flags & (heard and flags.sum() >= _LEAST_FRAMES), rows))
        if not parts:
            return Features(
                np.zeros((0, 0), np.float32), np.zeros(0, bool), np.zeros(0, np.int32), np.zeros((0, 0))
            )
        frames, speech, pooled = map(np.concatenate, zip(*parts))
        return Features(frames, speech, np.cumsum([len(part[0]) for part in parts], dtype=np.int32), pooled)

    def pieces(self, features: Features) -> Iterator[Piece]:
        """The pieces that hold speech."""
        for start, end in zip((0, *features.piece_ends), features.piece_ends):
            speech = features.speech[start:end]
            if speech.any():
                yield self.prepare(features.frames[start:end], speech, start + np.flatnonzero(speech))

    def speech_seconds(self, features: Features) -> float:
        return round(int(features.speech.sum()) * self.frame_shift, 3)

    def spans(self, speech: Bools, ends: Ints) -> list[tuple[float, float]]:
        """The times in seconds of segments that end at these counts of speech frames."""
        times = np.flatnonzero(speech)
        starts = np.concatenate([[0], ends[:-1]]).astype(int)
        return list(
            zip(
                (times[starts] * self.frame_shift).tolist(),
                ((times[ends - 1] + 1) * self.frame_shift).tolist(),
            )
        )
