"""Two fixed, simulated recording channels at 16 kHz to test with."""

import numpy as np
from scipy.signal import butter, fftconvolve, iirpeak, lfilter

from sublid.arrays import Floats
from sublid.encoder.mel import SAMPLE_RATE
from sublid.features.degrading import finished, level
from sublid.features.effects import telephone_copy


def telephone(samples: Floats) -> Floats:
    """300 to 3400 Hz in 8-bit mu-law."""
    return telephone_copy(finished(samples), SAMPLE_RATE)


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
    heard = heard / level(heard) + (hum + fan) / level(hum + fan) * 10 ** (-18 / 20)
    return finished(np.tanh(heard / 4))
