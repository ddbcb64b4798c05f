"""Cuts the speech of a recording into the windows that the encoder sees."""

from dataclasses import dataclass

import numpy as np

from sublid.arrays import Bools, Floats, Ints
from sublid.encoder.mel import SAMPLE_RATE, SHIFT, cepstra
from sublid.features.speech import detect_speech
from sublid.features.windowing import FRAME_SECONDS, speech_windows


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


def find_windows(samples: Floats, speech: Bools | None = None) -> list[FrameWindow]:
    """The windows of a piece at 16 kHz. Its speech flags, one every 10 ms, are found if they are not given."""
    speech = detect_speech(samples, SAMPLE_RATE) if speech is None else speech[: len(samples) // SHIFT]
    shares = speech[: len(speech) // 2 * 2].reshape(-1, 2).mean(axis=1)
    windows = speech_windows(shares > 0, lambda frames: cepstra(samples, 2 * frames + 1))
    return [FrameWindow(frames, shares[frames]) for frames in windows]
