"""Random rooms, microphones, noises and codecs, for training copies at 16 kHz."""

import io

import numpy as np
import soxr
from numpy.random import Generator

from sublid.arrays import Floats
from sublid.features.effects import telephone_copy

SAMPLE_RATE = 16000
_GSM_SHARE = 0.15


def level(samples: Floats) -> float:
    return float(np.sqrt(np.mean(samples**2))) + 1e-9


def _equalised(samples: Floats, hertz: Floats, decibels: Floats) -> Floats:
    size = -(-len(samples) // 8192) * 8192 + 8192
    gain = 10 ** (np.interp(np.fft.rfftfreq(size, 1 / SAMPLE_RATE), hertz, decibels) / 20)
    return np.fft.irfft(np.fft.rfft(samples, size) * gain, size)[: len(samples)]


def finished(samples: Floats) -> Floats:
    return (0.5 * samples / (np.abs(samples).max() + 1e-9)).astype(np.float32)


def random_channel(samples: Floats, rng: Generator) -> Floats:
    """Some of: a diffuse echo, an equaliser, band limits, steady noise, clipping and a telephone line.

    One state of `rng` gives one channel, whatever the samples.
    """
    from scipy.signal import fftconvolve

    knots = np.geomspace(60, 8000, 12)
    if rng.random() < 0.5:
        times = np.arange(int(rng.uniform(0.15, 0.9) * SAMPLE_RATE))
        tail = rng.normal(size=len(times)) * 1000.0 ** (-times / len(times))
        tail *= 10 ** (rng.uniform(-10, 5) / 20) / np.linalg.norm(tail)
        samples = samples + fftconvolve(samples, tail)[: len(samples)]
    if rng.random() < 0.8:
        samples = _equalised(samples, knots, rng.normal(0, 6, len(knots)))
    if rng.random() < 0.4:
        low, high = rng.uniform(50, 500), rng.uniform(2800, 7500)
        samples = _equalised(samples, np.array([low / 2, low, high, 1.1 * high]), np.array([-40, 0, 0, -60]))
    if rng.random() < 0.6:
        white = np.random.default_rng(len(samples)).normal(size=len(samples))
        noise = _equalised(white, knots, rng.normal(-2, 4, len(knots)).cumsum())
        samples = samples + noise * level(samples) / level(noise) * 10 ** (-rng.uniform(8, 35) / 20)
    if rng.random() < 0.15:
        limit = rng.uniform(1.5, 4) * level(samples)
        samples = samples.clip(-limit, limit)
    samples = finished(samples)
    return telephone_copy(samples, SAMPLE_RATE) if rng.random() < 0.2 else samples


def degraded_copy(samples: Floats, seed: int) -> Floats:
    """Through a random channel, and sometimes through the codec of mobile telephones too."""
    import soundfile

    rng = np.random.default_rng(seed)
    samples = random_channel(samples, rng)
    if rng.random() >= _GSM_SHARE:
        return samples
    soundfile.write(
        file := io.BytesIO(), soxr.resample(samples, SAMPLE_RATE, 8000), 8000, "GSM610", format="WAV"
    )
    file.seek(0)
    return soxr.resample(soundfile.read(file, len(samples), dtype="float32")[0], 8000, SAMPLE_RATE)[
        : len(samples)
    ]
