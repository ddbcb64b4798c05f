"""Audio that arrives in pieces gives its file's samples, and gives them promptly."""

import io
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_audio import encode, pcm
from test_inputs import Trickle, pitches, read, scale, tone, two_tracks, written

from sublid.io.live import Converter, live_blocks
from sublid.io.source import RAW_FORMATS, AudioError

RATES = st.sampled_from([8000, 11025, 16000, 44100, 48000])
CUTS = st.lists(st.integers(0, 4) | st.integers(0, 9000), max_size=12).map(sorted)


def converted(converter, whole, cuts):
    chunks = [whole[first:last] for first, last in zip([0, *cuts], [*cuts, None])]
    blocks = [*map(converter.push, chunks), converter.close()]
    return np.concatenate(blocks, axis=1)


def heard(data, **options):
    return np.concatenate(list(live_blocks(Trickle(data), 16000, **options)), axis=1)


@given(RATES, st.integers(1, 3), CUTS)
def test_chunks_of_an_array_give_the_files_samples(rate, channels, cuts):
    frames = pcm(9000 * channels).reshape(-1, channels)
    assert np.array_equal(converted(Converter(rate, 16000), frames, cuts), read(written(frames, rate))[0])


@given(RATES, st.sampled_from(list(zip(RAW_FORMATS, ["PCM_16", "ULAW", "ALAW", "FLOAT"]))), CUTS)
def test_chunks_of_bytes_give_the_files_samples(rate, kinds, cuts):
    sound, (raw_format, subtype) = pcm(9000) / 32768, kinds
    data, expected = written(sound, rate, "RAW", subtype), read(written(sound, rate, "WAV", subtype))[0]
    assert np.array_equal(converted(Converter(rate, 16000, raw_format), data, cuts), expected)
    assert np.array_equal(heard(data, sample_rate=rate, raw_format=raw_format), expected)


def test_a_converter_refuses_other_channels_and_chunks_after_its_end():
    converter = Converter(8000, 16000)
    converter.push(np.zeros((1, 2)))
    with pytest.raises(AudioError, match="has 1 channel"):
        converter.push(np.zeros(5))
    assert converter.close().shape == (2, 2)
    with pytest.raises(AudioError, match="closed"):
        converter.push([])


@pytest.mark.parametrize("kind", ["WAV", "WAVEX"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW"])
def test_a_live_wav_gives_the_files_samples(kind, subtype):
    data = written(pcm().reshape(-1, 2) / 32768, 44100, kind, subtype)
    expected, at = read(data)[0], data.index(b"data") + 4
    assert np.array_equal(heard(data + b"LIST\4\0\0\0INFO", sample_rate=8000), expected)
    for size in (0, 0x7FFFF000, 0x80000000, 0xFFFFFFFF):
        assert np.array_equal(
            heard(data[:at] + struct.pack("<I", size) + data[at + 4 :], channel=1), expected[1:]
        )


@pytest.mark.parametrize(
    "codec, container, rate",
    [("pcm_s16le", "wav", 8000), ("pcm_s16le", "wav", 44100), ("mp3", "mp3", 44100), ("mp2", "mp2", 48000)],
)
def test_little_is_held_back(tmp_path, codec, container, rate):
    data = encode(tmp_path / "x", scale(rate, 6), rate, codec, container).read_bytes()
    pipe, frames, lags = Trickle(data, 100), 0, []
    for block in live_blocks(pipe, 16000):
        lags.append(6 * pipe.file.tell() / len(data) - frames / 16000)
        frames += block.shape[1]
    assert max(lags[10:]) < 0.3 and lags[0] < 1 and frames >= 6 * 16000


def test_a_live_transport_stream_and_its_tracks(tmp_path):
    data = encode(tmp_path / "x", scale(48000, 6), 48000, "mp2", "mpegts").read_bytes()
    assert pitches(heard(data)[0]) == list(range(300, 900, 100))
    pipe = Trickle(data)
    next(live_blocks(pipe, 16000))
    assert pipe.file.tell() < len(data) / 4
    assert pitches(heard(two_tracks(tmp_path / "x", "mpegts", 0).read_bytes(), track=1)[0]) == [900]


def test_every_link_of_a_live_ogg_is_heard():
    links = written(tone(400, 48000), 48000, "OGG", "OPUS"), written(tone(900, 8000), 8000, "OGG", "VORBIS")
    assert pitches(heard(b"".join(links))[0]) == [400, 900]


@pytest.mark.parametrize("data", [b"", b"some words\n" * 500, np.random.default_rng(0).bytes(9000)], ids=len)
def test_what_is_not_audio_is_refused(data):
    with pytest.raises(AudioError, match="is empty|not audio"):
        list(live_blocks(io.BytesIO(data), 16000))
