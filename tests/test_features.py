"""MFCCs and the observations made from them."""

import numpy as np
import pytest
import scipy.fft

from sublid.features.mfcc import Mfcc
from sublid.features.observations import deltas, observe, select_and_normalise


def slow_mfcc(mfcc, samples):
    size = 2 ** int(np.ceil(np.log2(mfcc.length)))
    low, high, mels = (
        np.log(1 + hz / 700)
        for hz in (mfcc.low, mfcc.high, np.arange(size // 2 + 1) * mfcc.sample_rate / size)
    )
    edges = np.linspace(low, high, mfcc.num_mel_bins + 2)
    filters = np.array([np.interp(mels, edges[i : i + 3], [0, 1, 0]) for i in range(mfcc.num_mel_bins)])
    cosine = np.cos(2 * np.pi * np.arange(mfcc.length) / (mfcc.length - 1))
    window = 0.54 - 0.46 * cosine if mfcc.window == "hamming" else (0.5 - 0.5 * cosine) ** 0.85
    for start in range(0, len(samples) - mfcc.length + 1, mfcc.shift):
        frame = 32768 * samples[start : start + mfcc.length].astype(float)
        frame -= frame.mean()
        emphasised = frame - mfcc.preemphasis * np.append(frame[0], frame[:-1])
        power = np.abs(np.fft.rfft(emphasised * window, size)) ** 2
        cepstra = scipy.fft.dct(np.log(filters @ power), norm="ortho")[1 : mfcc.num_cepstra + 1]
        lifter = 1 + mfcc.lifter / 2 * np.sin(np.pi * np.arange(1, len(cepstra) + 1) / mfcc.lifter)
        yield [np.log(frame @ frame), *(cepstra * lifter)]


WIDE = Mfcc(16000, 400, 160, "povey", 0.97, 23, 12, 22, 20, 8000)
OTHERS = [
    Mfcc(8000, 160, 160, "hamming", 0.95, 20, 12, 22, 300, 3400),
    Mfcc(8000, 40, 80, "hamming", 0.0, 8, 6, 10, 20, 4000),
    Mfcc(44100, 1103, 441, "povey", 0.97, 40, 19, 22, 20, 22050),
]


@pytest.mark.parametrize("mfcc", [WIDE, *OTHERS])
def test_mfccs_follow_their_definition(mfcc):
    samples = np.random.default_rng(0).normal(0.02, 0.1, 140 * mfcc.shift + 7).astype(np.float32)
    np.testing.assert_allclose(mfcc.compute(samples), list(slow_mfcc(mfcc, samples)), atol=2e-3)


@pytest.mark.parametrize(("num_samples", "num_frames"), [(0, 0), (399, 0), (400, 1), (559, 1), (560, 2)])
def test_silence_gives_whole_finite_frames(num_samples, num_frames):
    frames = WIDE.compute(np.zeros(num_samples, np.float32))
    assert frames.shape == (num_frames, 13) and np.isfinite(frames).all()


def test_deltas_of_a_ramp():
    ramp = np.arange(6, dtype=np.float32)[:, None]
    assert deltas(ramp, 2).ravel() == pytest.approx([0.5, 0.8, 1, 1, 0.8, 0.5])


def test_each_kind_of_observation_has_its_parts():
    frames = (np.arange(40)[:, None] ** 2 * np.arange(1, 14)).astype(np.float32)
    scale = np.arange(1, 14)
    static, slope, curve = 400 * scale, 40 * scale, 2 * scale
    expected = {
        "static": [static],
        "deltas": [[*static, *slope]],
        "accelerations": [[*static, *slope, *curve]],
        "four-streams": [static[1:], slope[1:], curve[1:], [400, 40]],
        "shifted-deltas": [[*static, *np.outer(2 * np.arange(11, 30, 3), scale[:7]).ravel()]],
    }
    for kind, streams in expected.items():
        observations, widths = observe(frames, kind)
        assert widths == [len(stream) for stream in streams]
        np.testing.assert_allclose(observations[20], np.concatenate(streams), rtol=1e-4)


@pytest.mark.parametrize(
    ("mean", "variance", "expected"),
    [(False, False, [[1, 7], [5, 7]]), (True, False, [[-2, 0], [2, 0]]), (True, True, [[-1, 0], [1, 0]])],
)
def test_normalisation_sees_only_the_kept_frames(mean, variance, expected):
    frames = np.array([[1, 7], [99, 99], [5, 7]], np.float32)
    np.testing.assert_allclose(
        select_and_normalise(frames, np.array([True, False, True]), mean, variance), expected
    )
