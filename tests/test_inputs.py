"""Whatever a user has for audio opens, all of it is heard, and damage costs only what it destroyed."""

import io
import os
import threading
from unittest import mock

import av
import numpy as np
import pytest
import soundfile
from test_audio import encode, error_db, load, pcm, sweep

from sublid.io import content, demuxer
from sublid.io.audio import AudioError, Source, find_audio
from sublid.io.inputs import open_input

CODED = [
    ("mp3", "mp3"),
    ("mp2", "mp2"),
    ("aac", "adts"),
    ("ac3", "ac3"),
    ("mp2", "mpegts"),
    ("mp2", "vob"),
    ("mp3", "avi"),
    ("aac", "flv"),
    ("aac", "ipod"),
    ("libopus", "webm"),
    ("libopus", "ogg"),
    ("flac", "flac"),
    ("wmav2", "asf"),
    ("tta", "tta"),
    ("wavpack", "wv"),
]


def read(audio, rate=16000, start=0.0, end=None, **options):
    with open_input(audio, **options) as opened:
        return np.concatenate(list(opened.blocks(rate, start, end)), axis=1), opened.damage


def written(samples, rate, kind="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=kind)
    return file.getvalue()


def tone(hertz, rate, seconds=1.0):
    return 0.4 * np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate)


def pitch(samples, rate=16000):
    return np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)


def pitches(samples):
    """Of the middle of each second."""
    return [round(pitch(samples[at + 4000 : at + 12000]), -1) for at in range(0, len(samples) - 12000, 16000)]


def scale(rate, seconds):
    """Second n has the pitch 300 + 100 n."""
    return np.concatenate([tone(300 + 100 * second, rate) for second in range(seconds)])


def two_tracks(path, container, default):
    with av.open(str(path), "w", container) as output:
        streams = [output.add_stream("aac", 16000, layout="mono") for _ in range(2)]
        for number, stream in enumerate(streams):
            stream.disposition = av.stream.Disposition.default.value * (number == default)
        for stream, hertz in zip(streams, (400, 900)):
            frame = av.AudioFrame.from_ndarray(tone(hertz, 16000).astype(np.float32)[None], "fltp", "mono")
            frame.sample_rate, frame.pts = 16000, 0
            output.mux([*stream.encode(frame), *stream.encode(None)])
    return path


class Trickle:
    """A file that cannot seek and gives a few bytes at a time."""

    def __init__(self, data, step=333):
        self.file, self.step = io.BytesIO(data), step

    def read(self, size):
        return self.file.read(min(size, self.step))


@pytest.mark.parametrize("subtype, rates", [("OPUS", (16000, 48000, 8000)), ("VORBIS", (8000, 44100, 44100))])
def test_every_link_of_a_chained_ogg_is_heard(tmp_path, subtype, rates):
    call = np.stack([tone(600, rates[1]), tone(600, rates[1]) / 2], axis=1)
    sounds = tone(400, rates[0]), call, tone(900, rates[2])
    data = b"".join(written(sound, rate, "OGG", subtype) for sound, rate in zip(sounds, rates))
    (tmp_path / "x").write_bytes(data)
    assert pitches(load(tmp_path / "x")) == [400, 600, 900]
    assert pitches(load(tmp_path / "x", start=2)) == [900]
    with open_input(data) as opened:
        assert opened.seconds() == pytest.approx(3)
    samples, damage = read(data, start=1)
    assert samples.shape == (2, 32000) and pitches(samples[1]) == [600, 900] and damage is None
    samples, damage = read(data + data[:100])
    assert pitches(samples[0]) == [400, 600, 900] and damage


@pytest.mark.parametrize("container", ["matroska", "mp4"])
@pytest.mark.parametrize("default", [0, 1])
def test_the_default_track_is_heard_and_another_can_be_picked(tmp_path, container, default):
    path = two_tracks(tmp_path / "x", container, default)
    assert pitches(load(path)) == pitches(read(path)[0][0]) == [(400, 900)[default]]
    assert [pitches(read(path, track=track)[0][0]) for track in (0, 1)] == [[400], [900]]


