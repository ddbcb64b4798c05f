"""How tables and options name a piece of audio: in an archive, by its channel, and by its times."""

import argparse
import io

import numpy as np
import pytest
import soundfile
from conftest import ROOT

from sublid.batch.lists import read_list
from sublid.commands.shared import add_audio_options
from sublid.corpus.audio_keys import audio_key
from sublid.corpus.inspection import Inspection, inspect_audio
from sublid.corpus.listing import list_corpus
from sublid.corpus.marks import make_marks
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.io.audio import Source, stream_audio
from sublid.io.inputs import open_input
from sublid.stages.corpora import respellings


def test_recordings_in_kaldis_and_espnets_archives(tmp_path):
    clips, archive, lines = np.random.default_rng(0).integers(-9000, 9000, (3, 4000), np.int16), b"", ""
    for key, samples, kind in zip("abc", clips, ("WAV", "FLAC", "WAV")):
        soundfile.write(file := io.BytesIO(), samples, 16000, format=kind)
        header = b"AUDIO\2" + len(file.getvalue()).to_bytes(2, "little") if kind == "FLAC" else b""
        lines += f"{key} dump/x.ark:{len(archive) + 2}\n"
        archive += f"{key} ".encode() + header + file.getvalue()
    for name, content in {"dump/x.ark": archive, "data/en/wav.scp": lines.encode()}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(content)
    place = {"scripts": ROOT / "local", "out_dir": tmp_path / "out"}
    utterances = list_corpus(corpus=tmp_path / "data", readers=["kaldi"], **place)
    for samples, utterance, entry in zip(
        clips, utterances, read_list(f"{tmp_path}/data/en", False), strict=True
    ):
        assert np.array_equal(np.concatenate(list(stream_audio(utterance.audio, 16000))), samples / 32768)
        with open_input(entry.source) as opened:
            assert np.array_equal(np.hstack(list(opened.blocks(16000)))[0], samples / 32768)
    assert len({inspect_audio(utterance).file_checksum for utterance in utterances}) == 3
    assert "no audio at byte 3" in inspect_audio(Utterance("", Source(f"{tmp_path}/dump/x.ark:3"), "")).reason
    before = audio_key(utterances[2].audio)
    (tmp_path / "dump/x.ark").write_bytes(archive[:-3000])
    assert audio_key(utterances[2].audio) != before and "truncated" in inspect_audio(utterances[2]).reason


def channels_of(path, *cells):
    path.write_text("path,channel\n" + "".join(f"a.wav,{cell}\n" for cell in cells))
    return [entry.source.channel for entry in read_list(str(path), False)]


def test_a_table_counts_channels_from_1(tmp_path):
    assert channels_of(tmp_path / "m.csv", "1", "2.0", "Left", "right", "A", "b", "") == [
        0,
        1,
        0,
        1,
        0,
        1,
        None,
    ]
    with pytest.raises(SublidError, match="line 3: the channel is 0, but tables count from 1"):
        channels_of(tmp_path / "m.csv", "1", "0")


def test_the_option_counts_channels_from_0():
    parser = argparse.ArgumentParser(exit_on_error=False)
    add_audio_options(parser)
    found = [parser.parse_args(["a.wav", "--channel", name]).channel for name in ("0", "1", "left", "B")]
    assert found == [0, 1, 0, 1]
    with pytest.raises(argparse.ArgumentError, match="write 0, left or A for the first"):
        parser.parse_args(["a.wav", "--channel=-1"])
    message = r"count from 0 \(0 to 1\), and tables count from 1 \(1 to 2\)"
    with pytest.raises(SublidError, match=message), open_input(np.ones((99, 2)), sample_rate=8000, channel=2):
        pass


def test_marks_allow_for_rounded_times_as_splits_do():
    def heard(start, end):
        return Utterance("u", Source("a.wav", start, end), "en"), Inspection(1, f"{start}", file_checksum="f")

    marks = make_marks([heard(5, 10.01)])
    assert [marks.has_recording(*heard(*times)) for times in ((10, 12), (1, 5.01), (9.9, 12))] == [
        False,
        False,
        True,
    ]


def test_a_label_is_respelt_only_if_one_fits():
    assert respellings(["zh", "German", "en"], ["zh-CN", "zh-TW", "de", "en"]) == {"German": "de"}
