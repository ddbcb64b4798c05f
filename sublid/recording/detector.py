"""The voice detection of thesis section 2.2.5, on 16 kHz float samples as they arrive."""

import math
from dataclasses import dataclass

import numpy as np

from sublid.arrays import Floats

SAMPLE_RATE = 16000
BLOCK = SAMPLE_RATE
NOISE_BLOCKS = 2
OPENING_BLOCKS = 3
SILENT_BLOCKS_TO_STOP = 5
SPEECH_RATIO = 1.25

_FRAME = SAMPLE_RATE // 20
_DIGITAL_SILENCE = 0.5 / 32768
_LOWEST_NOISE = 1 / 32768
_HIGHEST_LATE_NOISE = 0.02
_UNSTEADY_RATIO = 3.0
_LONGEST_CLICK_FRAMES = 5
FULL_SCALE = 0.99


def level(samples: Floats) -> float:
    """RMS about the mean, so that a sound card's offset is not taken for sound."""
    return float(samples.std(dtype=np.float64))


def decibels(ratio: float) -> float:
    return 20 * math.log10(max(ratio, 1e-5))


def _frame_levels(samples: Floats) -> Floats:
    return samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME).std(axis=1, dtype=np.float64)


@dataclass(frozen=True)
class Take:
    """One answer with its long silences cut. `snr_db` is None if the pauses were digital silence."""

    samples: Floats
    has_speech: bool
    peak_db: float
    snr_db: float | None
    clipped_samples: int
    opening_was_quiet: bool
    reached_limit: bool


class VoiceDetector:
    """Gathers one take from one-second blocks; only the input's last block may be shorter.

    `seconds` limits the answer, which follows the opening pause. Where the input cannot be told to start
    and stop (`follows_prompts` is false), the detector waits for the answer, counts `seconds` from its
    start, and passes over any excess until the closing silence, so that the next take starts in a pause.
    """

    def __init__(self, seconds: int, follows_prompts: bool = True) -> None:
        self.finished = False
        self._seconds_left = seconds
        self._follows_prompts = follows_prompts
        self._num_blocks = 0
        self._num_silent = 0
        self._opening: list[Floats] = []
        self._noise: float | None = None
        self._opening_was_quiet = True
        self._reached_limit = False
        self._kept: list[Floats] = []
        self._speech: list[Floats] = []
        self._pause: list[Floats] = []

    @property
    def in_opening_pause(self) -> bool:
        return self._num_blocks < OPENING_BLOCKS

    @property
    def _threshold(self) -> float:
        return SPEECH_RATIO * max(self._noise or 0, _LOWEST_NOISE)

    def feed(self, block: Floats) -> None:
        """Takes the next block, and sets `finished` when the take is over."""
        in_opening_pause = self.in_opening_pause
        self._num_blocks += 1
        if self._num_blocks <= NOISE_BLOCKS:
            self._opening.append(block)
            if self._num_blocks == NOISE_BLOCKS:
                self._measure_noise()
            return
        if self._noise is None:
            self._look_for_noise(block)
        is_speech = level(block) > self._threshold
        if self._seconds_left > 0:
            self._keep(block, is_speech)
        if in_opening_pause or not (self._follows_prompts or self._speech):
            return
        self._seconds_left -= 1
        self._num_silent = 0 if is_speech else self._num_silent + 1
        self._reached_limit |= is_speech and self._seconds_left <= 0
        out_of_time = self._follows_prompts and self._seconds_left <= 0
        self.finished = out_of_time or self._num_silent >= SILENT_BLOCKS_TO_STOP

    def take(self) -> Take:
        """What has been gathered so far."""
        samples = np.concatenate([np.zeros(0, np.float32), *self._kept, *self._pause])
        snr_db = None
        if self._speech and self._noise:
            speech_power = np.mean([level(block) ** 2 for block in self._speech]) - self._noise**2
            snr_db = round(decibels(math.sqrt(max(speech_power, 0)) / self._noise), 1)
        return Take(
            samples,
            has_speech=bool(self._speech),
            peak_db=round(decibels(float(np.abs(samples).max(initial=0))), 1),
            snr_db=snr_db,
            clipped_samples=int((np.abs(samples) >= FULL_SCALE).sum()),
            opening_was_quiet=self._opening_was_quiet,
            reached_limit=self._reached_limit,
        )

    def _measure_noise(self) -> None:
        """The RMS of the first two seconds, without digital silence, a key's click or an early word."""
        levels = _frame_levels(np.concatenate(self._opening))
        levels = levels[levels > _DIGITAL_SILENCE]
        if not len(levels):
            return
        steady = levels[levels <= _UNSTEADY_RATIO * np.quantile(levels, 0.1)]
        if len(steady) > _LONGEST_CLICK_FRAMES:
            self._noise = float(np.sqrt(np.mean(steady**2)))
        self._opening_was_quiet = len(levels) - len(steady) <= _LONGEST_CLICK_FRAMES
        if not self._opening_was_quiet:
            for block in self._opening:
                self._keep(block, level(block) > self._threshold)

    def _look_for_noise(self, block: Floats) -> None:
        """After an opening of digital silence, the first faint and steady block gives the noise level."""
        levels = _frame_levels(block)
        levels = levels[np.argmax(levels > _DIGITAL_SILENCE) + 1 :] if len(levels) else levels
        if len(levels) and levels.max() < min(_UNSTEADY_RATIO * levels.min(), _HIGHEST_LATE_NOISE):
            self._noise = float(np.sqrt(np.mean(levels**2)))

    def _keep(self, block: Floats, is_speech: bool) -> None:
        """Keeps speech, and of a run of silence its last block and any faint end of the word before it."""
        if is_speech:
            self._kept += [*self._pause, block]
            self._speech.append(block)
            self._pause = []
            return
        if self._pause and self._kept and self._kept[-1] is self._speech[-1]:
            audible = np.flatnonzero(_frame_levels(self._pause[0][: BLOCK // 2]) > self._threshold)
            self._kept.append(self._pause[0][: _FRAME * (audible.max(initial=-1) + 1)])
        self._pause = [block]
