"""Synthetic syllables in no language, to find out how a network treats speech without having any."""

import numpy as np

from sublid.arrays import Floats
from sublid.encoder.mel import SAMPLE_RATE

_VOWELS = np.array(
    [[730, 1250, 2500], [480, 1900, 2550], [290, 2250, 2950], [500, 900, 2450], [320, 800, 2300]]
)
_BANDWIDTHS = np.array([80, 110, 160, 250])
_HARMONICS = np.arange(1, 41)


def babble(seconds: float, seed: int) -> Floats:
    """16 kHz samples of consonants and vowels in turn. The seed picks the voice and the syllables."""
    rng = np.random.default_rng(seed)
    pitch, length = rng.uniform(100, 200), round(seconds * SAMPLE_RATE)
    sounds: list[Floats] = []
    while sum(map(len, sounds)) < length:
        sounds += [_consonant(rng), _vowel(rng, pitch * rng.uniform(0.85, 1.2))]
    return (np.concatenate(sounds)[:length] + rng.normal(0, 2e-3, length)).astype(np.float32)


def _consonant(rng: np.random.Generator) -> Floats:
    """A band of noise, from all but silent to a loud hiss."""
    length = int(rng.uniform(0.03, 0.11) * SAMPLE_RATE)
    band = np.exp(-np.square((np.fft.rfftfreq(length, 1 / SAMPLE_RATE) - rng.uniform(2000, 6500)) / 1500))
    noise = np.fft.irfft(np.fft.rfft(rng.normal(size=length)) * band, length)
    return noise * np.hanning(length) * 10 ** rng.uniform(-2, -0.3)


def _vowel(rng: np.random.Generator, pitch: float) -> Floats:
    """Harmonics under four resonances, which glide from a consonant's place to a vowel."""
    time = np.linspace(0, 1, int(rng.uniform(0.07, 0.2) * SAMPLE_RATE))[:, None]
    start, vowel = [250, rng.uniform(900, 2100), 2500, 3500], np.append(rng.choice(_VOWELS), 3500)
    formants = vowel + (start - vowel) * np.exp(-6 * time)
    hertz = pitch * (1 + rng.uniform(-0.15, 0.1) * time) * _HARMONICS
    ratios = hertz[:, :, None] / formants[:, None]
    gains = 1 / np.hypot(1 - ratios**2, ratios * (_BANDWIDTHS / formants)[:, None]).prod(axis=2)
    phases = 2 * np.pi * np.cumsum(hertz, axis=0) / SAMPLE_RATE
    wave = (gains / _HARMONICS * (hertz < SAMPLE_RATE / 2) * np.sin(phases)).sum(axis=1)
    return wave / wave.std() * np.sin(np.pi * time[:, 0]).clip(0) ** 0.4 * rng.uniform(0.3, 1)