def test_a_missing_track_is_refused_with_the_count(tmp_path):
    stream = two_tracks(tmp_path / "x", "mpegts", 0)
    for audio, count in ((stream, 2), (written(pcm(), 8000), 1), (pcm().tobytes(), 1), (pcm(), 1)):
        for track in (2, -1):
            with pytest.raises(AudioError, match=f"only {count} audio track"):
                read(audio, track=track, sample_rate=8000)


@pytest.mark.parametrize("codec, container", CODED)
def test_formats_are_found_measured_and_sought_in(tmp_path, capfd, codec, container):
    path = encode(tmp_path / "x.ts", scale(48000, 12), 48000, codec, container)
    assert find_audio(tmp_path) == [path]
    whole, damage = read(path)
    assert pitches(whole[0]) == list(range(300, 1500, 100)) and damage is None
    assert np.array_equal(whole[0], load(path))
    assert np.array_equal(read(path.read_bytes(), sample_rate=8000)[0], whole)
    with open_input(path) as opened:
        assert opened.seconds() == pytest.approx(12, abs=0.1)
        with mock.patch.object(demuxer, "_frame_samples", wraps=demuxer._frame_samples) as decoded:
            late = np.concatenate(list(opened.blocks(16000, 10.5, 11.5)), axis=1)[0]
        assert sum(call.args[0].samples for call in decoded.call_args_list) < 6 * 48000
        assert len(late) == 16000
        assert [round(pitch(late[at : at + 1600]), -1) for at in (5000, 9400)] == [1300, 1400]
        assert pitches(np.concatenate(list(opened.blocks(16000, 10, 99)), axis=1)[0]) == [1300, 1400]
        assert not list(opened.blocks(16000, 50)) and opened.damage is None
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("codec, container", [("mp3", "mp3"), ("mp2", "mpegts"), ("aac", "adts")])
def test_a_change_of_rate_midway(tmp_path, codec, container):
    parts = [
        encode(tmp_path / "x", tone(hertz, rate, 4), rate, codec, container).read_bytes()
        for hertz, rate in ((400, 48000), (900, 32000))
    ]
    (tmp_path / "x").write_bytes(b"".join(parts))
    assert pitches(load(tmp_path / "x")) == [400] * 4 + [900] * 4
    with open_input(tmp_path / "x") as opened:
        assert opened.seconds() == pytest.approx(8, abs=0.25)
    assert pitches(read(tmp_path / "x", start=5)[0][0]) == [900] * 3


@pytest.mark.parametrize("counts", [(1, 2), (2, 1)])
def test_an_mp3_whose_channels_change(counts):
    sounds = [np.tile(tone(hertz, 16000, 2)[:, None], count) for hertz, count in zip((400, 900), counts)]
    samples, damage = read(b"".join(written(sound, 16000, "MP3") for sound in sounds))
    assert [pitches(row) for row in samples] == [[400, 400, 900, 900]] * counts[0] and damage is None


@pytest.mark.parametrize("refusing", [False, True])
def test_the_pauses_of_amr_keep_their_length(tmp_path, monkeypatch, refusing):
    """Also with an FFmpeg that refuses the short frames which fill them."""
    decoded = demuxer.Demuxer.decoded

    def refused(self):
        return ((packet, None if 0 < packet.size < 7 else frames) for packet, frames in decoded(self))

    monkeypatch.setattr(demuxer.Demuxer, "decoded", refused if refusing else decoded)
    random = np.random.default_rng(0)
    speech = b"".join(b"\x3c" + random.bytes(31) for _ in range(50))
    pause = (b"\x44" + bytes(5) + b"\x7c" * 9) * 10
    (tmp_path / "x").write_bytes(b"#!AMR\n" + (pause + speech) * 2 + pause)
    assert len(load(tmp_path / "x", 8000)) == 8 * 8000
    with open_input(tmp_path / "x") as opened:
        assert opened.seconds() == pytest.approx(8)
    samples, damage = read(tmp_path / "x", 8000, start=5)
    assert samples.shape == (1, 3 * 8000) and damage is None


