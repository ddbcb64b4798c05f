"""Whisper's log-mel spectrogram."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sublid.arrays import Floats, Ints

SAMPLE_RATE = 16000
SHIFT = 160
_WINDOW = np.hanning(401)[:-1].astype(np.float32)
_DYNAMIC_RANGE = 1e-8
_MEAN_POWER = 0.1  # of a mel band; speech at about -22 dB of full scale


def mel_power(samples: Floats, frames: Ints, num_mels: int) -> Floats:
    """Mel-band power [len(frames), num_mels] of 25 ms of 16 kHz samples around each sample 160 * frame."""
    from scipy.fft import rfft

    first, last = frames.min(), frames.max()
    start, stop = first * SHIFT - len(_WINDOW) // 2, last * SHIFT + len(_WINDOW) // 2
    stretch = samples[max(start, 0) : stop].astype(np.float32, copy=False)
    padded = np.pad(stretch, (max(-start, 0), max(stop - len(samples), 0)), mode="reflect")
    windows = sliding_window_view(padded, len(_WINDOW))[::SHIFT][frames - first]
    return np.square(np.abs(rfft(windows * _WINDOW))) @ _filters(num_mels)


def log_mel(power: Floats) -> Floats:
    """Whisper's input from mel-band power [F, mels]: a range of 80 dB, scaled to about [-1, 1]."""
    floor = max(float(power.max()) * _DYNAMIC_RANGE, 1e-10)
    return (np.log10(np.maximum(power, floor)) + 4) / 4


def levelled_log_mel(samples: Floats, frames: Ints, num_mels: int) -> Floats:
    """The network's input [2 T, mels] for these frames [T] of 20 ms, at a standard level."""
    power = mel_power(samples, (2 * frames[:, None] + np.arange(2)).ravel(), num_mels)
    power *= _MEAN_POWER / max(float(power.mean()), 1e-30)
    return log_mel(power)


def cepstra(samples: Floats, frames: Ints) -> Floats:
    """[len(frames), 16], which tell voices apart. They do not depend on the samples' level."""
    from scipy.fft import dct

    power = mel_power(samples, frames, 24)
    return dct(np.log(power / max(float(power.mean()), 1e-30) + _DYNAMIC_RANGE), norm="ortho")[:, :16]


def with_silence(mel: Floats, length: int) -> Floats:
    """Whisper's input [F, mels] as if digital silence followed it, up to `length` frames."""
    silence = mel.max() + np.log10(_DYNAMIC_RANGE) / 4
    return np.pad(mel, ((0, length - len(mel)), (0, 0)), constant_values=silence)


@cache
def _filters(num_mels: int) -> Floats:
    """Triangles [bins, num_mels] of equal area on Slaney's scale: linear to 1 kHz, logarithmic above."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / log_step, num_mels + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * log_step))
    hertz = np.fft.rfftfreq(len(_WINDOW), 1 / SAMPLE_RATE)
    corners = sliding_window_view(edges, 3)
    triangles = [np.interp(hertz, corner, [0, 2 / (corner[2] - corner[0]), 0]) for corner in corners]
    return np.array(triangles, dtype=np.float32).T
