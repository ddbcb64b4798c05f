"""A segment is that part of the whole file, in every codec, and a recording is decoded once for all of them."""

import errno
import multiprocessing
import os
from unittest import mock

import numpy as np
import pytest
from mock_corpora import write_audio
from test_audio import encode, load, sweep

from sublid.errors import SublidError
from sublid.io import demuxer, samples
from sublid.io.audio import AudioError

SNDFILE = {
    "WAV": "PCM_U8 PCM_24 FLOAT DOUBLE ULAW ALAW GSM610 IMA_ADPCM MS_ADPCM G721_32 NMS_ADPCM_32",
    "W64": "GSM610",
    "AIFF": "PCM_16 IMA_ADPCM GSM610",
    "AU": "ULAW G723_24",
    "CAF": "ALAC_16",
    "NIST": "PCM_16 ULAW",
    "FLAC": "PCM_16 PCM_24",
    "OGG": "VORBIS OPUS",
    "MP3": "MPEG_LAYER_III",
}
FFMPEG = {
    "g722": "wav",
    "adpcm_yamaha": "wav",
    "mp3": "mp3 wav avi matroska",
    "mp2": "matroska",
    "aac": "ipod adts matroska",
    "alac": "ipod",
    "libopus": "webm ogg",
    "flac": "ogg matroska",
    "wmav2": "asf",
    "ac3": "ac3 matroska",
    "wavpack": "wv",
    "pcm_s16le": "matroska mov",
}
PARTS = [(7, 9), (0.5, 0.75), (10.123, None), (6.0301, 6.9), (0, 2)]


def pairs(table):
    return [(key, each) for key, values in table.items() for each in values.split()]


def sound(rate):
    """With noise, which some decoders make up from a generator that a seek would reset."""
    return sweep(rate, 11) + 0.05 * np.random.default_rng(0).standard_normal(11 * rate)


def assert_parts_equal_the_whole(path, rate):
    whole = load(path, rate)
    assert len(whole) > 10.9 * rate and whole.std() > 0.01
    for start, end in PARTS:
        expected = whole[round(start * rate) : end and round(end * rate)]
        np.testing.assert_array_equal(load(path, rate, start=start, end=end), expected, f"from {start} s")


@pytest.mark.parametrize("kind, subtype", pairs(SNDFILE))
def test_codecs_that_libsndfile_writes(tmp_path, kind, subtype):
    assert_parts_equal_the_whole(write_audio(tmp_path / "x", sound(8000), 8000, kind, subtype=subtype), 8000)


@pytest.mark.parametrize("codec, container", pairs(FFMPEG))
def test_codecs_that_ffmpeg_writes(tmp_path, codec, container):
    rate = {"ac3": 32000, "libopus": 48000}.get(codec, 16000)
    # ffmpeg's command states twice G.722's real bit rate in a WAV.
    bit_rate = 128000 if codec == "g722" else 64000
    assert_parts_equal_the_whole(encode(tmp_path / "x", sound(rate), rate, codec, container, bit_rate), rate)


def test_amr(tmp_path):
    """Any bits are a valid frame, and not every FFmpeg has the encoder."""
    random = np.random.default_rng(0)
    (tmp_path / "x").write_bytes(b"#!AMR\n" + b"".join(b"\x3c" + random.bytes(31) for _ in range(550)))
    assert_parts_equal_the_whole(tmp_path / "x", 8000)


@pytest.fixture
def mp3(tmp_path, monkeypatch):
    monkeypatch.setattr(samples, "BLOCK_SAMPLES", 4096)
    return write_audio(tmp_path / "x.mp3", sound(16000), 16000, "MP3")


def test_segments_in_any_order_decode_the_recording_once(mp3):
    whole = load(mp3, 8000)
    with mock.patch.object(demuxer, "_frame_samples", wraps=demuxer._frame_samples) as decoded:
        for start in np.random.default_rng(0).permutation(np.arange(1, 11)).tolist():
            assert np.array_equal(load(mp3, 8000, start=start, end=start + 1), whole[8000 * start :][:8000])
    assert sum(call.args[0].samples for call in decoded.call_args_list) == 11 * 16000


def test_a_rewritten_file_is_decoded_again(mp3):
    load(mp3, start=1, end=2)
    write_audio(mp3, sweep(seconds=3), 16000, "MP3")
    assert np.array_equal(load(mp3, start=1, end=2), load(mp3)[16000:32000])


def test_a_forked_worker_does_not_disturb_its_parent(mp3):
    load(mp3, start=1, end=2)
    worker = multiprocessing.get_context("fork").Process(target=load, args=(mp3,), kwargs={"start": 9})
    worker.start()
    worker.join()
    assert worker.exitcode == 0 and np.array_equal(load(mp3, start=9), load(mp3)[9 * 16000 :])


def test_a_full_disk_is_not_blamed_on_the_recording(mp3):
    full = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    with mock.patch("os.pwrite", side_effect=full), pytest.raises(SublidError, match="TMPDIR") as raised:
        load(mp3, start=1, end=2)
    assert not isinstance(raised.value, AudioError)
    assert np.array_equal(load(mp3, start=1, end=2), load(mp3)[16000:32000])


def test_damage_is_reported_for_every_segment_after_it(mp3):
    before = load(mp3)
    mp3.write_bytes(mp3.read_bytes() + np.random.default_rng(0).bytes(400_000))
    for start in (15, 13):
        with pytest.raises(AudioError, match="x.mp3: is damaged"):
            load(mp3, start=start, end=start + 1)
    assert np.array_equal(load(mp3, start=1, end=2), before[16000:32000])


@pytest.mark.parametrize("kind", ["WAV", "MP3"])
@pytest.mark.parametrize("start", [0, 7])
def test_resampling_touches_at_most_the_edges_of_a_segment(tmp_path, kind, start):
    path = write_audio(tmp_path / "x", sound(44100), 44100, kind)
    found, expected = load(path, start=start, end=start + 2), load(path)[16000 * start :][:32000]
    np.testing.assert_allclose(found[320:-320], expected[320:-320], atol=1e-4)
