"""The steps as tools: on a run's folders, on others, and on data directories that a user has edited."""

import re
import shutil
import sys

import numpy as np
import pytest
from mock_corpora import write_audio
from runs import (
    MADE_UP,
    ROOT,
    call,
    made_up_corpus,
    made_up_speech,
    redone,
    results,
    run,
    score_rows,
    speaker_of,
)
from test_docs import blocks_of

import sublid as api
from sublid.corpus.datadir import read_data_dir, read_keyed
from sublid.corpus.validation import find_problems
from sublid.io.archive import Archive, read_entry

SETS = [*MADE_UP, "systems=pswr-al,swrlm,linear-units,fusion"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A run named demo, on Kaldi data directories whose ids are numbers."""
    work, lines = tmp_path_factory.mktemp("work"), {"wav.scp": [], "utt2spk": [], "utt2lang": []}
    corpus = made_up_corpus(tmp_path_factory.mktemp("corpus"), ("one", "two"), speakers=8, clips=2)
    for path in sorted(corpus.rglob("*.wav")):
        language, speaker = path.parts[-3], f"{int(path.parts[-3] == 'two')}{path.parts[-2][1:]}"
        for name, value in zip(lines, (path, speaker, language)):
            lines[name].append(f"00{speaker}000{path.stem} {value}\n")
    for name, table in lines.items():
        (corpus / name).write_text("".join(table))
    run(work, "--recipe=folders", f"--corpus={corpus}", "--name=demo", sets=SETS)
    return work


@pytest.fixture
def work(finished, tmp_path):
    work = shutil.copytree(finished, tmp_path / "work")
    assert redone(run(work)) == []
    return work


def tool(work, script, *arguments, fails=False):
    return call([sys.executable, ROOT / script, *arguments], fails, cwd=work)


def test_a_corpus_keeps_its_ids_and_the_scores_name_each_file(finished):
    paths = {
        u.id: u.audio.path
        for split in ("train", "dev", "test")
        for u in read_data_dir(finished / "data/demo" / split)
    }
    assert {row["utterance"]: row["path"] for row in score_rows(finished / "exp/demo")} == paths
    assert len(paths) == 32
    assert all(re.fullmatch(r"\d{8}", key) for key in paths)


def test_a_data_directory_has_its_features_and_meets_kaldis_rules(finished):
    train = finished / "data/demo/train"
    assert find_problems(train) == []
    key = min(read_keyed(train / "utt2spk"))
    assert read_entry(read_keyed(train / "feats.scp")[key]).shape == (200, 13)
    assert read_entry(read_keyed(train / "vad.scp")[key]).sum() == 200


def test_symbol_tables_name_the_numbers_of_each_archive_of_units(finished):
    indexes = list((finished / "exp/demo").glob("*/*/units.scp"))
    assert {index.parts[-3] for index in indexes} == {"clusters", "tokens"}
    for index in indexes:
        assert read_keyed(index.with_name("units.txt")) == {f"u{unit}": str(unit) for unit in range(5)}
    assert (finished / "exp/demo/posteriors/languages.txt").read_text() == "one 0\ntwo 1\n"


def test_the_manuals_steps_decode_a_second_data_directory_as_identify_does(work):
    speak, train = speaker_of(), read_data_dir(work / "data/demo/train")
    # New audio under a training utterance's id must not get that utterance's stored scores.
    clips = {train[0].id: speak("en", 0, 0, 8000).samples, "silent": np.zeros(8000)}
    clips["long"] = np.concatenate([speak("es", number, 0, 8000).samples for number in range(30)])
    paths = {key: write_audio(work / f"new_audio/{key}.wav", samples, 8000) for key, samples in clips.items()}
    (work / "steps").symlink_to(ROOT / "steps")
    (work / ".venv").symlink_to(sys.prefix)
    (commands,) = (text for _, _, text in blocks_of(ROOT / "docs/steps.md") if "exp/new/posteriors" in text)
    call(["bash", "-e", "-c", commands], cwd=work)
    model, posteriors = api.load(work / "exp/demo/model"), Archive(work / "exp/new/posteriors/fusion")
    found = {key: model.identify(path) for key, path in paths.items()}
    assert read_keyed(work / "exp/new/posteriors/utt2lang") == {
        k: f.language for k, f in found.items() if k != "silent"
    }
    assert found["long"].speech_seconds > 60
    for key in (train[0].id, "long"):
        assert posteriors[key] == pytest.approx(np.log(list(found[key].scores.values())), abs=1e-4)
    assert redone(run(work)) == []


def test_steps_work_on_combined_and_subset_directories(work):
    tool(work, "utils/combine_data.py", "data/both", "data/demo/dev", "data/demo/train")
    tool(work, "utils/subset_data_dir.py", "--language=two", "data/both", "data/two")
    assert find_problems(work / "data/both") == []
    tool(work, "steps/segment.py", "--config=exp/demo/run.json", "data/two", "elsewhere/segments")
    ours, theirs = Archive(work / "elsewhere/segments/R10/ends"), Archive(work / "exp/demo/segments/R10/ends")
    assert set(ours) == set(read_keyed(work / "data/two/utt2spk")) > set(ours) & set(theirs) > set()
    assert all(np.array_equal(ours[key], theirs[key]) for key in ours if key in theirs)
    tool(work, "steps/extract_features.py", "exp/demo/frontend", "data/two", "elsewhere/features")
    assert "elsewhere/features" in (work / "data/two/feats.scp").read_text()
    assert (work / "exp/demo/results.json").exists()


def test_a_step_names_the_step_that_is_missing_before_it_writes(work):
    tool(work, "utils/subset_data_dir.py", "data/demo/train", "data/bare")
    (work / "data/bare/feats.scp").unlink()
    for arguments, advice in (
        ("segment.py data/bare out", "run steps/extract_features.py first"),
        ("cluster.py exp/none data/demo/train out", "run steps/segment.py first"),
        ("cluster.py exp/demo/units data/demo/train out", "must come from steps/segment.py"),
        ("cluster.py exp/demo/segments data/demo/test out", "made from other data"),
    ):
        assert advice in tool(work, *f"steps/{arguments}".split(), fails=True).stderr
    tool(work, "steps/configure.py", "exp/demo", "--set=segment_rate=5")
    done = tool(
        work,
        "steps/train_units.py",
        "exp/demo/segments",
        "exp/demo/clusters",
        "data/demo/train",
        "out",
        fails=True,
    )
    assert "steps/segment.py has to be run again first" in done.stderr
    assert not (work / "out").exists()


def test_kaldis_own_features_are_neither_used_nor_replaced(work):
    tool(work, "utils/subset_data_dir.py", "data/demo/train", "data/theirs")
    theirs = "".join(f"{key} {work}/mfcc/raw.1.ark:9\n" for key in read_keyed(work / "data/theirs/utt2spk"))
    (work / "data/theirs/feats.scp").write_text(theirs)
    assert (
        "no features from sublid" in tool(work, "steps/segment.py", "data/theirs", "out", fails=True).stderr
    )
    done = tool(work, "steps/extract_features.py", "exp/demo/frontend", "data/theirs", "out", fails=True)
    assert "did not write it" in done.stderr
    assert (work / "data/theirs/feats.scp").read_text() == theirs


def test_a_rerun_trains_on_an_edited_data_directory_and_never_discards_it(work):
    train, before = work / "data/demo/train", results(work / "exp/demo")["counts"]["train"]
    (train / "utt2spk").write_text("".join((train / "utt2spk").read_text().splitlines(keepends=True)[1:]))
    tool(work, "utils/fix_data_dir.py", train)
    edited = (train / "wav.scp").read_text()
    done = run(work)
    assert "prepare_data" not in redone(done)
    assert "31 of 31 utterances keep their features" in done.stdout
    assert results(work / "exp/demo")["counts"]["train"] == before - 1
    assert "would lose those changes" in run(work, "--stage=0", fails=True).stderr
    assert (train / "wav.scp").read_text() == edited
    assert (train / ".backup/1/utt2spk").exists()


@pytest.mark.parametrize(("table", "message"), [("utt2spk", "is in both"), ("wav.scp", "same audio")])
def test_an_edit_that_leaks_test_speech_into_training_is_refused(work, table, message):
    tested = next(iter(read_keyed(work / "data/demo/test" / table).values()))
    if table == "wav.scp":
        tested = shutil.copy(tested, work / "copy.wav")
    first, *others = (work / "data/demo/train" / table).read_text().splitlines(keepends=True)
    (work / "data/demo/train" / table).write_text("".join([f"{first.split()[0]} {tested}\n", *others]))
    assert message in run(work, fails=True).stderr


def test_only_new_and_changed_audio_is_decoded_and_the_result_is_that_of_a_fresh_run(tmp_path):
    corpus = made_up_corpus(tmp_path / "corpus", ("one", "two"), speakers=5, clips=2)
    options = ["--recipe=folders", f"--corpus={corpus}", "--stop-stage=1"]
    run(tmp_path, *options, sets=MADE_UP)
    for speaker in range(5):
        write_audio(corpus / f"three/t{speaker}/0.wav", made_up_speech(3, speaker), 8000)
    write_audio(corpus / "one/s0/0.wav", made_up_speech(1, 99), 8000)
    assert "19 of 25 utterances keep their features" in run(tmp_path, *options).stdout
    run(tmp_path, *options, "--name=fresh", sets=MADE_UP)
    for name in ("feats.ark", "vad.ark", "pieces.ark", "items.jsonl"):
        kept, fresh = (
            (tmp_path / "exp" / each / "features" / name).read_bytes() for each in ("folders", "fresh")
        )
        assert kept == fresh
    tested = len(read_keyed(tmp_path / "data/folders/test/utt2spk"))
    assert f"{25 - tested} of 25 utterances keep" in run(tmp_path, *options, sets=["cut_seconds=2"]).stdout
    assert "keep their" not in run(tmp_path, *options, sets=["lifter=10"]).stdout


def test_how_frames_are_read_is_a_setting_of_stage_2_and_keeps_the_features(work):
    steps = redone(run(work, "--stage=2", "--stop-stage=4", sets=["observations=deltas"]))
    assert steps == ["prepare_frontend", "segment", "cluster", "train_units", "train_phones"]
    assert np.load(work / "exp/demo/units/pooled-R10-L5.npz")["streams"] == [26]
