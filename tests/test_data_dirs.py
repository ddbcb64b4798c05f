"""Writing, reading, validating, fixing and subsetting Kaldi data directories, and the tables beside them."""

import csv
import os
import pickle
import re
import runpy
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st
from mock_corpora import noise, write_audio

from sublid.corpus.datadir import read_data_dir, read_keyed, write_data_dir
from sublid.corpus.editing import combine_data_dirs
from sublid.corpus.ids import with_safe_ids
from sublid.corpus.utterance import Utterance
from sublid.corpus.validation import find_problems
from sublid.errors import SublidError
from sublid.io.archive import write_archive
from sublid.io.source import Source
from sublid.io.tables import write_table
from sublid.io.transcripts import ctm_text, textgrid_text

LABELS = st.text("ab1_-. %20|+=é\t\n\u00a0", min_size=1, max_size=4)
SOURCES = st.builds(
    Source,
    LABELS.map(lambda name: f"/audio/x{name}"),
    st.sampled_from([0.0, 0.0000625]),
    st.sampled_from([None, 2.5]),
    st.sampled_from([None, 0, 1]),
) | st.just(Source("sox 'a  b.wav' -t wav - |", command=True))
UTTERANCES = st.builds(
    Utterance,
    LABELS,
    SOURCES,
    LABELS,
    st.just("") | LABELS,
    st.sampled_from(["", "test"]),
    st.sampled_from(["", 'él "dijo']),
    st.just(()) | LABELS.map(lambda label: ((0.0, 0.1, "sil"), (0.1, 0.3, label))),
    st.sampled_from([0.0, 1 / 3]),
)


@given(st.lists(UTTERANCES, min_size=1, max_size=8, unique_by=lambda u: u.id))
def test_every_field_survives_and_kaldis_order_holds(tmp_path_factory, utterances):
    folder = tmp_path_factory.getbasetemp() / "round trip"
    utterances = sorted(with_safe_ids(utterances), key=lambda u: u.id)
    write_data_dir(folder, utterances)
    assert read_data_dir(folder) == utterances
    assert all(re.fullmatch(r"\w[\w.:+@-]*", u.id) for u in utterances)
    for keys in ([], ["-k2"]):
        subprocess.run(
            ["sort", "-c", *keys, folder / "utt2spk"], env=os.environ | {"LC_ALL": "C"}, check=True
        )


def test_audio_beside_the_directory_moves_with_it(tmp_path):
    inside, outside = tmp_path / "work" / "run" / "audio" / "a.wav", f"{tmp_path}/caf\udce9.wav"
    utterances = [Utterance("a", Source(str(inside)), "en"), Utterance("b", Source(outside), "en")]
    write_data_dir(tmp_path / "work" / "run" / "train", utterances)
    moved = (tmp_path / "work").rename(tmp_path / "moved")
    paths = [utterance.audio.path for utterance in read_data_dir(moved / "run" / "train")]
    assert paths == [f"{moved}/run/audio/a.wav", outside]


