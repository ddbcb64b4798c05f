"""A manifest's times and ids, and the columns that it does not use."""

import runpy
import sys

import numpy as np
import pytest
from conftest import ROOT
from mock_corpora import write_audio

from sublid.corpus.datadir import read_data_dir
from sublid.corpus.listing import reader_notes


@pytest.fixture
def read(tmp_path, monkeypatch):
    """The utterances and notes for more columns about a.wav, which lasts 9.64 s."""
    write_audio(tmp_path / "a.wav", np.zeros(77_120), 8000)

    def run(columns, *rows, flags=()):
        table, out_dir = tmp_path / "m.csv", tmp_path / "out"
        table.write_text(f"path,language,{columns}\n" + "".join(f"a.wav,en,{row}\n" for row in rows))
        monkeypatch.setattr(sys, "argv", ["manifest", *flags, str(table), str(out_dir)])
        runpy.run_path(str(ROOT / "local" / "manifest.py"), run_name="__main__")
        return read_data_dir(out_dir), " ".join(reader_notes(out_dir))

    return run


@pytest.mark.parametrize(
    "columns, row, span",
    [
        ("start_time,end_time", "1,2.5", (1, 2.5)),
        ("Begin (s),stopTime", "1,2.5", (1, 2.5)),
        ("onset,offset", "1,2.5", (1, 2.5)),
        ("offset,duration", "0.1,0.2", (0.1, 0.3)),
        ("end,dur", "2.5,1.5", (1, 2.5)),
        ("start,offset,end,duration", "1,1.0,2.54,1.5", (1, 2.54)),
        ("start_ms,duration[ms]", "1000,1500", (1, 2.5)),
        ("start,end", "0:01,00:00:02.5", (1, 2.5)),
        ("start,end,duration", "1,2.5,9.64", (1, 2.5)),
        ("offset,duration", "0,9", (0, 9)),
        ("offset,duration", "0,9.6", (0, None)),
        ("offset,duration", "0.3,10", (0.3, None)),
        ("offset,duration", "2,9.64", (2, None)),
        *(("duration", length, (0, None)) for length in ("9.64", "9.6", "10", "9", "9.68", "")),
    ],
)
def test_times(read, columns, row, span):
    (utterance,), notes = read(columns, row)
    assert (utterance.audio.start, utterance.audio.end) == span and not notes


def test_a_short_duration_alone_takes_the_beginning_and_says_so(read):
    (utterance,), notes = read("duration", "3")
    assert utterance.audio.end == 3 and "only the beginning" in notes


@pytest.mark.parametrize(
    "columns, row, message",
    [
        ("start,end,duration", "1,3,3", "not the duration"),
        ("start,stop,duration", "8000,16000,1", "in seconds"),
        ("start,start_time", "1,2", "start and start_time both"),
        ("start,end", "1000,2000", "milliseconds"),
        ("duration", "77120", "samples"),
        ("start_sample,end_sample", "0,8000", "counts samples"),
        ("offset,duration", "1,0", "above 0"),
        ("duration", "-1", "above 0"),
        ("duration", "long", "column duration"),
    ],
)
def test_times_that_cannot_be_right(read, columns, row, message):
    with pytest.raises(SystemExit, match=f"line 2: .*{message}"):
        read(columns, row)


def test_rows_with_one_start_keep_their_ids_in_any_order(read):
    utterances, _ = read("start,end", "1,2", "1,3")
    assert len(utterances) == 2 and utterances == read("start,end", "1,3", "1,2")[0]


def test_unused_columns_are_named(read):
    _, notes = read("age,file,fold,,speaker", "30,b.wav,1,7,ann")
    assert notes.endswith("not used: age, file, fold (it needs the option test_fold), one without a name")


def test_ids_and_their_phones(read, tmp_path):
    (tmp_path / "p.ctm").write_text("a 1 1 0.5 x\n")
    table = ("id,utt_id,start,end", "7,one,1,2", "7,two,3,4")
    (one, two), notes = read(*table, flags=["--option=phones=p.ctm"])
    assert (one.id[:3], two.id[:3], one.phones) == (
        "one",
        "two",
        ((0, 0.5, "x"),),
    ) and "not used: id" in notes
    (tmp_path / "p.ctm").write_text("two 1 0 0.5 y\n")
    assert read(*table, flags=["--option=phones=p.ctm"])[0][1].phones == ((0, 0.5, "y"),)
    assert "not used: utterance" in read("utterance", "good morning")[1]
