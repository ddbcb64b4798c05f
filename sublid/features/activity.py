"""Tells voice-like sound from pauses, to 10 ms and from the signal alone: no model, and no absolute level.

A frame is active when it stands above the background and lies near a voice: sound that is richer than a
pair of tones, and harmonic or changing in shape. Every decision looks at most three seconds either way,
so what comes earlier in a recording, however loud, does not change it.
"""

from functools import cache

import numpy as np

from sublid.arrays import Bools, Floats
from sublid.features.runs import fill_gaps, long_runs, moving_max, moving_mean, window_max
from sublid.features.spectra import BINS, FFT_SIZE

_BAND_EDGES = np.array([4, 10, 16, 22, 29, 37, 46, 56, 68, 82, 98, 116])  # in bins: 125 to 3625 Hz
_BAND_WIDTHS = np.diff(_BAND_EDGES)
_BAND_SUMS = np.repeat(np.eye(len(_BAND_WIDTHS), dtype=np.float32), _BAND_WIDTHS, axis=0)
_PITCH_PERIODS = np.arange(18, 116)  # in samples: 70 to 440 Hz
_LOW_CUT = np.minimum(BINS / 12, 1).astype(np.float32)  # or a few bins of rumble would pass for a harmonic
_TINY = 1e-12

# Ratios, none of which depends on the level.
_ACTIVE_RATIO = 4.0  # over the background, averaged over bands; steady noise gives about 2
_CLEAR_RATIO = 6.0
_DYNAMIC_RANGE = 10**-3.5  # sound this far below nearby speech is breath or echo
_TONE_RESIDUE = 10**-2.5  # what coding and window leakage leave beside a tone
_MIN_HARMONICITY = 0.17  # noise gives about 0.1
_MIN_SHAPE_CHANGE = 1.0  # standard deviation over bands of a log ratio; noise gives about 0.4
_STEADY_COSINE = 0.99

# Distances either side of a frame, in frames.
_BACKGROUND_REACH = 40
_LEVEL_REACH = 100
_VOICE_REACH = 50
_GAP_REACH = 10
_MARGIN = 3


def find_activity(power: Floats) -> Bools:
    """Flags [T] from spectra [T, bins]. Gaps of up to 0.2 s inside a sound are kept."""
    num_frames = len(power)
    bands = moving_mean(power @ _BAND_SUMS, 2) + _TINY
    background = _background(bands)
    ratio = _mean_ratio(bands, background)
    energy = bands.sum(axis=1)

    tone = find_steady(power) & (energy > _ACTIVE_RATIO * background.sum(axis=1))
    clear = np.flatnonzero((ratio > _CLEAR_RATIO) & ~tone)
    rich, voiced = np.zeros((2, num_frames), dtype=bool)
    rich[clear] = _richer_than_two_tones(power[clear], background[clear])
    rich = long_runs(rich, 2)  # the click at either end of a tone is rich for three frames
    voiced[rich] = _harmonicity(power[rich]) > _MIN_HARMONICITY
    voiced = long_runs(voiced, 1) | long_runs(~moving_max(~rich, 7) & _articulated(bands), 1)

    level = moving_max(np.where(voiced, energy, 0), _LEVEL_REACH)
    active = (ratio > _ACTIVE_RATIO) & (energy > _DYNAMIC_RANGE * level) & ~tone
    speech = long_runs(active, 2) & moving_max(voiced & active, _VOICE_REACH)
    return moving_max(fill_gaps(speech, _GAP_REACH), _MARGIN)


def _background(bands: Floats) -> Floats:
    """The highest power [T, bands] that each band holds without a dip for 0.8 s around a frame.

    This morphological opening follows noise that starts or stops, and takes in any long tone.
    """
    width = min(2 * _BACKGROUND_REACH + 1, len(bands))
    minima = -window_max(-bands, width)
    edge = np.zeros_like(bands[: width - 1])
    return window_max(np.concatenate([edge, minima, edge]), width)


def _mean_ratio(bands: Floats, background: Floats) -> Floats:
    """Power over the background's, averaged over bands: [n]."""
    return np.einsum("nb->n", bands / background) / len(_BAND_WIDTHS)


def find_steady(power: Floats) -> Bools:
    """Frames [T] in a stretch of 0.2 s or more whose spectrum repeats after 0.1 s, as no voice's does.

    Beats between the tones of telephone networks repeat after that time too.
    """
    lag = 10
    norms = np.sqrt(np.einsum("tk,tk->t", power, power))
    products = np.einsum("tk,tk->t", power[lag:], power[:-lag])
    repeats = np.zeros(len(power), dtype=bool)
    repeats[lag // 2 : lag // 2 + len(products)] = products > _STEADY_COSINE * norms[lag:] * norms[:-lag]
    return moving_max(long_runs(repeats, 6), lag // 2 + 5)


def _richer_than_two_tones(power: Floats, background: Floats) -> Bools:
    """Whether spectra [n, bins] stand above the background [n, bands] without their two highest peaks."""
    rest = power.copy()
    rows = np.arange(len(power))[:, None]
    for _ in range(2):
        lobe = rest.argmax(axis=1)[:, None] + np.arange(-3, 4)
        rest[rows, lobe.clip(0, len(BINS) - 1)] = 0
    bands = rest @ _BAND_SUMS
    above_noise = _mean_ratio(bands, background) > _ACTIVE_RATIO
    return above_noise & (bands.sum(axis=1) > _TONE_RESIDUE * power.sum(axis=1))


def _articulated(bands: Floats) -> Bools:
    """Frames [T] across which the spectrum changes shape, which finds whispers and very low voices."""
    lag = 8
    change = np.log(bands[lag:] / bands[:-lag])
    moving = np.zeros(len(bands), dtype=bool)
    moving[lag // 2 : lag // 2 + len(change)] = change.std(axis=1) > _MIN_SHAPE_CHANGE
    return moving


def _harmonicity(power: Floats) -> Floats:
    """How well the best comb of harmonics fits the fine structure of spectra [n, bins], up to about 1."""
    magnitude = np.sqrt(power) * _LOW_CUT
    return (_combs() @ magnitude.T).max(axis=0) / magnitude.sum(axis=1)


@cache
def _combs() -> Floats:
    """A comb [periods, bins] for each pitch, blind to the spectrum's envelope."""
    identity = np.eye(len(BINS))
    ripple = identity - moving_mean(identity, 4)
    return (np.cos(2 * np.pi * np.outer(_PITCH_PERIODS, BINS) / FFT_SIZE) @ ripple).astype(np.float32)