@pytest.fixture
def util(monkeypatch, capsys):
    def run(name, *args):
        monkeypatch.setattr(sys, "argv", [name, *map(str, args)])
        runpy.run_path(str(ROOT / "utils" / f"{name}_data_dir.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.fixture
def untidy(tmp_path):
    """Unsorted, with compressed features, ids that break speaker order, and two utterances that must go."""
    folder = tmp_path / "data" / "all"
    write_audio(folder / "r.wav", noise("en", 0, 0, 8000).samples, 8000)
    tables = {
        "wav.scp": "r r.wav\nunused r.wav\n",
        "segments": "1_2 r 0 0.1\n13_1 r 0.1 0.2\n2_1 r 0.2 0.3\n2_2 r 0.3 0.2\n2_3 r 0 0.1\n",
        "utt2spk": "1_2 1\r\n13_1 13\r\n1_2 1\r\n2_1 2\r\n2_2 2\r\n2_3 2\r\n",
        "utt2lang": "2_1 es\n1_2 en\n13_1 en\n2_2 es\n2_3 es\n2_3 en\n",
        "text": "1_2 one  two\n",
        "spk2gender": "1 f\n13 m\n2 f\n9 m\n",
        "phones.ctm": "1_2 1 0 0.05 a\n1_2 1 0.05 0.05 b\n",
    }
    for name, content in tables.items():
        (folder / name).write_bytes(content.encode())
    features = {
        key: np.full((20, 3), n, np.float32) for n, key in enumerate(["1_2", "13_1", "2_1", "2_2", "2_3"])
    }
    write_archive(tmp_path / "feats", features.items())
    (tmp_path / "feats.scp").rename(folder / "feats.scp")
    return folder


def test_validate_names_each_fault(util, untidy):
    with pytest.raises(SystemExit) as stop:
        util("validate", untidy)
    for fault in (
        "spk2utt is missing",
        "byte order",
        "repeats a key",
        "Windows",
        "speaker order",
        "text lacks 4",
    ):
        assert fault in str(stop.value)
    assert "feats.scp, 1_2" not in str(stop.value)


def test_fix_repairs_keeps_a_backup_and_then_has_nothing_to_do(util, untidy):
    before = {path.name: path.read_bytes() for path in untidy.iterdir() if path.name != "r.wav"}
    location = read_keyed(untidy / "feats.scp")["13_1"]
    report = util("fix", untidy)
    assert "dropped 2_2: segments" in report and "dropped 2_3: it is missing from utt2lang" in report
    assert {path.name: path.read_bytes() for path in (untidy / ".backup" / "1").iterdir()} == before
    assert (untidy / "spk2utt").read_text() == "1 1-1_2\n13 13-13_1\n2 2-2_1\n"
    assert (untidy / "text").read_text() == "1-1_2 one  two\n13-13_1\n2-2_1\n"
    assert read_keyed(untidy / "feats.scp")["13-13_1"] == location
    assert read_data_dir(untidy)[0].phones == ((0, 0.05, "a"), (0.05, 0.1, "b"))
    assert "is valid" in util("validate", "--decode", untidy)
    assert util("fix", untidy) == "nothing to fix\n"


def test_fix_never_empties_a_directory(util, untidy):
    (untidy / "utt2lang").write_text("other en\n")
    with pytest.raises(SystemExit, match="unchanged"):
        util("fix", untidy)
    assert (untidy / "text").read_text() == "1_2 one  two\n"


def test_subset_carries_every_table(util, untidy, tmp_path):
    with pytest.raises(SystemExit, match="fix_data_dir"):
        util("subset", untidy, tmp_path / "es")
    util("fix", untidy)
    util("subset", "--language", "es", untidy, tmp_path / "es")
    assert read_data_dir(tmp_path / "es") == read_data_dir(untidy)[2:]
    assert (tmp_path / "es" / "spk2gender").read_text() == "2 f\n"
    assert list(read_keyed(tmp_path / "es" / "feats.scp")) == ["2-2_1"]
    util("subset", "--per-language", 1, untidy, tmp_path / "few")
    assert sorted(u.language for u in read_data_dir(tmp_path / "few")) == ["en", "es"]
    (tmp_path / "speakers").write_text("13\n")
    util("subset", "--spk-list", tmp_path / "speakers", untidy, tmp_path / "one")
    assert [u.id for u in read_data_dir(tmp_path / "one")] == ["13-13_1"]
    assert find_problems(tmp_path / "es") == find_problems(tmp_path / "one") == []
    with pytest.raises(SystemExit, match="not empty"):
        util("subset", untidy, untidy)


def test_validate_runs_nothing_from_an_scp(util, untidy, tmp_path):
    util("fix", untidy)
    mark, scp = tmp_path / "ran", untidy / "feats.scp"
    (tmp_path / "pickled.ark").write_bytes(b"1-1_2 PKL" + pickle.dumps(np.ones((2, 3))))
    scp.write_text(
        f"1-1_2 {tmp_path}/pickled.ark:6\n13-13_1 touch {mark} |\n2-2_1 {tmp_path}/feats.ark:99999\n"
    )
    (untidy / "wav.scp").write_text(f"r touch {mark} |\n")
    problems = find_problems(untidy, decode=True)
    assert [problem.split()[0] for problem in problems[3:]] == ["feats.scp,"] * 3
    assert "--allow-pipes" in problems[0] and not mark.exists()


@pytest.mark.parametrize("name, delimiter", [("t.csv", ","), ("t.tsv", "\t")])
def test_labels_stay_text_in_a_spreadsheet_and_numbers_stay_numbers(tmp_path, name, delimiter):
    write_table(tmp_path / name, ["@a", "b"], [["=1+1", -1.5], ["-2+3", "-1e-3"], ['a,\t"b', "\r=1"]])
    with (tmp_path / name).open(newline="") as file:
        rows = list(csv.reader(file, delimiter=delimiter))
    assert rows == [["'@a", "b"], ["'=1+1", "-1.5"], ["'-2+3", "-1e-3"], ['a,\t"b', "' =1"]]


def test_ctm_and_textgrid():
    tier = [(0.1, 0.3, 'a "b'), (0.5, 10.0, "c")]
    assert ctm_text("my file", tier) == 'my%20file 1 0.1 0.2 a%20"b\nmy%20file 1 0.5 9.5 c\n'
    grid = textgrid_text({"units": tier}, 12.0)
    assert re.findall(r"xmin = (.*)\n +xmax = (.*)\n +text = (.*)", grid) == [
        ("0", "0.1", '""'),
        ("0.1", "0.3", '"a ""b"'),
        ("0.3", "0.5", '""'),
        ("0.5", "10", '"c"'),
        ("10", "12", '""'),
    ]
    assert "xmax = 12\ntiers? <exists>\nsize = 1\n" in grid and "intervals: size = 5\n" in grid


def named(*pairs):
    return [
        Utterance(key, Source(f"/audio/{number}.wav"), "en", speaker)
        for number, (key, speaker) in enumerate(pairs)
    ]


@pytest.mark.parametrize(
    ("pairs", "ids"),
    [
        ([("001140008", "0114"), ("000010011", "0001")], ["001140008", "000010011"]),
        ([("sw1-A_01", "sw1-A"), ("sw1-B_01", "sw1-B"), ("x.1", "")], ["sw1-A_01", "sw1-B_01", "x.1"]),
        ([("call1", "bob"), ("call2", "ann")], ["bob-call1", "ann-call2"]),
    ],
)
def test_valid_ids_are_kept(pairs, ids, tmp_path):
    write_data_dir(tmp_path, with_safe_ids(named(*pairs)))
    assert {u.id: u.speaker for u in read_data_dir(tmp_path)} == {
        key: pair[1] for key, pair in zip(ids, pairs)
    }
    assert [problem for problem in find_problems(tmp_path) if "does not exist" not in problem] == []


@pytest.mark.parametrize("key", ["a b", "a/b", "$(a)", "-a", "b", "1.wav", "b+cut1-00000"])
def test_one_unsafe_or_repeated_id_gives_new_ids_to_all(key):
    assert all(
        re.fullmatch(r"ann-\w+_[0-9a-f]{12}", u.id) for u in with_safe_ids(named(("b", "ann"), (key, "ann")))
    )


def test_combined_directories_keep_every_field(tmp_path):
    whole = Utterance("ann-1", Source(str(tmp_path / "one/a.wav")), "en", "ann", text="hello", duration=2.0)
    part = Utterance("bob-1", Source("/b.wav", 1.0, 2.5, channel=1), "eu", "bob")
    write_data_dir(tmp_path / "one/data", [whole])
    write_data_dir(tmp_path / "two", [part])
    notes = combine_data_dirs(
        [tmp_path / "two", tmp_path / "one/data", tmp_path / "two"], tmp_path / "far/both"
    )
    assert read_data_dir(tmp_path / "far/both") == [replace(whole, duration=0), part]
    assert "left out utt2dur" in notes[0]
    write_data_dir(tmp_path / "three", [replace(whole, language="es")])
    with pytest.raises(SublidError, match="ann-1 has another utt2lang"):
        combine_data_dirs([tmp_path / "one/data", tmp_path / "three"], tmp_path / "clash")
    assert not (tmp_path / "clash").exists()
