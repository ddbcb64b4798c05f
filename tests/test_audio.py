"""Audio as users store it gives the same samples as a clean file, or a reason."""

import os
import struct
import subprocess
import sys
import tracemalloc

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from mock_corpora import write_audio

from sublid.io.audio import AudioError, Source, find_audio, stream_audio
from sublid.io.inputs import open_input


def load(path, rate=16000, allow_pipes=False, **part):
    return np.concatenate(list(stream_audio(Source(str(path), **part), rate, allow_pipes)))


def sweep(rate=16000, seconds=1.0):
    """From 300 to 1300 Hz, so that a shift in time shows."""
    time = np.arange(round(rate * seconds)) / rate
    return 0.5 * np.sin(2 * np.pi * (300 * time + 500 * time**2 / seconds))


def pcm(frames=16000, seed=0):
    return np.random.default_rng(seed).integers(-9000, 9000, frames).astype(np.int16)


def encode(path, samples, rate, codec, container, bit_rate=64000, **tags):
    with av.open(str(path), "w", container) as output:
        stream = output.add_stream(codec, rate, layout="mono")
        stream.codec_context.bit_rate = bit_rate
        output.metadata.update(tags)
        stream.metadata.update(tags)
        frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], "fltp", "mono")
        frame.sample_rate, frame.pts = rate, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def error_db(samples, expected):
    middle = slice(1000, len(expected) - 1000)
    return 10 * np.log10(np.mean((samples[middle] - expected[middle]) ** 2) / np.mean(expected**2) + 1e-20)


@pytest.mark.parametrize(
    "kind, subtype, most_db",
    [
        ("WAV", "PCM_U8", -35),
        ("WAV", "PCM_24", -120),
        ("WAV", "PCM_32", -120),
        ("WAV", "FLOAT", -120),
        ("WAV", "DOUBLE", -120),
        ("WAV", "ULAW", -33),
        ("WAV", "ALAW", -33),
        ("WAVEX", "PCM_16", -80),
        ("RF64", "PCM_16", -80),
        ("W64", "PCM_16", -80),
        ("AIFF", "PCM_16", -80),
        ("AU", "PCM_16", -80),
        ("CAF", "PCM_16", -80),
        ("NIST", "PCM_16", -80),
        ("FLAC", "PCM_16", -80),
        ("MP3", "MPEG_LAYER_III", -20),
        ("OGG", "VORBIS", -20),
        ("OGG", "OPUS", -15),
    ],
)
def test_formats_are_read_by_content(tmp_path, capfd, kind, subtype, most_db):
    name = "x.MP3" if kind == "WAV" else "x.WAV"
    samples = load(write_audio(tmp_path / name, sweep(), 16000, kind, subtype=subtype))
    assert samples.dtype == np.float32 and len(samples) == 16000
    assert error_db(samples, sweep()) < most_db
    assert find_audio(tmp_path) == [tmp_path / name]
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("codec, container", [("aac", "ipod"), ("libopus", "webm"), ("alac", "ipod")])
def test_m4a_and_webm(tmp_path, codec, container):
    path = encode(tmp_path / "x.wav", sweep(48000), 48000, codec, container)
    assert error_db(load(path), sweep()) < -15


@pytest.mark.parametrize("codec, container", [("mp3", "mp3"), ("aac", "ipod"), ("libopus", "webm")])
def test_tags_that_are_not_utf8_do_no_harm(tmp_path, codec, container):
    path = encode(tmp_path / "x", sweep(48000), 48000, codec, container, title="é" * 4)
    content, expected = path.read_bytes(), load(path)
    assert content.count("éééé".encode()) >= 1
    path.write_bytes(content.replace("éééé".encode(), b"\xe9t\xe9 \xff\xfe\x80!"))
    assert np.array_equal(load(path), expected)


