"""Speech detection. A network says where there is speech, and the signal says where its pauses are."""

import numpy as np

from sublid.arrays import Bools, Floats
from sublid.features.activity import find_activity, find_steady
from sublid.features.runs import fill_gaps, moving_max, moving_mean, runs_of
from sublid.features.spectra import FRAME_RATE, power_spectra
from sublid.features.voice import STEP, network_inputs, voice_network

__all__ = ["FRAME_RATE", "detect_sound", "detect_speech"]

_SURE = 2.0  # log-odds that a stretch of speech must reach
_LEAST_SURE = 5  # of the network's frames
_GAP_REACH, _MARGIN = 20, 20  # in frames of 10 ms
_LEAST_ACTIVE = 0.6  # of speech; with less, noise is hiding it
_MOST_STEADY = 0.3  # of speech; with more, it is a buzzer


def detect_speech(samples: Floats, sample_rate: int) -> Bools:
    """Flags speech every 10 ms: mono samples [S] at any rate give [100 * S // sample_rate].

    Flag t covers t/100 to (t + 1)/100 seconds. The samples' level makes no difference.
    """
    power = power_spectra(samples, sample_rate)
    speech = np.zeros(len(power), bool)
    if not power.any() or not (voiced := _voiced(power)).any():
        return speech
    active, stretches = find_activity(power), fill_gaps(voiced, _GAP_REACH)
    for first, end in runs_of(stretches):
        own = voiced[first:end]
        if (
            active[first:end][own].mean() < _LEAST_ACTIVE
            and find_steady(power[first:end])[own].mean() < _MOST_STEADY
        ):
            speech[first:end] = own
    # A word's faint edge ends within the margin, and music next to it goes on.
    goes_on = moving_max(active & ~moving_max(stretches, _MARGIN), _MARGIN)
    return speech | (active & (stretches | ~goes_on))


def _voiced(power: Floats) -> Bools:
    """The stretches in which the network finds speech likely throughout, and is sure of some."""
    log_odds = moving_mean(voice_network().log_odds(network_inputs(power)), 1)
    likely = fill_gaps(log_odds > 0, _GAP_REACH // STEP)
    for first, end in runs_of(likely):
        likely[first:end] = np.sum(log_odds[first:end] > _SURE) >= _LEAST_SURE
    return np.repeat(likely & (log_odds > 0), STEP)[: len(power)]


def detect_sound(samples: Floats, sample_rate: int) -> Bools:
    """As `detect_speech`, for anything but silence, steady noise and tones."""
    power = power_spectra(samples, sample_rate)
    return find_activity(power) if power.any() else np.zeros(len(power), bool)
