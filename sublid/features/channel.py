"""Audio as a stream of blocks: cutting it up, and passing it through a telephone line."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from sublid.arrays import Floats

TELEPHONE_BAND = (300.0, 3400.0)


def cut_at_pauses(blocks: Iterable[Floats], longest: int, grid: int, overlap: int = 0) -> Iterator[Floats]:
    """Pieces of at most `longest` samples, each ending on `grid` at the quietest point near its end.

    A piece that has a successor also holds the first `overlap` samples of that one.
    """
    waiting: list[Floats] = []
    size = 0
    for block in blocks:
        waiting.append(block)
        size += len(block)
        if size <= longest:
            continue
        samples = np.concatenate(waiting)
        while len(samples) > longest:
            first, last = 2 * longest // 3 // grid, 19 * longest // 20 // grid
            rows = samples[first * grid : last * grid].reshape(-1, grid)
            energy = np.convolve(np.einsum("ij,ij->i", rows, rows), np.ones(9), "valid")
            cut = (first + 4 + int(energy.argmin())) * grid
            yield samples[: cut + overlap]
            samples = samples[cut:]
        waiting, size = [samples], len(samples)
    if size:
        yield waiting[0] if len(waiting) == 1 else np.concatenate(waiting)


def cut_evenly(blocks: Iterable[Floats], length: int, skip: int = 0) -> Iterator[Floats]:
    """Every whole window of `length` samples after the first `skip`."""
    rest = np.zeros(0, np.float32)
    for block in blocks:
        rest, skip = np.concatenate([rest, block[skip:]]), max(skip - len(block), 0)
        whole = len(rest) // length * length
        yield from rest[:whole].reshape(-1, length)
        rest = rest[whole:]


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