@pytest.mark.real
@pytest.mark.parametrize("name", ["123_1pcbe_shn", "123_1ulaw_shn", "123_2alaw", "123_2pcle_shn"])
def test_sphere_is_exact_and_a_cut_one_is_refused(shared, tmp_path, name):
    path = shared / "corpora" / "sphere" / f"{name}.sph"
    expected, rate = soundfile.read(path.with_name(f"{name.removesuffix('_shn')}.wav"), always_2d=True)
    for channel in range(expected.shape[1]):
        assert np.array_equal(load(path, rate, channel=channel), expected[:, channel])
    assert np.array_equal(load(path, rate, channel=0, start=1.0, end=1.5), expected[rate : rate * 3 // 2, 0])
    (tmp_path / "cut.sph").write_bytes(path.read_bytes()[:9000])
    with pytest.raises(AudioError, match="truncated"):
        load(tmp_path / "cut.sph")


def test_headerless_albayzin_may_start_like_an_mp3(tmp_path):
    samples = np.concatenate([np.frombuffer(b"\xff\xfb", "<i2"), pcm()])
    (tmp_path / "A.SES").write_bytes(samples.astype("<i2").tobytes())
    assert np.array_equal(load(tmp_path / "A.SES"), samples / 32768)


@pytest.mark.parametrize("rate", [8000, 11025, 22050, 44100, 96000])
def test_resampling_keeps_the_signal_and_folds_nothing_back(tmp_path, rate):
    above = 0.4 * np.sin(2 * np.pi * 9000 * np.arange(rate) / rate) * (rate > 18000)
    samples = load(write_audio(tmp_path / "x.wav", sweep(rate) + above, rate))
    assert len(samples) == 16000 and error_db(samples, sweep()) < -70


@pytest.mark.parametrize("gains", [(1,), (1, 1), (1, 0), (0, 1), (1, -1), (0, 1, 0, -1, 1, 0, 0, 0)])
def test_silent_and_inverted_channels_give_the_mono_samples(tmp_path, gains):
    path = write_audio(tmp_path / "x.wav", pcm()[:, None] * np.array(gains, np.int16), 16000)
    np.testing.assert_allclose(load(path), pcm() / 32768, atol=1e-7 * (len(gains) > 2), rtol=0)


def test_both_sides_of_a_call_are_heard_and_one_can_be_picked(tmp_path):
    sides = np.stack([pcm(), pcm(seed=1) // 4], axis=1)
    sides[8000:, 0] = sides[:8000, 1] = 0
    path = write_audio(tmp_path / "x.wav", sides, 16000)
    assert np.array_equal(load(path), sides.sum(axis=1) / 32768)
    assert np.array_equal(load(path, channel=1), sides[:, 1] / 32768)
    with pytest.raises(AudioError, match="only 2 channel"):
        load(path, channel=2)


def channels_of(audio, rate=None):
    with open_input(audio, sample_rate=rate) as opened:
        return np.hstack(list(opened.blocks(16000)))


@given(st.sampled_from([8000, 16000, 44100]), st.integers(1, 3), st.integers(20, 3000), st.booleans())
def test_an_array_gives_what_its_file_gives(tmp_path_factory, rate, channels, frames, transposed):
    samples = pcm(frames * channels, seed=frames).reshape(frames, channels)
    expected = channels_of(write_audio(tmp_path_factory.getbasetemp() / "array.wav", samples, rate))
    samples = samples.T if transposed else samples
    for array in (samples, samples / 32768, samples.astype(np.int32) << 16, samples.tolist()):
        assert np.array_equal(channels_of(array, rate), expected)


@pytest.mark.parametrize(
    "samples, rate, reason",
    [
        ([], 16000, "no samples"),
        (["a"], 16000, "must be numbers"),
        (np.zeros((2, 2, 2)), 16000, "dimensions"),
        ([0.0, np.inf], 16000, "NaN"),
        (pcm().astype(float), 16000, "full scale"),
        (pcm(), 16, "sample rate"),
        (np.zeros((40, 50)), 16000, "limit is 32"),
    ],
)
def test_bad_arrays(samples, rate, reason):
    with pytest.raises(AudioError, match=reason):
        channels_of(samples, rate)


def test_quiet_speech_is_kept_and_overshoot_is_clipped(tmp_path):
    quiet = load(write_audio(tmp_path / "x.wav", 1e-5 * sweep(), 16000, subtype="FLOAT"))
    assert error_db(quiet, 1e-5 * sweep()) < -120
    loud = load(write_audio(tmp_path / "x.wav", 3 * sweep(), 16000, subtype="FLOAT"))
    assert error_db(loud, np.clip(3 * sweep(), -1, 1)) < -120


@pytest.mark.parametrize("size", [0, 0x7FFFFFFF, 0x7FFFF000, 0xFFFFFFFE, 0xFFFFFFFF])
def test_a_streamed_wav_header(tmp_path, size):
    path = write_audio(tmp_path / "x.wav", pcm(), 16000)
    content = bytearray(path.read_bytes())
    content[4:8], content[40:44] = struct.pack("<I", min(size + 36, 2**32 - 1)), struct.pack("<I", size)
    path.write_bytes(content)
    assert np.array_equal(load(path), pcm() / 32768)


def test_a_streamed_flac_header(tmp_path):
    path = write_audio(tmp_path / "x.flac", pcm(), 16000, "FLAC")
    content = bytearray(path.read_bytes())
    content[22:26] = bytes(4)
    path.write_bytes(content)
    assert np.array_equal(load(path), pcm() / 32768)


def test_an_mp3_is_as_long_as_its_frames_whatever_its_header_says(tmp_path, capfd):
    path = write_audio(tmp_path / "x.mp3", sweep(seconds=4), 16000, "MP3")
    content, whole = path.read_bytes(), load(path)
    path.write_bytes(content[: len(content) // 2])
    half = load(path)
    assert 24000 < len(half) < 40000 and np.array_equal(half[:-1200], whole[: len(half) - 1200])
    path.write_bytes(content + b"TAG" + bytes(125) + content)
    assert len(load(path)) >= 2 * len(whole)
    assert len(load(write_audio(path, sweep(seconds=0.02), 16000, "MP3"))) == 320
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", ["WAV", "FLAC", "AIFF", "NIST", "AU"])
def test_a_truncated_file_is_refused(tmp_path, kind):
    path = write_audio(tmp_path / "x.wav", pcm(), 16000, kind)
    path.write_bytes(path.read_bytes()[:20000])
    with pytest.raises(AudioError, match="x.wav: is truncated"):
        load(path)


def test_unusable_files_are_refused_with_a_reason(tmp_path, capfd):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.mp3").write_text("<html>not found</html>" * 50)
    (tmp_path / "random.m4a").write_bytes(np.random.default_rng(0).bytes(5000))
    (tmp_path / "folder.wav").mkdir()
    write_audio(tmp_path / "header.wav", pcm(0), 16000)
    write_audio(tmp_path / "nan.wav", np.array([0.1, np.nan] * 500), 16000, subtype="FLOAT")
    write_audio(tmp_path / "slow.wav", pcm(), 100)
    write_audio(tmp_path / "wide.wav", np.zeros((10, 33)), 16000)
    with write_audio(tmp_path / "long.au", pcm(10), 4000, "AU", subtype="ULAW").open("r+b") as file:
        file.seek(8)
        file.write(b"\xff" * 4)
        file.truncate(25 * 3600 * 4000)
    reasons = {
        "empty.wav": "is empty",
        "text.mp3": "not audio",
        "random.m4a": "not audio",
        "folder.wav": "not a regular file",
        "absent.wav": "No such file",
        "nul\0.wav": "not a possible file name",
        "header.wav": "no samples",
        "nan.wav": "NaN",
        "slow.wav": "100 Hz",
        "wide.wav": "33 channels",
        "long.au": "24 hours",
    }
    for name, reason in reasons.items():
        with pytest.raises(AudioError, match=f"{name}: .*{reason}"):
            next(stream_audio(Source(str(tmp_path / name)), 16000))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", ["WAV", "FLAC", "MP3", "OGG", "NIST"])
def test_damaged_bytes_give_samples_or_a_reason(tmp_path, capfd, kind):
    path = write_audio(tmp_path / "x", sweep(seconds=0.3), 16000, kind)
    content, rng = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(0)
    for _ in range(40):
        damaged = content[: rng.choice([len(content), rng.integers(1, len(content))])].copy()
        damaged[rng.integers(0, min(len(damaged), 200), 3)] = rng.integers(0, 256, 3)
        path.write_bytes(damaged.tobytes())
        try:
            assert np.abs(load(path)).max() <= 1
        except AudioError as error:
            assert error.path == str(path)
    assert capfd.readouterr().err == ""


def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    other = write_audio(tmp_path / "other.mp3", sweep(), 16000, "MP3")
    (tmp_path / "a.wav").write_text("ffconcat version 1.0\nfile other.mp3\n")
    (tmp_path / "b.m3u8").write_text(
        f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{other}\n#EXT-X-ENDLIST\n"
    )
    for name in ("a.wav", "b.m3u8", "concat:other.mp3", f"file:{other}"):
        with pytest.raises(AudioError):
            load(name)


@pytest.mark.parametrize("kind", ["WAV", "FLAC", "MP3", "OGG"])
def test_a_segment_is_that_part_of_the_file(tmp_path, kind):
    path = write_audio(tmp_path / "x", sweep(seconds=9), 16000, kind)
    whole = load(path)
    np.testing.assert_allclose(load(path, start=0.5, end=0.75), whole[8000:12000], atol=1e-5)
    np.testing.assert_allclose(load(path, start=7.25, end=8), whole[116000:128000], atol=1e-5)
    np.testing.assert_allclose(load(path, start=8.5, end=9.4), whole[136000:], atol=1e-5)
    with pytest.raises(AudioError, match="ends before its segment"):
        load(path, start=8.5, end=9.6)
    with pytest.raises(AudioError, match="no samples"):
        load(path, start=30)


def test_pipes_run_only_when_allowed_and_must_succeed(tmp_path):
    path, mark = write_audio(tmp_path / "x.wav", pcm(), 16000), tmp_path / "ran"
    command = f"touch {mark}; cat {path} |"
    with pytest.raises(AudioError, match="allow_pipes"):
        load(command, command=True)
    with pytest.raises(AudioError, match="cannot be read"):
        load(command, allow_pipes=True)
    assert not mark.exists()
    assert np.array_equal(load(command, allow_pipes=True, command=True, start=0.5), pcm()[8000:] / 32768)
    with pytest.raises(AudioError, match="status 7: broken"):
        load(f"(cat {path}; echo broken >&2; exit 7) | cat |", allow_pipes=True, command=True)


def test_a_killed_process_leaves_no_audio_of_a_pipe_behind(tmp_path):
    path, temporary = write_audio(tmp_path / "x.wav", pcm(), 16000), tmp_path / "temporary"
    temporary.mkdir()
    script = (
        "import os, sys; from sublid.io.audio import Source, stream_audio; "
        "blocks = stream_audio(Source(f'cat {sys.argv[1]} |', command=True), 16000, True); "
        "next(blocks); os.kill(os.getpid(), 9)"
    )
    done = subprocess.run([sys.executable, "-c", script, path], env=os.environ | {"TMPDIR": str(temporary)})
    assert (done.returncode, list(temporary.iterdir())) == (-9, [])


def test_memory_does_not_grow_with_the_recording(tmp_path):
    path = write_audio(tmp_path / "x.wav", np.tile(pcm(8000), 3600), 8000)
    tracemalloc.start()
    frames = sum(len(block) for block in stream_audio(Source(str(path)), 8000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert frames == 3600 * 8000 and peak < frames


def test_find_audio_follows_links_and_skips_clutter(tmp_path):
    root = tmp_path / "root"
    for name in (
        "root/a/1.WAV",
        "root/a/no extension",
        "root/.git/2.wav",
        "root/a/._1.WAV",
        "outside/3.flac",
    ):
        write_audio(tmp_path / name, pcm(100), 16000)
    (root / "README").write_text("ID3 tags were removed")
    (root / "notes.txt").write_text("notes", encoding="utf-16")
    (root / "b").symlink_to(tmp_path / "outside")
    (root / "a" / "loop").symlink_to(root)
    (root / "up").symlink_to(tmp_path)
    (root / "gone.wav").symlink_to(tmp_path / "gone")
    found = [str(path.relative_to(root)) for path in find_audio(root)]
    assert found == ["a/1.WAV", "a/no extension", "b/3.flac", "gone.wav"]
