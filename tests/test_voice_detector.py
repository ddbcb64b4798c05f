"""The recorder's voice detection, on hand-worked signals and on real speech."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recorded_corpus import RATE, clips_by_voice, load_clip, pause, with_noise

from sublid.recording.detector import VoiceDetector
from sublid.recording.display import quality_warnings
from sublid.recording.inputs import in_blocks

NOISE = 0.004


def block(rms, seconds=1.0, seed=0):
    samples = np.random.default_rng(seed).uniform(-1, 1, round(seconds * RATE))
    return (samples * rms / samples.std()).astype(np.float32)


def blocks(pattern):
    """One distinct second for each letter: . noise, S speech, 0 digital silence."""
    return [block({".": NOISE, "S": 0.1, "0": 0}[letter], seed=seed) for seed, letter in enumerate(pattern)]


def detect(pieces, seconds=60, follows_prompts=True):
    """The take, and how many seconds of input it used."""
    detector = VoiceDetector(seconds, follows_prompts)
    used = 0
    for piece in in_blocks(pieces):
        detector.feed(piece)
        used += 1
        if detector.finished:
            break
    return detector.take(), used


@pytest.mark.parametrize(
    ("pattern", "kept", "used"),
    [
        ("...SS....S.S......S", [2, 3, 4, 8, 9, 10, 11, 16], 17),
        (".......S.....", [6, 7, 12], 13),
        ("..S.....S", [2, 7], 8),
        ("0..S......", [2, 3, 8], 9),
        ("00.S......", [2, 3, 8], 9),
        ("000S000000", [2, 3, 8], 9),
        ("0000.S......", [4, 5, 10], 11),
    ],
)
def test_hand_worked_takes(pattern, kept, used):
    signal = blocks(pattern)
    take, seconds = detect(signal)
    assert seconds == used
    assert np.array_equal(take.samples, np.concatenate([signal[index] for index in kept]))


@given(st.text(".S", min_size=1, max_size=30))
def test_keeps_speech_and_the_last_second_of_each_silence(answer):
    signal = blocks("..." + answer)
    heard = "..." + answer[: (answer + ".....").index(".....") + 5]
    kept = [signal[index] for index in range(len(heard)) if heard[index : index + 2] != ".."]
    assert np.array_equal(detect(signal)[0].samples, np.concatenate(kept))


@pytest.mark.parametrize("offset", [0, 0.05])
@pytest.mark.parametrize(("ratio", "is_speech"), [(1.24, False), (1.26, True)])
def test_speech_is_above_one_and_a_quarter_times_the_noise(ratio, is_speech, offset):
    signal = [piece + offset for piece in (*blocks("..."), block(ratio * NOISE))]
    assert detect(signal)[0].has_speech == is_speech


@pytest.mark.parametrize("pattern", ["." * 12, "0" * 12])
def test_silence_alone_stops_after_eight_seconds(pattern):
    take, used = detect(blocks(pattern))
    assert (take.has_speech, used) == (False, 8)


@pytest.mark.parametrize("start", [pause(1.3), pause(1.9), pause(2.6), block(0.3, 0.1)])
def test_neither_a_late_device_nor_a_click_moves_the_noise_level(start):
    take, used = detect([start, block(NOISE, 4 - len(start) / RATE), block(2 * NOISE), *blocks("." * 9)])
    assert (len(take.samples), used, take.opening_was_quiet) == (3 * RATE, 10, True)


def test_speech_in_the_opening_pause_is_kept_and_reported():
    signal = blocks(".SSS......")
    take, _ = detect(signal)
    assert np.array_equal(take.samples[: 4 * RATE], np.concatenate(signal[:4]))
    assert "opening pause" in quality_warnings(take)[0]


def test_the_faint_end_of_a_word_is_not_cut_with_the_silence():
    ending = block(2 * NOISE, 0.1)
    take, _ = detect([*blocks("...S"), ending, block(NOISE, 8)])
    assert len(take.samples) == 3.1 * RATE
    assert np.array_equal(take.samples[2 * RATE : -RATE], ending)


def test_time_limit():
    take, used = detect(blocks("...SSSSSS........"), seconds=4)
    assert (len(take.samples), used, take.reached_limit) == (5 * RATE, 7, True)
    take, used = detect(blocks("." * 10 + "SSSSSS........"), seconds=4, follows_prompts=False)
    assert (len(take.samples), used, take.reached_limit) == (5 * RATE, 21, True)


def test_snr_and_clipping():
    take, _ = detect([*blocks("..."), block(NOISE * 1001**0.5)])
    assert (take.snr_db, take.clipped_samples, quality_warnings(take)) == (30, 0, [])
    loud = block(0.1)
    loud[:7] = -1
    take, _ = detect([*blocks("000"), loud])
    assert (take.snr_db, take.clipped_samples, take.peak_db) == (None, 7, 0)
    assert "clipped" in quality_warnings(take)[0]


@pytest.mark.real
@pytest.mark.parametrize("noise", [0.001, 0.01])
@pytest.mark.parametrize("language", ["en", "eu", "hi", "ta", "zh-CN"])
def test_real_speech_comes_out_whole_with_its_long_silences_cut(shared, language, noise):
    paths = sum(clips_by_voice(shared / "corpora" / "commonvoice" / language), [])[:16]
    for seed, (first, second) in enumerate(zip(paths[::2], paths[1::2])):
        clips = [spoken_part(load_clip(path)) for path in (first, second)]
        pieces = [pause(3.2 + 0.4 * seed), clips[0], pause(3.7), clips[1], pause(20)]
        clean, played = np.concatenate(pieces), with_noise(pieces, seed, noise)
        take, used = detect([played])
        frames = played[: len(played) // 800 * 800].reshape(-1, 800)
        kept = {frame.tobytes() for frame in take.samples.reshape(-1, 800)}
        is_kept = np.array([frame.tobytes() in kept for frame in frames])
        is_speech = clean[: frames.size].reshape(-1, 800).std(axis=1) > 0.02
        assert is_kept[is_speech].all()
        assert used <= len(played) / RATE - 14
        silences = np.diff(
            np.flatnonzero([True, *clean[: frames.size].reshape(-1, 800).any(axis=1)[is_kept], True])
        )
        assert silences.max() <= 3 * 20 + 1


def spoken_part(clip):
    """The clip without the quiet that its speaker left at both ends."""
    loud = np.flatnonzero(np.abs(clip) > 0.05)
    return clip[max(0, loud[0] - 1600) : loud[-1] + 1600]
