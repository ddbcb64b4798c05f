"""Changes to how audio sounds: a telephone line, and another speed."""

import numpy as np
import soxr

from sublid.arrays import Floats

TELEPHONE_BAND = (300.0, 3400.0)


def telephone_band(samples: Floats, sample_rate: int) -> Floats:
    """Keeps nothing outside the telephone band."""
    size = -(-(len(samples) + sample_rate // 10) // 8192) * 8192
    low, high = TELEPHONE_BAND
    gain = np.interp(np.fft.rfftfreq(size, 1 / sample_rate), (low, low + 50, high - 100, high), (0, 1, 1, 0))
    return np.fft.irfft(np.fft.rfft(samples, size) * gain.astype(np.float32), size)[: len(samples)]


def telephone_copy(samples: Floats, sample_rate: int) -> Floats:
    """The samples after 8 kHz, 8-bit mu-law coding in the telephone band."""
    narrow = telephone_band(soxr.resample(samples, sample_rate, 8000), 8000).clip(-1, 1)
    coded = np.round(127 * np.sign(narrow) * np.log1p(255 * np.abs(narrow)) / np.log(256))
    decoded = np.sign(coded) * (256 ** (np.abs(coded) / 127) - 1) / 255
    return soxr.resample(decoded.astype(np.float32), 8000, sample_rate)


def speed_copy(samples: Floats, sample_rate: int, factor: float) -> Floats:
    """The samples played `factor` times as fast, which also moves the formants."""
    return soxr.resample(samples, round(sample_rate * factor), sample_rate, "LQ")
