"""Cuts the speech of a recording into the windows that the encoder sees."""

from dataclasses import dataclass

import numpy as np

from sublid.arrays import Bools, Floats, Ints

# In frames of 20 ms.
_TARGET_LENGTH = 500
_CONTEXT = 5
_CUT_REACH = 50
FRAME_SECONDS = 0.02


@dataclass(frozen=True)
class FrameWindow:
    """The numbers [T] of some of a piece's frames of 20 ms, in order, and the share of speech in each."""

    frames: Ints
    shares: Floats

    @property
    def seconds(self) -> float:
        """Of speech."""
        return float(FRAME_SECONDS * self.shares.sum())

    @property
    def extent(self) -> tuple[float, float, float]:
        """Its start and end, and the length of its frames, in seconds."""
        return (
            int(self.frames[0]) * FRAME_SECONDS,
            int(self.frames[-1] + 1) * FRAME_SECONDS,
            len(self.frames) * FRAME_SECONDS,
        )

    def first(self, seconds: float) -> "FrameWindow":
        """At most so many seconds of the window, but never less than reaches its first speech."""
        length = max(round(seconds / FRAME_SECONDS), int(np.argmax(self.shares > 0)) + 1)
        return FrameWindow(self.frames[:length], self.shares[:length])


def find_windows(speech: Bools) -> list[FrameWindow]:
    """The windows of a piece, from its speech flags every 10 ms."""
    shares = speech[: len(speech) // 2 * 2].reshape(-1, 2).mean(axis=1)
    return [FrameWindow(frames, shares[frames]) for frames in speech_windows(shares > 0)]


def speech_windows(speech: Bools) -> list[Ints]:
    """The frame numbers of each window, in order, from speech flags [T] every 20 ms.

    Speech keeps 0.1 s of context on either side, and the rest of each pause is dropped. What remains is
    shared evenly among the fewest windows of at most 10 s. Each cut then moves to the deepest pause
    within a second, if there is one.
    """
    if not speech.any():
        return []
    nearby = np.convolve(speech, np.ones(2 * _CONTEXT + 1))[_CONTEXT:-_CONTEXT]
    kept = np.flatnonzero(nearby)
    count = -(-len(kept) // _TARGET_LENGTH)
    offsets = np.array(sorted(range(-_CUT_REACH, _CUT_REACH + 1), key=abs))
    even_cuts = np.arange(1, count) * len(kept) // count
    return np.split(kept, [cut + offsets[nearby[kept[cut + offsets]].argmin()] for cut in even_cuts])
