"""Batches as a user runs them: their tables, their guards, and what a repeated command does again."""

import csv
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import soundfile
from runs import ENVIRONMENT, ROOT, sublid

import sublid as api
from sublid import cli
from sublid.batch import jobs
from sublid.io.source import Source
from sublid.model import Model
from sublid.workflow import progress
from sublid.workflow.processes import in_chunks, map_chunks

MODEL, CLIP = ROOT / "tests/data/model-1-encoder/model", ROOT / "tests/data/model-1/clip.flac"


@pytest.fixture
def identify(tmp_path, monkeypatch):
    """Runs the command in this process, in a folder with three clips. Gives its status or message."""
    for name in "abc":
        shutil.copy(CLIP, tmp_path / f"{name}.flac")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "prepare_process", lambda: None)

    def run(*arguments, model=MODEL):
        monkeypatch.setattr(sys, "argv", ["sublid", "identify", f"--model={model}", "--force", *arguments])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code

    return run


@pytest.fixture
def heard(tmp_path, monkeypatch):
    """Gives the names of the files that were identified since the last call. Two names stand for fatal files."""
    real, log = Model.identify, tmp_path / "heard"

    def noted(model, audio, **options):
        name = Path(getattr(audio, "path", audio)).stem
        with log.open("a") as file:
            print(name, file=file)
        if name == "fatal":
            os._exit(9)
        if name == "huge":
            raise MemoryError
        return real(model, audio, **options)

    def since():
        log.touch()
        names = log.read_text().split()
        log.unlink()
        return names

    monkeypatch.setattr(Model, "identify", noted)
    if sys.platform == "darwin":
        pytest.skip("only a forked worker has the patch")
    return since


def rows_of(name):
    with Path(name).open(encoding="utf-8", errors="surrogateescape", newline="") as table:
        return list(csv.DictReader(table, delimiter="," if name.endswith(".csv") else "\t"))


def test_a_list_gives_a_row_an_input_in_order_and_goes_on_after_a_bad_file(identify):
    for name in ("=1.flac", "caf\udce9.flac"):
        shutil.copy(CLIP, name)
    Path("list").write_bytes(b"b.flac\nmissing.wav\n=1.flac\ncaf\xe9.flac\nb.flac\n")
    assert identify("--list=list", "--output=out.csv") == identify("--list=list", "--output=out.jsonl") == 1
    rows, expected = rows_of("out.csv"), api.load(MODEL).identify(CLIP, force=True)
    assert list(rows[0])[:5] == ["id", "path", "language", "score", "speech_seconds"]
    assert [row["id"] for row in rows] == ["b.flac", "missing.wav", "'=1.flac", "caf\udce9.flac", "b.flac"]
    assert rows.pop(1)["reason"].startswith("unreadable file: cannot be read")
    assert {(row["language"], row["reason"]) for row in rows} == {(expected.language, "")}
    assert float(rows[0]["score"]) == pytest.approx(expected.scores[expected.language], abs=1e-4)
    objects = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [each["id"] for each in objects[2:4]] == ["=1.flac", "caf\udce9.flac"]
    assert objects[0]["scores"] == pytest.approx(expected.scores)


def test_without_an_output_a_list_prints_what_arguments_do(identify, capsys):
    assert identify("b.flac", "a.flac", "--json", "--timeline") == 0
    piped = sublid(
        "identify", "--model", MODEL, "--force", "--json", "--timeline", "--list=-", input="b.flac\na.flac"
    )
    assert piped.stdout == capsys.readouterr().out != ""


def test_segments_are_worked_by_recording_and_given_in_the_users_order(identify, heard, capsys):
    Path("m.csv").write_text("id,file,start,end\nz,a.flac,0,1\ny,b.flac,0,1\nx,a.flac,0.5,1.5\n")
    assert identify("--list=m.csv") == 0 and heard() == ["a", "a", "b"]
    assert [line[0] for line in capsys.readouterr().out.splitlines()] == ["z", "y", "x"]
    assert identify("--list=m.csv", "--output=out.tsv", "--timeline") == 0 and heard() == ["a", "a", "b"]
    last, expected = rows_of("out.tsv")[2], api.load(MODEL).identify(Source("a.flac", 0.5, 1.5), force=True)
    assert (last["id"], last["start"], last["end"]) == ("x", "0.5", "1.5")
    assert float(last["score"]) == pytest.approx(max(expected.scores.values()), abs=1e-4)
    assert json.loads(last["spans"])


