"""sublid replaces and deletes only what it wrote."""

import json
import shutil
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from runs import MADE_UP, ROOT, call, made_up_corpus, redone, run, sublid

from sublid.errors import SublidError
from sublid.io import outputs
from sublid.io.ledger import list_files
from sublid.io.outputs import replacing


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def write(folder, names, text):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def replace(folder, names, text):
    with replacing(folder, "go elsewhere", folder=True) as partial:
        write(partial, names, text)


NAMES = st.sets(st.sampled_from(["a", "b", ".c", "d/a", "d/b", "d/e/a", "f/a"]))


@given(first=NAMES, added=NAMES, second=NAMES)
def test_a_users_file_survives_any_replacement(tmp_path_factory, first, added, second):
    folder = tmp_path_factory.mktemp("parent") / "out"
    replace(folder, first, "first")
    write(folder, added, "the user's")
    before = contents(folder)
    if added & (first | second):
        with pytest.raises(SublidError, match="go elsewhere"):
            replace(folder, second, "second")
        assert contents(folder) == before
    else:
        replace(folder, second, "second")
        assert contents(folder) == dict.fromkeys(second, b"second") | dict.fromkeys(added, b"the user's")
    assert sorted(path.name for path in folder.parent.iterdir()) == [".sublid", "out"]


@pytest.mark.parametrize("moved", [False, True])
def test_an_output_is_still_ours_after_crashes_in_mid_replacement(tmp_path, monkeypatch, moved):
    move_in = outputs._move_in

    def crash(*arguments):
        if moved:
            move_in(*arguments)
        raise KeyboardInterrupt

    replace(tmp_path / "out", ["a", "b"], "first")
    monkeypatch.setattr(outputs, "_move_in", crash)
    for text in ("second", "third"):
        with pytest.raises(KeyboardInterrupt):
            replace(tmp_path / "out", ["a", text], text)
    monkeypatch.undo()
    replace(tmp_path / "out", ["c"], "last")
    assert contents(tmp_path / "out") == {"c": b"last"}


def test_links_are_neither_followed_nor_replaced(tmp_path):
    write(tmp_path, ["theirs/a"], "the user's")
    (tmp_path / "link").symlink_to(tmp_path / "theirs")
    replace(tmp_path / "out", [], "")
    (tmp_path / "out/d").symlink_to(tmp_path / "theirs")
    for folder in ("link", "out"):
        with pytest.raises(SublidError, match="did not write"):
            replace(tmp_path / folder, ["d/b"], "ours")
    assert contents(tmp_path / "theirs") == {"a": b"the user's"}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    work = tmp_path_factory.mktemp("work")
    corpus = made_up_corpus(tmp_path_factory.mktemp("corpus"), ("one", "two"), clips=2)
    run(work, "--recipe=folders", f"--corpus={corpus}", "--name=x", sets=[*MADE_UP, "systems=swrlm"])
    return work


@pytest.fixture
def work(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "work")


def test_a_corpus_in_the_runs_own_data_folder_is_refused_untouched(tmp_path):
    for split in ("train", "test"):
        made_up_corpus(tmp_path / "data/mine" / split, speakers=1, clips=1)
    before = contents(tmp_path)
    done = run(tmp_path, "--recipe=folders", f"--corpus={tmp_path}/data/mine", "--name=mine", fails=True)
    assert "--name" in done.stderr
    assert contents(tmp_path) == before
    assert not (tmp_path / "exp").exists()


def test_nor_does_a_run_that_had_no_corpus_take_one_in_its_data_folder(tmp_path):
    run(tmp_path, "--recipe=folders", fails=True)
    corpus = made_up_corpus(tmp_path / "data/folders", speakers=1, clips=1)
    assert "--name" in run(tmp_path, "--name=folders", f"--corpus={corpus}", fails=True).stderr


@pytest.mark.parametrize("name", ["data/demo/train/wav.scp", "exp/demo/model/final.mdl", "exp/demo/run.json"])
def test_a_run_does_not_start_in_someone_elses_folders(tmp_path, name):
    write(tmp_path, [name], "{}")
    assert "--name" in run(tmp_path, fails=True).stderr
    assert contents(tmp_path) == {name: b"{}"}


