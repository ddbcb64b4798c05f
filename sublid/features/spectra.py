"""The narrow-band spectra from which speech is detected, at any sample rate."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sublid.arrays import Floats

FRAME_RATE = 100
FFT_SIZE = 256
BINS = np.arange(4, 116)  # 125 to 3625 Hz

_RATE = 8000
_SHIFT = _RATE // FRAME_RATE
_WINDOW = np.hanning(FFT_SIZE).astype(np.float32)


def power_spectra(samples: Floats, sample_rate: int) -> Floats:
    """Power [100 * S // sample_rate, bins] of mono samples [S] that are scaled to a peak of about one."""
    from scipy.fft import rfft

    num_frames = len(samples) * FRAME_RATE // sample_rate
    if num_frames == 0 or not samples.any():
        return np.zeros((num_frames, len(BINS)), np.float32)
    if sample_rate % _RATE:
        import soxr

        samples = soxr.resample(samples / np.abs(samples).max(), sample_rate, 2 * _RATE)
        sample_rate = 2 * _RATE
    # Summing neighbours gives 8 kHz. What folds down from above 4 kHz helps to keep fricatives.
    factor = sample_rate // _RATE
    used = samples[: num_frames * _SHIFT * factor]
    narrow = sum((used[i::factor] for i in range(1, factor)), used[::factor])
    narrow = (narrow / (factor * max(samples.max(), -samples.min()))).astype(np.float32, copy=False)
    padded = np.pad(narrow, (len(_WINDOW) - _SHIFT) // 2, mode="reflect")
    frames = sliding_window_view(padded, len(_WINDOW))[::_SHIFT]
    magnitude = np.empty((num_frames, len(BINS)), dtype=np.float32)
    for start in range(0, num_frames, 256):  # blocks that fit in the processor's cache
        block = slice(start, start + 256)
        np.abs(rfft(frames[block] * _WINDOW)[:, BINS[0] : BINS[-1] + 1], out=magnitude[block])
    return np.square(magnitude, out=magnitude)
