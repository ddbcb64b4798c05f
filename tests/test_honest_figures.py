"""Figures that would flatter a model are left out, or come with a warning."""

import shutil

import numpy as np
import pytest
import soundfile
from mock_corpora import write_audio
from runs import MADE_UP, ROOT, made_up_speech, results, run, score_rows, sublid

from sublid.corpus.datadir import read_data_dir

SPEAKERS = [f"Speaker{letter}" for letter in "ABCDEFGH"]


def with_pauses(step, seed):
    """The pauses' noise is louder in the second language."""
    noise = 0.0003 * 10**step * np.random.default_rng(seed).standard_normal(8000)
    return np.concatenate([noise, made_up_speech(step, seed, 20), noise])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    work = tmp_path_factory.mktemp("work")
    for step, speaker, clip in np.ndindex(2, len(SPEAKERS), 4):
        path = work / "corpus" / ("one", "two")[step] / SPEAKERS[speaker] / f"{clip}.wav"
        write_audio(path, with_pauses(step + 1, (step, speaker, clip)), 8000)
    done = run(work, "--recipe=folders", f"--corpus={work}/corpus", sets=[*MADE_UP, "systems=swrlm"])
    return work, done.stdout


def utterances(work, *splits):
    return [utterance for split in splits for utterance in read_data_dir(work / "data/folders" / split)]


def evaluate(work, corpus, output, *options, fails=False):
    model = work / "exp/folders/model"
    options = ["--model", model, "--corpus", corpus, "--output", output, "--set=cut_seconds=", *options]
    return sublid("evaluate", *options, fails=fails)


def test_a_telltale_channel_is_among_the_closing_warnings_and_in_the_results(trained):
    work, printed = trained
    found = results(work / "exp/folders")
    assert found["control"]["accuracy"] == 1
    assert any("Non-speech alone" in warning for warning in found["warnings"])
    assert "warning: Non-speech alone" in printed.split("Accuracy in %")[1]


def test_evaluating_on_the_training_corpus_uses_only_its_test_speakers(trained, tmp_path):
    work, _ = trained
    for options in ([], ["--new-speakers"]):
        assert "left out because" in evaluate(work, work / "corpus", tmp_path, *options).stdout
        assert {row["utterance"] for row in score_rows(tmp_path)} == {u.id for u in utterances(work, "test")}
    assert "no new" in evaluate(work, work / "data/folders/dev", tmp_path, fails=True).stderr


def test_copies_parts_and_new_takes_of_training_speech_are_recognised(trained, tmp_path):
    work, _ = trained
    heard = utterances(work, "train")[0]
    shutil.copy(heard.audio.path, tmp_path / "renamed.wav")
    write_audio(tmp_path / "recoded.flac", *soundfile.read(heard.audio.path, dtype="int16"), "FLAC")
    for number in (1, 2):
        write_audio(tmp_path / f"new{number}.wav", with_pauses(1, number), 8000)
    rows = ["renamed.wav,one,x,1,3", "recoded.flac,one,x,,", f"new1.wav,one,{heard.speaker.upper()},,"]
    (tmp_path / "list.csv").write_text(
        "\n".join(["path,language,speaker,start,end", *rows, "new2.wav,one,x,,"])
    )
    evaluate(work, tmp_path / "list.csv", tmp_path / "out")
    assert ["new2" in row["utterance"] for row in score_rows(tmp_path / "out")] == [True]


def test_the_model_holds_no_speakers_name(trained):
    for path in (path for path in (trained[0] / "exp/folders/model").rglob("*") if path.is_file()):
        for encoding in ("utf-8", "utf-32-le"):
            assert "speakera".encode(encoding) not in path.read_bytes().lower()


def test_a_model_without_marks_says_that_it_cannot_tell(tmp_path):
    stored = ROOT / "tests/data/model-1"
    (tmp_path / "list.csv").write_text(f"path,language\n{stored / 'clip.flac'},es\n")
    done = sublid("evaluate", "--model", stored / "model", "--corpus=list.csv", cwd=tmp_path)
    assert "no marks of its training speech" in done.stdout