@pytest.mark.parametrize(
    "name, raw_format, subtype, rate",
    [
        ("x.ulaw", "mulaw", "ULAW", 8000),
        ("x.AL", "alaw", "ALAW", 8000),
        ("x.sln", "s16le", "PCM_16", 8000),
        ("x.sln16", "s16le", "PCM_16", 16000),
    ],
)
def test_headerless_samples_open_by_extension_or_by_format(tmp_path, name, raw_format, subtype, rate):
    data = bytes(range(256)) * 9
    expected = soundfile.read(io.BytesIO(data), format="RAW", samplerate=rate, channels=1, subtype=subtype)[0]
    (tmp_path / name).write_bytes(data)
    assert find_audio(tmp_path) == [tmp_path / name]
    assert np.array_equal(load(tmp_path / name, rate), expected)
    assert np.array_equal(read(data, rate, sample_rate=rate, raw_format=raw_format)[0][0], expected)


def test_headerless_telephone_codecs(tmp_path):
    (tmp_path / "x.gsm").write_bytes(written(scale(8000, 5), 8000, "RAW", "GSM610"))
    encode(tmp_path / "x.g722", scale(16000, 5), 16000, "g722", "g722")
    assert len(find_audio(tmp_path)) == 2
    for path in find_audio(tmp_path):
        assert pitches(load(path)) == [300, 400, 500, 600, 700]
        samples, damage = read(path, start=3)
        assert pitches(samples[0]) == [600, 700] and damage is None


def test_raw_files_are_listed_and_ask_for_their_rate(tmp_path):
    for name in ("x.raw", "y.pcm"):
        (tmp_path / name).write_bytes(pcm().tobytes())
        with pytest.raises(AudioError, match=f"{name}: .*--raw-rate"):
            read(tmp_path / name)
    assert len(find_audio(tmp_path)) == 2


def test_other_files_are_passed_over(tmp_path):
    files = {
        "app.ts": b"Generic<T> = () => 1;\n" * 99,
        "app.sln": b"\xef\xbb\xbf\r\nMicrosoft Visual Studio Solution File\r\n",
        "x.pdf": b"%PDF-1.4\n\0" + written(sweep(), 16000, "MP3"),
        "x.png": b"\x89PNG\r\n\x1a\n" + bytes(999),
        "zeros": bytes(5000),
        "empty": b"",
    }
    for seed in range(30):
        start = (b"", b"\xff\xfb\x90", b"\xff\xf1", b"G", b"\x0b\x77")[seed % 5]
        files[f"{seed}.bin"] = start + np.random.default_rng(seed).bytes(200 * 2 ** (seed % 8))
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
        if name != "x.pdf":
            with pytest.raises(AudioError):
                read(tmp_path / name)
    assert find_audio(tmp_path) == []


@pytest.mark.parametrize("start", [b"\xff" * 1000, b"\xff\xfb\x90\0", b"\xff\xf1\x50\x80", b"\xff\xfe\x78\0"])
@pytest.mark.parametrize("level", [0, 3, 9000])
def test_bare_samples_are_not_taken_for_frames(start, level):
    noise = np.random.default_rng(0).integers(-level, level + 1, 20000).astype("<i2")
    data = start + noise.tobytes()
    samples, damage = read(bytearray(data), sample_rate=16000)
    assert np.array_equal(samples[0], np.frombuffer(data, "<i2") / 32768) and damage is None


