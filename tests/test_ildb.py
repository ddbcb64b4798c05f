"""The ildb reader, on real clips played through the recorder."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from recorded_corpus import build_recorded_corpus

from sublid.corpus.datadir import read_data_dir
from sublid.corpus.splits import split_by_speaker

SCRIPT = Path(__file__).resolve().parent.parent / "local" / "ildb.py"
pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def corpus(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    return build_recorded_corpus(
        shared / "corpora" / "commonvoice", folder, ("eu", "es"), speakers=5, clips=1
    )


def run(corpus, out_dir, *options):
    return subprocess.run([sys.executable, SCRIPT, *options, corpus, out_dir], capture_output=True, text=True)


def read(corpus, out_dir, *options):
    assert run(corpus, out_dir, *options).stderr == ""
    utterances = read_data_dir(out_dir)
    return utterances, Counter((u.split, u.language, Path(u.audio.path).stem) for u in utterances)


def test_labels_splits_and_free_speech(corpus, tmp_path):
    utterances, counts = read(corpus, tmp_path)
    expected = {("test", "eu", "picture"): 1, ("test", "es", "picture"): 1, ("test", "en", "passage-en"): 2}
    for split, size in (("train", 3), ("dev", 1)):
        expected |= {
            (split, name, prompt): size for name in ("eu", "es") for prompt in ("passage", "picture")
        }
        expected[split, "en", "passage-en"] = 2 * size
    assert counts == expected
    assert len({(u.speaker, u.split) for u in utterances}) == 10
    assert split_by_speaker(utterances, 0.2, 0.2, 0) == (utterances, [])
    assert "free speech in en:" in (tmp_path / "notes.txt").read_text()


def test_personal_details_only_on_request_and_never_in_test(corpus, tmp_path):
    _, counts = read(corpus, tmp_path, "--option=personal=true", "--languages", "eu", "es")
    assert [counts[split, "eu", "personal"] for split in ("train", "dev", "test")] == [3, 1, 0]
    assert (tmp_path / "notes.txt").read_text() == ""


def test_a_passage_that_one_speaker_chose_is_left_out(corpus, tmp_path):
    copy = shutil.copytree(corpus, tmp_path / "copy")
    description = copy / "spk0001" / "passage-en.take.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | {"language": "hi"}))
    utterances, _ = read(copy, tmp_path / "data")
    assert {u.language for u in utterances} == {"en", "es", "eu"}
    assert "hi is left out" in (tmp_path / "data" / "notes.txt").read_text()


def test_damaged_and_foreign_folders_are_refused(corpus, tmp_path):
    assert "no takes" in run(tmp_path, tmp_path / "data").stderr
    shutil.copytree(corpus / "spk0001", tmp_path / "spk0001")
    assert "no free speech to test on" in run(tmp_path, tmp_path / "data").stderr
    (tmp_path / "spk0001" / "picture.take.json").write_text("{")
    assert "picture.take.json is missing or damaged" in run(tmp_path, tmp_path / "data").stderr