def test_a_rows_channel_comes_before_the_option(identify):
    samples, rate = soundfile.read(CLIP)
    soundfile.write("call.wav", samples[:, None] * [1, 0], rate)
    Path("m.csv").write_text("path,channel,start\ncall.wav,1,\ncall.wav,,\ncall.wav,1,0.1\ncall.wav,,0.1\n")
    identify("--list=m.csv", "--output=out.tsv", "--channel=1")
    assert [row["reason"] for row in rows_of("out.tsv")] == ["", "no speech"] * 2


def test_only_answers_for_the_same_audio_options_and_model_are_used_again(identify, heard):
    command = ("a.flac", "b.flac", "late.flac", "--output=out.tsv")
    assert identify(*command) == 1 and heard() == ["a", "b", "late"]
    assert identify(*command) == 1 and heard() == ["late"]
    shutil.copy(CLIP, "late.flac")
    soundfile.write("b.flac", [0.0] * 16000, 16000)
    assert identify(*command, "c.flac") == 0 and heard() == ["b", "late", "c"]
    assert [row["reason"] for row in rows_of("out.tsv")] == ["", "no speech", "", ""]
    assert identify(*command) == 0 and heard() == []
    assert identify(*command, "--languages=eu") == 0 and len(heard()) == 3
    other = shutil.copytree(MODEL, "other", copy_function=shutil.copy)
    assert identify(*command, "--languages=eu", model=other) == 0 and len(heard()) == 3
    assert len(list(Path(".sublid").rglob("*.jsonl"))) == 1


@pytest.mark.parametrize("num_jobs", [1, 2])
def test_a_file_that_kills_its_worker_costs_only_its_own_row(identify, heard, num_jobs):
    names = ["a.flac", "fatal.wav", "b.flac", "huge.wav", "c.flac"]
    assert identify(*names, "--output=out.tsv", f"--nj={num_jobs}") == 1
    rows = rows_of("out.tsv")
    assert [row["id"] for row in rows if row["language"]] == names[::2]
    assert "killed its worker" in rows[1]["reason"] and "MemoryError" in rows[3]["reason"]


def test_a_file_of_the_users_or_one_that_they_changed_is_not_replaced(identify, heard):
    Path("theirs.tsv").write_text("mine")
    assert "sublid did not write it" in identify("a.flac", "--output=theirs.tsv")
    assert identify("a.flac", "--output=out.tsv") == 0
    Path("out.tsv").write_text("mine")
    assert "was changed" in identify("b.flac", "--output=out.tsv")
    assert Path("theirs.tsv").read_text() == Path("out.tsv").read_text() == "mine" and heard() == ["a"]


def test_a_data_directory_gets_a_sorted_utt2lang_and_keeps_its_own(identify, heard):
    Path("data").mkdir()
    Path("data/wav.scp").write_text("one a.flac\ntwo missing.wav\n")
    Path("data/segments").write_text("b one 0 1\na two 0 1\nB one 0.5 -1\n")
    Path("data/utt2lang").write_text("mine")
    assert "put --output in another folder" in identify("--list=data", "--output=data/out.tsv")
    assert heard() == [] and len(list(Path("data").iterdir())) == 3
    assert identify("--list=data", "--output=new/out.tsv", "--languages=eu") == 1
    assert [row["id"] for row in rows_of("new/out.tsv")] == ["b", "a", "B"]
    assert Path("new/utt2lang").read_text() == "B eu\na unknown\nb eu\n"


