"""Mel cepstra with a lifter and the frame's log energy, as Kaldi computes them without dither."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.fft

from sublid.arrays import Floats
from sublid.kernels import f32, kernel

_BLOCK = 128
_FLOOR = float(np.finfo(np.float32).eps)
_FULL_SCALE = 32768.0


@dataclass(frozen=True)
class Mfcc:
    """Lengths are in samples. The mel filters span `low` to `high` Hz."""

    sample_rate: int
    length: int
    shift: int
    window: str
    preemphasis: float
    num_mel_bins: int
    num_cepstra: int
    lifter: float
    low: float
    high: float

    @cached_property
    def _fft_size(self) -> int:
        return 1 << (self.length - 1).bit_length()

    @cached_property
    def _window(self) -> Floats:
        shape = np.hamming(self.length) if self.window == "hamming" else np.hanning(self.length) ** 0.85
        return (_FULL_SCALE * shape).astype(np.float32)

    @cached_property
    def _filters(self) -> Floats:
        mels = np.log1p(np.fft.rfftfreq(self._fft_size, 1 / self.sample_rate) / 700)
        edges = np.linspace(np.log1p(self.low / 700), np.log1p(self.high / 700), self.num_mel_bins + 2)
        step = edges[1] - edges[0]
        return np.maximum(1 - np.abs(mels[:, None] - edges[1:-1]) / step, 0).astype(np.float32)

    @cached_property
    def _cosines(self) -> Floats:
        order = np.arange(self.num_cepstra + 1)
        cosines = np.cos(np.pi / self.num_mel_bins * np.outer(np.arange(self.num_mel_bins) + 0.5, order))
        lifter = 1 + self.lifter / 2 * np.sin(np.pi * order / self.lifter) if self.lifter else 1
        return (cosines * np.sqrt(2 / self.num_mel_bins) * lifter).astype(np.float32)

    def compute(self, samples: Floats) -> Floats:
        """Frames [T, 1 + num_cepstra], energy first, of float32 samples in [-1, 1]."""
        count = max(1 + (len(samples) - self.length) // self.shift, 0)
        energies, mel = np.empty(count, np.float32), np.empty((count, self.num_mel_bins), np.float32)
        windows = np.zeros((_BLOCK, self._fft_size), np.float32)
        power = np.empty((_BLOCK, len(self._filters)), np.float32)
        for start in range(0, count, _BLOCK):
            size = min(_BLOCK, count - start)
            block = slice(start, start + size)
            _cut_windows(
                samples[start * self.shift :],
                self.shift,
                self._window,
                self.preemphasis,
                windows,
                energies[block],
            )
            _power(scipy.fft.rfft(windows[:size]).view(np.float32), power)
            np.matmul(power[:size], self._filters, out=mel[block])
        cepstra = np.log(np.maximum(mel, _FLOOR, out=mel), out=mel) @ self._cosines
        cepstra[:, 0] = np.log(energies)
        return cepstra


@kernel
def _cut_windows(
    samples: Floats, shift: int, shape: Floats, preemphasis: float, out: Floats, energies: Floats
) -> None:
    """Removes each frame's mean, takes its energy, then pre-emphasises and shapes it."""
    length, factor = len(shape), f32(preemphasis)
    for t in range(len(energies)):
        frame = samples[t * shift :]
        mean, energy = f32(0), f32(0)
        for n in range(length):
            mean += frame[n]
        mean /= f32(length)
        for n in range(length):
            energy += (frame[n] - mean) * (frame[n] - mean)
        energies[t] = max(energy * f32(_FULL_SCALE**2), f32(_FLOOR))
        offset = mean * (f32(1) - factor)
        out[t, 0] = (frame[0] - factor * frame[0] - offset) * shape[0]
        for n in range(length - 1):
            out[t, n + 1] = (frame[n + 1] - factor * frame[n] - offset) * shape[n + 1]


@kernel
def _power(spectra: Floats, out: Floats) -> None:
    for t in range(len(spectra)):
        for k in range(out.shape[1]):
            out[t, k] = spectra[t, 2 * k] * spectra[t, 2 * k] + spectra[t, 2 * k + 1] * spectra[t, 2 * k + 1]
