"""Speech detection: what it must refuse, what it must keep, and what must not move it."""

from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from mock_corpora import tune
from runs import speaker_of
from scipy.signal import butter, lfilter, sosfilt

from sublid.features.speech import detect_sound, detect_speech

TONES = {  # frequencies in Hz; seconds on, off, on, ...
    "steady": ([1000], [1, 0]),
    "dial": ([350, 440], [1, 0]),
    "hum": ([50, 100, 150, 200, 250, 300, 350], [1, 0]),
    "us ringing": ([440, 480], [2, 4]),
    "uk ringing": ([400, 450], [0.4, 0.2, 0.4, 2]),
    "european ringing": ([425], [1, 4]),
    "indian ringing": ([375, 400, 425], [0.4, 0.2, 0.4, 2]),
    "busy": ([480, 620], [0.5, 0.5]),
    "congestion": ([425], [0.2, 0.2]),
    "buzzer": ([200, 400, 600, 800, 1000], [0.4, 0.4]),
}


def tone(name, rate, seconds=12):
    frequencies, cadence = TONES[name]
    time = np.arange(seconds * rate) / rate
    on = np.searchsorted(np.cumsum(cadence), time % sum(cadence), side="right") % 2 == 0
    return 0.9 * on * np.mean([np.sin(2 * np.pi * f * time) for f in frequencies], axis=0)


def noise(slope, length, seed=0):
    """Unit-variance noise whose power falls as frequency ** -slope."""
    spectrum = np.fft.rfft(np.random.default_rng(seed).normal(size=length))
    samples = np.fft.irfft(spectrum / np.arange(1, len(spectrum) + 1) ** (slope / 2), length)
    return samples / samples.std()


def mu_law(samples):
    code = np.round(127 * np.sign(samples) * np.log1p(255 * np.abs(samples)) / np.log(256)) / 127
    return np.sign(code) * (256 ** np.abs(code) - 1) / 255