def test_every_kind_of_input_gives_the_same_channels(tmp_path):
    sides = np.stack([pcm(), pcm(seed=1)], axis=1)
    data, path, fifo = written(sides, 16000), tmp_path / "x.wav", tmp_path / "fifo"
    path.write_bytes(data)
    os.mkfifo(fifo)
    threading.Thread(target=fifo.write_bytes, args=(data,), daemon=True).start()
    later = io.BytesIO(b"before" + data)
    later.seek(6)
    command = Source(f"cat {path} |", command=True)
    with path.open("rb") as file:
        files = [fifo, path, command, data, bytearray(data), memoryview(data), later, Trickle(data), file]
        for audio in [*files, sides, sides.T, sides.tolist(), memoryview(sides)]:
            assert np.array_equal(read(audio, sample_rate=16000)[0], sides.T / 32768), audio
        assert not file.closed and not later.closed
    assert np.array_equal(read(path, channel=1)[0], sides.T[1:] / 32768)


def test_times_count_from_a_sources_start_and_readers_are_independent(tmp_path):
    (tmp_path / "x").write_bytes(written(pcm(64000), 16000))
    with open_input(Source(str(tmp_path / "x"), 1, 3)) as opened:
        first, second = opened.blocks(16000, 0.5, 9), opened.blocks(16000, 0, 1)
        assert np.array_equal(next(first)[0], pcm(64000)[24000:48000] / 32768)
        assert np.array_equal(next(second)[0], pcm(64000)[16000:32000] / 32768)
        assert opened.seconds() == 2


def test_bad_arguments(tmp_path, monkeypatch):
    data = written(pcm(), 16000)
    monkeypatch.setattr(content, "MAX_PIPE_BYTES", 9999)
    for audio, options, reason in [
        (io.StringIO("RIFF"), {}, "text mode"),
        (b"", {}, "is empty"),
        (Trickle(data), {}, "pipe of over"),
        ("/dev/zero", {"sample_rate": 8000}, "not a regular file or a pipe"),
        (data, {"raw_format": "alaw"}, "needs a sample rate"),
        (data, {"raw_format": "mp3", "sample_rate": 8000}, "one of s16le"),
        (data, {"channel": 1}, "only 1 channel"),
        (data, {"start": -1}, "no part"),
        (pcm(), {}, "need their sample_rate"),
        (pcm().tobytes(), {"sample_rate": 8}, "8 Hz"),
    ]:
        with pytest.raises(AudioError, match=reason):
            read(audio, **options)
    with open("/dev/zero", "rb") as endless, pytest.raises(AudioError, match="device"):  # noqa: PTH123
        read(endless)


def test_a_callers_error_is_not_blamed_on_the_audio():
    with pytest.raises(BrokenPipeError), open_input(written(pcm(), 16000)):
        raise BrokenPipeError


@pytest.mark.parametrize(
    "codec, container",
    [("pcm_s16le", "wav"), ("flac", "flac"), ("mp3", "mp3"), ("libopus", "ogg"), ("libopus", "webm")],
)
def test_a_cut_file_gives_its_start_and_says_so(tmp_path, codec, container):
    data = encode(tmp_path / "x", scale(48000, 12), 48000, codec, container).read_bytes()
    samples, damage = read(cut := data[: len(data) * 6 // 10])
    assert pitches(samples[0])[:6] == list(range(300, 900, 100)) and "truncated" in damage
    with open_input(cut) as opened:
        assert opened.seconds() == pytest.approx(samples.shape[1] / 16000, abs=0.2)


@pytest.mark.parametrize(
    "codec, container",
    [("flac", "flac"), ("mp3", "mp3"), ("libopus", "ogg"), ("aac", "ipod"), ("mp2", "mpegts")],
)
def test_reading_goes_on_after_a_hole(tmp_path, codec, container):
    data = bytearray(encode(tmp_path / "x", scale(48000, 12), 48000, codec, container).read_bytes())
    size = len(data) // 12
    data[5 * size : 6 * size] = np.random.default_rng(0).bytes(size)
    samples, damage = read(data)
    assert error_db(samples[0, :32000], read(tmp_path / "x")[0][0, :32000]) < -40
    assert round(pitch(samples[0, -12000:-4000]), -1) == 1400 and samples.shape[1] > 9.5 * 16000 and damage
