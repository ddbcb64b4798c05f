"""Cutting a stream of audio, and labelling its frames."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sublid.config.settings import Settings
from sublid.features.cutting import Cutter, cut_evenly
from sublid.features.effects import telephone_copy
from sublid.features.mfcc_frontend import MfccFrontend
from sublid.training.phone_examples import frame_labels

SIZES = st.lists(st.integers(1, 900), min_size=1, max_size=12)


def blocks_of(sizes):
    samples = np.random.default_rng(0).standard_normal(sum(sizes)).astype(np.float32)
    return samples, np.split(samples, np.cumsum(sizes)[:-1])


@given(SIZES)
def test_pieces_lose_nothing_and_do_not_depend_on_the_blocks(sizes):
    samples, blocks = blocks_of(sizes)
    pieces = list(Cutter(600, 4).cut(blocks))
    assert np.array_equal(np.concatenate(pieces), samples)
    assert list(map(len, pieces)) == list(map(len, Cutter(600, 4).cut([samples])))
    assert max(map(len, pieces)) <= 600


def test_a_cut_falls_in_the_pause():
    samples = np.ones(1000, np.float32)
    samples[480:520] = 0
    assert 480 < len(next(Cutter(600, 4).cut([samples]))) < 520


@given(SIZES, st.integers(1, 500), st.integers(0, 300))
def test_windows_are_all_the_whole_ones(sizes, length, skip):
    samples, blocks = blocks_of(sizes)
    expected = [
        samples[start : start + length].tolist() for start in range(skip, len(samples) - length + 1, length)
    ]
    assert [window.tolist() for window in cut_evenly(blocks, length, skip)] == expected


def test_a_long_recordings_frames_are_those_of_the_uncut_audio():
    frontend = MfccFrontend(
        MfccFrontend.fit(Settings(speech_detection=False), {"telephone": False}, None, None), None
    )
    samples, blocks = blocks_of([500_000, 600_123])
    pieces = list(frontend.pieces(blocks))
    assert [piece.windows[0].start for piece in pieces[1:]] == pytest.approx(
        [piece.windows[0].end for piece in pieces[:2]]
    )
    assert np.concatenate([piece.frames for piece in pieces]) == pytest.approx(
        frontend.analyse(samples)[0], abs=1e-3
    )


@pytest.mark.parametrize(("frequency", "gain"), [(100, 0), (1000, 1), (5000, 0)])
def test_a_telephone_copy_keeps_only_the_telephone_band(frequency, gain):
    tone = (0.3 * np.sin(2 * np.pi * frequency * np.arange(16000) / 16000)).astype(np.float32)
    assert telephone_copy(tone, 16000).std() / tone.std() == pytest.approx(gain, abs=0.03)


def test_frames_take_the_label_under_their_centre():
    labels = np.array([[0.1, 0.3, 4], [0.3, 0.4, 4], [0.6, 0.7, 2]])
    units, lengths = frame_labels(labels, 0.05 + 0.1 * np.arange(8))
    assert (units.tolist(), lengths.tolist()) == ([-1, 4, 4, -1, 2, -1], [1, 2, 1, 2, 1, 1])