def test_commands_and_bad_rows_are_refused_before_any_work(identify, heard):
    Path("wav.scp").write_text("a a.flac\nb touch ran; cat b.flac |\n")
    Path("m.csv").write_text("path,start\na.flac,0\nb.flac,soon\n")
    for output in ([], ["--output=new/out.tsv"]):
        assert "allow_pipes=true" in identify("--list=.", *output)
        assert "m.csv, line 3" in identify("--list=m.csv", *output)
    assert heard() == [] and not Path("ran").exists() and not Path("new/out.tsv").exists()
    assert "no effect" in identify("a.flac", "--set=num_units=3")
    for arguments in (
        [],
        ["a.flac", "--list=m.csv"],
        ["a.flac", "--cmd=slurm"],
        ["a.flac", "--output=out.txt"],
    ):
        assert identify(*arguments) == 2


def test_a_killed_batch_resumes_and_a_second_run_is_refused_meanwhile(identify):
    Path("wav.scp").write_text(
        "a echo a >> ran; cat a.flac |\n"
        "b echo b >> ran; for n in $(seq 600); do [ -e go ] || sleep 0.05; done; cat b.flac |\n"
        "c echo c >> ran; cat c.flac |\n"
    )
    options = ["--list=.", "--output=new/out.tsv", "--set=allow_pipes=true", "--nj=1"]
    command = [sys.executable, "-m", "sublid.cli", "identify", f"--model={MODEL}", "--force", *options]
    with subprocess.Popen(command, env=ENVIRONMENT) as process:
        while not (Path("ran").exists() and "b" in Path("ran").read_text()):
            assert process.poll() is None
            time.sleep(0.05)
        refusal = identify(*options)
        process.kill()
    time.sleep(0.5)  # its worker follows it
    Path("go").touch()
    assert "another run is using" in refusal and not Path("new/out.tsv").exists()
    (journal,) = Path("new").rglob("*.jsonl")
    journal.write_text(journal.read_text() + "\0\0\n" + journal.read_text()[:30])
    Path("new/.partial.out.tsv").write_text("id\tpa")
    assert identify(*options) == 0 and Path("ran").read_text().split() == ["a", "b", "b", "c"]
    assert [row["id"] for row in rows_of("new/out.tsv") if row["language"]] == ["a", "b", "c"]


def test_workers_get_a_bounded_number_of_inputs_ahead():
    numbers = iter(range(10**6))
    results = map_chunks(abs, in_chunks(numbers, 10**6, 2), 2)
    assert [next(results) for _ in range(2000)] == list(range(2000)) and next(numbers) < 4000
    results.close()


def test_a_recording_stays_in_one_chunk_unless_jobs_would_be_idle():
    assert list(map("".join, in_chunks("aaabcc", 6, 2, str))) == ["aaa", "b", "cc"]
    assert list(map("".join, in_chunks("aaaaaa", 6, 2, str))) == ["aaa", "aaa"]


@pytest.mark.parametrize(("num_jobs", "sizes"), [(1, [7]), (3, [3, 2, 2]), (20, [1] * 7)])
def test_slurm_jobs_get_even_shares(tmp_path, num_jobs, sizes):
    shares, _ = jobs._share_out([[(key, Source(key))] for key in "abcdefg"], 7, num_jobs, tmp_path / "tasks")
    assert [len(share.read_text().splitlines()) for share in shares] == sizes


def test_progress_is_a_bar_on_a_terminal_and_a_rare_line_in_a_log(monkeypatch, capsys):
    clock = iter(range(0, 1000, 10))
    monkeypatch.setattr(time, "monotonic", lambda: next(clock))
    assert list(progress.shown("abcd", "done", 10, 6)) == list("abcd")
    assert capsys.readouterr().err == "done: 9 of 10, about 0:00:10 to go\n"
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert list(progress.shown("abcd", "done", 10, 6)) == list("abcd")
    assert "6/10" in capsys.readouterr().err


def test_one_clip_needs_none_of_the_batchs_machinery():
    environment = {**ENVIRONMENT, "PYTHONPROFILEIMPORTTIME": "1"}
    imported = sublid("identify", "--model", MODEL, CLIP, env=environment).stderr
    assert "sublid.model" in imported and not any(
        name in imported for name in ("sqlite3", "tqdm", "submitit")
    )