def test_files_that_a_user_adds_to_a_run_outlive_a_rerun(work):
    names = ["exp/x/model.old/a", "exp/x/model/README", "exp/x/features/mine.scp", "exp/x/features/mine.ark"]
    names += ["data/x/train/.backup/1/utt2spk", "data/x/train/notes", "data/x/train.old/a"]
    write(work, names, "key other.ark:4\n")
    run(work, "--name=x", "--stage=0")
    assert {(work / name).read_text() for name in names} == {"key other.ark:4\n"}


def test_edited_results_are_not_replaced(work):
    (work / "exp/x/scores.tsv").write_text("with my notes")
    assert "scores.tsv was changed" in run(work, "--name=x", "--stage=9", fails=True).stderr
    assert (work / "exp/x/scores.tsv").read_text() == "with my notes"


def test_no_tool_writes_over_a_users_file(finished, tmp_path):
    model, test = finished / "exp/x/model", finished / "data/x/test"
    clip = (test / "wav.scp").read_text().split()[1]
    names = ["out/wav.scp", "out/segments", "out/results.json", f"out/{clip.rpartition('/')[2][:-4]}.ctm"]
    write(tmp_path, names, "the user's")
    before = contents(tmp_path)
    for script, *arguments in (
        ("local/kaldi.py", test, "out"),
        ("local/demo.py", "none", "out"),
        ("utils/subset_data_dir.py", test, "out"),
        ("utils/export_tiers.py", finished / "exp/x", "out"),
        ("utils/export_pomegranate.py", next((model / "units").iterdir()), "out/results.json"),
    ):
        assert "out" in call([sys.executable, ROOT / script, *arguments], fails=True, cwd=tmp_path).stderr
    for command, *arguments in (("evaluate", "--corpus", test), ("tokenize", clip)):
        done = sublid(command, "--model", model, "--output=out", *arguments, fails=True, cwd=tmp_path)
        assert "--output" in done.stderr
    assert contents(tmp_path) == before


def test_a_slip_on_the_command_line_does_not_replace_another_steps_output(work):
    before = contents(work / "data") | contents(work / "exp/x/model")
    for command in ("steps/segment.py data/x/train data/x/test", "local/kaldi.py data/x/test exp/x/model"):
        script, *arguments = command.split()
        assert (
            "holds the output of steps/"
            in call([sys.executable, ROOT / script, *arguments], True, cwd=work).stderr
        )
    assert before.items() <= (contents(work / "data") | contents(work / "exp/x/model")).items()


def test_a_sweep_does_not_write_over_a_users_table(work):
    write(work, ["exp/x/sweep/sweep.csv"], "the user's")
    done = sublid("sweep", "--name=x", f"--work-dir={work}", "--grid=num_units=5", "--nj=1", fails=True)
    assert "sweep.csv exists" in done.stderr
    assert (work / "exp/x/sweep/sweep.csv").read_text() == "the user's"


def test_a_run_of_the_first_release_is_taken_over_but_its_edits_are_not_lost(work):
    """That release listed each step's files in records/, and had no ledgers."""
    for number, ledger in enumerate(work.glob("*/x/.sublid/*.json")):
        name = f"{ledger.parts[-4]}/{ledger.stem}"
        if ledger.stem == "features":
            (work / "exp/x/features/items.jsonl").write_text('["a", "list", "of", "fields"]\n')
            ledger.write_text(json.dumps({"files": list_files(work / "exp/x/features")}))
        if "files" in (listed := json.loads(ledger.read_text())):
            write(
                work,
                [f"exp/x/records/{number}.json"],
                json.dumps({"outputs": {name: {"files": listed["files"]}}}),
            )
    for path in [*work.glob("*/x/.sublid"), *work.glob("data/x/*/.sublid"), *work.glob("data/x/*/[fv]*.scp")]:
        outputs.remove(path)
    table, text = work / "data/x/dev/utt2lang", (work / "data/x/dev/utt2lang").read_text()
    table.write_text(text.replace("one", "two"))
    assert "utt2lang was changed" in run(work, "--name=x", fails=True).stderr
    table.write_text(text)
    assert "extract_features" in redone(run(work, "--name=x", "--stop-stage=1"))