def syllables(rate, count=6):
    """Synthetic vowels of 0.25 s with gliding pitch, 0.1 s apart."""
    parts = []
    for index in range(count):
        pitch = np.linspace(110 + 15 * index, 150 + 10 * index, rate // 4)
        vowel = np.diff(np.floor(np.cumsum(pitch) / rate), prepend=0)
        for formant in (450 + 50 * index, 1900 - 120 * index, 2600):
            radius = np.exp(-np.pi * 120 / rate)
            vowel = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * formant / rate), radius**2], vowel)
        parts += [0.5 * vowel / np.abs(vowel).max(), np.zeros(rate // 10)]
    return np.concatenate(parts[:-1])


def detect(samples, rate):
    return detect_speech(samples.astype(np.float32), rate)


def is_heard(samples, rate):
    """By either detector."""
    return detect(samples, rate).any() or detect_sound(samples.astype(np.float32), rate).any()


@pytest.fixture(scope="module")
def clips(shared):
    paths = sorted(shared.glob("corpora/commonvoice/*/clips/*.mp3"))[::12]
    return [soxr.resample(*soundfile.read(path, dtype="float32"), 16000) for path in paths]


@given(st.integers(0, 5000), st.integers(80, 480).map(lambda n: 100 * n), st.sampled_from([0, 1e-30, 0.2]))
def test_one_flag_every_10_ms_for_any_length(length, rate, level):
    flags = detect(level * np.random.default_rng(length).normal(size=length), rate)
    assert flags.dtype == bool and flags.shape == (length * 100 // rate,)
    assert not flags.any()


@pytest.mark.parametrize("rate", [8100, 11000, 12000, 15900, 22000, 22050, 24000, 32000, 44100, 47900, 48000])
def test_speech_is_flagged_at_its_own_time_at_any_rate(rate):
    spoken = speaker_of()("es", 0, 0, 16000)
    voice = spoken.samples[: round(16000 * spoken.phones[-1][1])]
    samples = np.concatenate([np.zeros(163200), voice, np.zeros(80000)])
    samples += 1e-3 * noise(0, len(samples))
    found = np.flatnonzero(detect(soxr.resample(samples, 16000, rate), rate)) / 100
    assert found[[0, -1]] == pytest.approx([10.2, 10.2 + len(voice) / 16000], abs=0.1)


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("slope", [0, 1, 2])
def test_noise_is_not_speech_even_in_bursts(rate, slope):
    samples = 0.1 * noise(slope, 60 * rate)
    assert not is_heard(samples, rate)
    assert not is_heard(samples * (np.arange(len(samples)) % rate < 0.4 * rate), rate)


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("name", TONES)
def test_tones_are_not_speech(name, rate):
    samples = tone(name, rate)
    assert not is_heard(samples, rate)
    for level in (0, 0.001, 0.01, 0.02 if name == "buzzer" else 0.05):
        assert not is_heard(mu_law(0.7 * samples + level * noise(0, len(samples))), rate), level


@pytest.mark.parametrize("on, off", [(0.04, 0.04), (0.05, 0.05), (0.07, 0.03), (0.1, 0.1), (0.2, 0.07)])
@pytest.mark.parametrize("level", [0, 0.003, 0.03])
def test_dialled_digits_are_not_speech(on, off, level):
    time = np.arange(int(on * 8000) + 3) / 8000
    keys = [(low, high) for high in (1209, 1336, 1477) for low in (697, 770, 852, 941)] * 3
    digits = [np.pad(np.sin(2 * np.pi * np.outer(key, time)).sum(0), (0, int(off * 8000))) for key in keys]
    samples = 0.3 * np.concatenate(digits)
    assert not is_heard(mu_law(samples + level * noise(0, len(samples))), 8000)


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("gain", [1e-4, 1, 20])
def test_synthetic_syllables_are_found_where_they_are_at_any_level(rate, gain):
    samples = np.pad(syllables(rate), rate)  # speech from 1 s to 3 s
    flags = detect_sound(np.clip(gain * (samples + 0.002 * noise(1, len(samples))), -1, 1).astype("f"), rate)
    assert flags[100:300].all()
    assert not flags[:90].any() and not flags[310:].any()


@pytest.mark.real
def test_real_speech_is_kept_whole_cut_and_by_telephone(clips):
    band = butter(4, [300, 3400], "bandpass", fs=8000, output="sos")
    cuts = []
    for samples in clips:
        flags = detect(samples, 16000)
        assert flags.sum() > 50
        start = max(int(np.median(np.flatnonzero(flags))) - 50, 0)
        cut = detect(samples[160 * start : 160 * (start + 100)], 16000)
        cuts.append(cut.sum() >= 0.4 * flags[start : start + 100].sum())
        telephone = mu_law(sosfilt(band, soxr.resample(samples, 16000, 8000)))
        assert detect(telephone, 8000).sum() > 0.4 * flags.sum()
    assert np.mean(cuts) > 0.97


@pytest.mark.real
@pytest.mark.parametrize("name", ["us ringing", "uk ringing", "european ringing"])
def test_ringing_before_speech_changes_nothing(clips, name):
    ringing, agreement = tone(name, 16000, 40), []
    for samples in clips[::8]:
        flags = detect(np.concatenate([ringing, samples]), 16000)
        assert not flags[:3990].any()
        agreement.append(np.mean(flags[4020:] == detect(samples, 16000)[20:]))
        sounds = (detect_sound(x.astype("f"), 16000) for x in (np.concatenate([ringing, samples]), samples))
        assert np.array_equal(next(sounds)[4020:], next(sounds)[20:])
    assert np.median(agreement) == 1 and np.mean(agreement) > 0.95


@pytest.mark.parametrize("rate", [8000, 16000])
def test_music_is_sound_and_not_speech(rate):
    for seed in range(3):
        assert not detect(tune(20, rate, seed), rate).any()
        assert detect_sound(tune(20, rate, seed), rate).mean() > 0.3


@pytest.mark.real
@pytest.mark.parametrize("slope", [0, 1])
def test_speech_is_heard_in_noise_as_loud_as_itself(clips, slope):
    heard = [detect(x + x.std() * noise(slope, len(x)), 16000).sum() >= 50 for x in clips]
    assert np.mean(heard) >= 0.97


@pytest.mark.peers
def test_real_hold_music_is_not_speech():
    paths = sorted(Path("/usr/share/asterisk/moh").glob("*.wav"))
    assert len(paths) == 5
    assert np.mean([detect(soundfile.read(path, 480000)[0], 8000).mean() for path in paths]) < 0.01


@pytest.mark.peers
@pytest.mark.parametrize("length", [4, 40, 404])
def test_the_network_computes_what_torch_fitted(length):
    import torch

    from benchmarks.fit_voice import Network

    torch.manual_seed(0)
    network, inputs = Network().half().float(), torch.randn(1, length, 122)
    assert network.arrays().log_odds(inputs[0].numpy()) == pytest.approx(
        network(inputs)[0].detach().numpy(), abs=1e-4
    )
