"""Simulated recording channels at 16 kHz: random ones to fit on, and two fixed ones to test with."""

import numpy as np
from numpy.random import Generator
from scipy.signal import butter, fftconvolve, iirpeak, lfilter

from sublid.arrays import Floats
from sublid.encoder.mel import SAMPLE_RATE
from sublid.features.effects import telephone_copy


def _level(samples: Floats) -> float:
    return float(np.sqrt(np.mean(samples**2))) + 1e-9


def _equalised(samples: Floats, hertz: Floats, decibels: Floats) -> Floats:
    size = -(-len(samples) // 8192) * 8192 + 8192
    gain = 10 ** (np.interp(np.fft.rfftfreq(size, 1 / SAMPLE_RATE), hertz, decibels) / 20)
    return np.fft.irfft(np.fft.rfft(samples, size) * gain, size)[: len(samples)]


def _finished(samples: Floats) -> Floats:
    return (0.5 * samples / (np.abs(samples).max() + 1e-9)).astype(np.float32)


def random_channel(samples: Floats, rng: Generator) -> Floats:
    """Some of: a diffuse echo, an equaliser, band limits, steady noise, clipping and a telephone line.

    One state of `rng` gives one channel, whatever the samples.
    """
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
        samples = samples + noise * _level(samples) / _level(noise) * 10 ** (-rng.uniform(8, 35) / 20)
    if rng.random() < 0.15:
        limit = rng.uniform(1.5, 4) * _level(samples)
        samples = samples.clip(-limit, limit)
    samples = _finished(samples)
    return telephone_copy(samples, SAMPLE_RATE) if rng.random() < 0.2 else samples


def telephone(samples: Floats) -> Floats:
    """300 to 3400 Hz in 8-bit mu-law."""
    return telephone_copy(_finished(samples), SAMPLE_RATE)


def microphone(samples: Floats) -> Floats:
    """One cheap microphone in one hard room, made of nothing that `random_channel` has.

    The room has discrete reflections and a flutter echo. The microphone has three resonances and saturates.
    Mains hum and a fan's throbbing hiss lie 18 dB under the speech.
    """
    room, response = np.random.default_rng(0), np.zeros(SAMPLE_RATE // 2)
    delays = room.integers(40, 4000, 60)
    response[delays] = 0.4 * room.choice([-1, 1], len(delays)) * np.exp(-delays / 1100)
    response[::370] += 0.45 ** np.arange(len(response[::370]))
    heard = lfilter(*butter(2, (180, 6000), "bandpass", fs=SAMPLE_RATE), fftconvolve(samples, response))
    heard = heard[: len(samples)]
    for hertz, quality, gain in ((650, 4, 1.5), (1900, 6, -0.8), (3300, 3, 3)):
        heard = heard + gain * lfilter(*iirpeak(hertz, quality, SAMPLE_RATE), heard)
    rng = np.random.default_rng(len(samples))
    phase = 2 * np.pi * (np.arange(len(heard)) / SAMPLE_RATE + rng.random())
    hum = np.sum([np.sin(50 * harmonic * phase) / harmonic for harmonic in range(1, 14, 2)], axis=0)
    fan = lfilter([0.5], [1, -0.8], rng.normal(size=len(heard))) * (1 + 0.3 * np.sin(11 * phase))
    heard = heard / _level(heard) + (hum + fan) / _level(hum + fan) * 10 ** (-18 / 20)
    return _finished(np.tanh(heard / 4))
