"""A small convolutional network that tells speech from music, noise and other sounds.

benchmarks/fit_voice.py fits it. It hears 125 to 3625 Hz, at no absolute level, and about 2.5 s either way.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from sublid.arrays import Floats
from sublid.features.runs import moving_max, moving_mean
from sublid.features.spectra import BINS
from sublid.io.store import load_arrays

STEP = 4  # spectra of 10 ms in one of the network's frames
DILATIONS = (1, 2, 4, 8, 16, 4, 1)
WEIGHTS = Path(__file__).with_name("voice.npz")
_LEVEL_REACH = 100
_BANDS, _REACHES = (slice(0, 40), slice(40, None)), (1, 2, 4, 8)  # in bins, and in frames of 20 ms
NUM_INPUTS = len(BINS) + len(_BANDS) * (1 + len(_REACHES))
_FLOOR = 1e-7  # of a bin's power, beside that of the loudest nearby spectrum


@dataclass(frozen=True)
class VoiceNetwork:
    """Each matrix has its bias as a last row. With C channels and B inputs, their shapes without that are
    `spectral` [2 B, C], `paired` [2 C, C], `layers` [len(DILATIONS), 3 C, C] and `output` [C, 1].
    """

    spectral: Floats
    paired: Floats
    layers: Floats
    output: Floats

    def log_odds(self, inputs: Floats) -> Floats:
        """Of speech in each frame [T / STEP], from `network_inputs` [T, B]."""
        state = np.maximum(_affine(inputs.reshape(len(inputs) // 2, -1), self.spectral), 0)
        state = _affine(state.reshape(len(state) // 2, -1), self.paired)
        for reach, matrix in zip(DILATIONS, self.layers):
            taps = np.zeros((len(state), 3, state.shape[1]), np.float32)
            heard = np.maximum(state, 0, out=taps[:, 1])
            taps[reach:, 0], taps[:-reach, 2] = heard[:-reach], heard[reach:]
            state += _affine(taps.reshape(len(state), -1), matrix)
        return _affine(np.maximum(state, 0), self.output)[:, 0]


def _affine(rows: Floats, matrix: Floats) -> Floats:
    return rows @ matrix[:-1] + matrix[-1]


def network_inputs(power: Floats) -> Floats:
    """[T, NUM_INPUTS] from spectra [T, bins], padded with silence to a multiple of STEP.

    A row is the log spectrum beside the loudest within a second, and then `_steadiness`.
    """
    level = moving_max(np.einsum("tb->t", power), _LEVEL_REACH) + np.float32(1e-20)
    relative = np.zeros((-(-len(power) // STEP) * STEP, len(BINS)), np.float32)
    np.divide(power, level[:, None], out=relative[: len(power)])
    relative += _FLOOR
    return np.hstack([0.25 * np.log(relative) + 2.5, _steadiness(np.sqrt(relative[::2])).repeat(2, axis=0)])


def _steadiness(magnitudes: Floats) -> Floats:
    """In each of two bands: how much of a spectrum [T, bins] is fine structure, and how alike that is before
    and after the frame. The harmonics of a note stay where they are, and those of a voice glide.
    """
    fine, columns = magnitudes @ _ripple(), np.zeros((2, 1 + len(_REACHES), len(magnitudes)), np.float32)
    for band, own in zip(_BANDS, columns):
        part = fine[:, band]
        norms = np.sqrt(np.einsum("tb,tb->t", part, part)) + np.float32(1e-12)
        own[0] = norms / np.sqrt(np.einsum("tb,tb->t", magnitudes[:, band], magnitudes[:, band]))
        for reach, row in zip(_REACHES, own[1:]):
            products = np.einsum("tb,tb->t", part[2 * reach :], part[: -2 * reach])
            row[reach:-reach] = products / (norms[2 * reach :] * norms[: -2 * reach])
    return 3 * columns.reshape(-1, len(magnitudes)).T


@cache
def _ripple() -> Floats:
    """Takes the envelope off a spectrum."""
    identity = np.eye(len(BINS), dtype=np.float32)
    return (identity - moving_mean(identity, 3)).T


@cache
def voice_network() -> VoiceNetwork:
    stored = load_arrays(WEIGHTS, VoiceNetwork)
    return VoiceNetwork(**{name: matrix.astype(np.float32) for name, matrix in vars(stored).items()})
