"""What every decoder gives, and the reading of a part of it."""

import math
from collections.abc import Iterator

from numpy.typing import ArrayLike

from sublid.arrays import Floats
from sublid.io import samples
from sublid.io.damage import Damage
from sublid.io.source import AudioError

MAX_OVERSHOOT_SECONDS = 0.5


class Recording:
    """Opened audio, good for one call of `blocks`, `part` or `length`.

    `seconds` is what its header states, or 0. It is `exact` if reading from any frame gives just the
    samples that reading from the start does.
    """

    rate: int
    channels: int
    seconds: float
    exact = False

    def blocks(self, first: int, size: int) -> Iterator[Floats]:
        """Blocks of about `size` frames, from frame `first` to the end."""
        raise NotImplementedError

    def length(self) -> float:
        """The seconds that it really holds."""
        return sum(block.shape[1] for block in self.blocks(0, self.block_frames)) / self.rate

    def close(self) -> None:
        pass

    @property
    def block_frames(self) -> int:
        return samples.BLOCK_SAMPLES // self.channels

    def part(self, start: float, end: float | None, channel: int | None, whole: bool) -> Iterator[Floats]:
        """Blocks from `start` to `end` seconds. With `whole`, the recording must reach about that far."""
        rows = samples.channel_rows(channel, self.channels)
        blocks = self._frames(
            round(start * self.rate), None if end is None else round(end * self.rate), whole
        )
        return samples.regrouped((block[rows] for block in blocks), self.block_frames)

    def _frames(self, first: int, last: int | None, whole: bool) -> Iterator[Floats]:
        size = self.block_frames if last is None else max(1, min(self.block_frames, last - first))
        for block in self.blocks(first, size):
            yield block if last is None else block[:, : last - first]
            first += block.shape[1]
            samples.check_limits(self.rate, self.channels, first / self.rate)
            if last is not None and first >= last:
                return
        if whole and last is not None and last - first > MAX_OVERSHOOT_SECONDS * self.rate:
            raise AudioError("ends before its segment does")


class ArrayRecording(Recording):
    """A caller's samples: (frames,), (frames, channels) or (channels, frames)."""

    exact = True

    def __init__(self, array: ArrayLike, rate: int) -> None:
        frames = samples.sample_array(array)
        if not frames.size:
            raise AudioError("holds no samples")
        self._array = frames.T if len(frames) < frames.shape[1] else frames
        self.rate, self.channels = rate, self._array.shape[1]
        self.seconds = len(self._array) / max(rate, 1)
        samples.check_limits(rate, self.channels, self.seconds)

    def blocks(self, first: int, size: int) -> Iterator[Floats]:
        for at in range(first, len(self._array), size):
            yield samples.unit_scale(self._array[at : at + size], Damage(strict=True))

    def length(self) -> float:
        return self.seconds


def missing_track(tracks: int) -> AudioError:
    return AudioError(f"has only {tracks} audio track(s), and not the one asked for")


def check_single_track(track: int | None) -> None:
    if track:
        raise missing_track(1)


def check_part(start: float, end: float | None) -> None:
    if not 0 <= start < (math.inf if end is None else end):
        raise AudioError(f"has no part from {start} s to {end} s")
