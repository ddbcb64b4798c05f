"""Whatever happens to a run, running it again gives the results of one that was left alone."""

import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from glob import glob
from pathlib import Path

import pytest
from mock_corpora import write_audio
from runs import (
    ENVIRONMENT,
    MADE_UP,
    ROOT,
    call,
    command_for,
    made_up_corpus,
    made_up_speech,
    redone,
    results,
    run,
)

from sublid.errors import SublidError
from sublid.io.archive import read_entry
from sublid.io.ledger import write_json
from sublid.workflow.job import Call
from sublid.workflow.step import Step


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return made_up_corpus(tmp_path_factory.mktemp("corpus"), speakers=10)


@pytest.fixture(scope="module")
def finished(tmp_path_factory, corpus):
    work = tmp_path_factory.mktemp("work")
    run(work, "--recipe=folders", f"--corpus={corpus}", "--name=x", sets=MADE_UP)
    return work


@pytest.fixture
def work(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "moved here")


def outcome(work):
    return results(work / "exp/x")["systems"], (work / "exp/x/scores.tsv").read_text()


def start(work, *options, sets=()):
    command = list(map(str, command_for(work, "--name=x", *options, sets=sets)))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell makes its background jobs ignore Ctrl-C, and the tests may be one.
    as_in_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(
        command, env=ENVIRONMENT, start_new_session=True, preexec_fn=as_in_a_terminal, **pipes
    )


def wait_for(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def test_bigrams_tell_apart_languages_whose_sounds_are_the_same(finished):
    systems = results(finished / "exp/x")["systems"]
    for name in ("pswr-ld", "pswr-lj", "swrlm", "p-swrlm", "fusion"):
        assert systems[name]["accuracy"] > 0.95, name
    assert systems["pswr-a"]["cuts"]["1"]["accuracy"] < 0.5


def test_a_moved_run_redoes_nothing_and_its_indexes_follow(work):
    assert redone(run(work, "--name=x")) == []
    for index in ("exp/x/features/feats.scp", "data/x/dev/feats.scp"):
        location = (work / index).read_text().splitlines()[0].split(" ", 1)[1]
        assert location.startswith(str(work))
        assert read_entry(location).shape == (200, 13)


def test_changing_l_redoes_clustering_onward_only(work):
    steps = redone(run(work, "--name=x", sets=["num_units=6"]))
    assert steps[:2] == ["cluster", "train_units"]
    assert {"tokenize_speech", "train_lm", "score", "classify", "evaluate", "pack_model"} <= set(steps)


@pytest.mark.peers
def test_the_step_scripts_by_hand_give_the_same_results(finished, corpus, tmp_path):
    options = [f"--set={each}" for each in MADE_UP]
    configure = [sys.executable, ROOT / "steps/configure.py", tmp_path / "exp/x", "--recipe=folders"]
    call([*configure, f"--corpus={corpus}", *options])
    main = re.search(r"^main\(\) \{.*?^\}", (ROOT / "run.sh").read_text(), re.M | re.S)[0]
    by_hand = 'stage() { :; }; step() { "$python" "$root/$1" --config exp/x/run.json --nj 2 "${@:2}"; }'
    names = {
        "python": sys.executable,
        "root": str(ROOT),
        "corpus": str(corpus),
        "data": "data/x",
        "exp": "exp/x",
    }
    call(["bash", "-ec", f"{by_hand}\n{main}\nmain"], cwd=tmp_path, env=ENVIRONMENT | names)
    assert outcome(tmp_path) == outcome(finished)
    assert redone(run(tmp_path, "--name=x")) == []


@pytest.mark.peers
def test_a_run_killed_in_every_stage_ends_with_the_same_results(finished, corpus, tmp_path):
    options = ["--recipe=folders", f"--corpus={corpus}", "--nj=2"]
    signs = ["data/x/.partial.train", "exp/x/.sublid/extract_features.shards/extract_features/partial-0*"]
    signs += ["exp/x/.sublid/segment.shards/segment/partial-0*", "exp/x/.sublid/cluster.shards/cluster/0"]
    signs += [
        "exp/x/.sublid/train_units.shards/pass 2 of 3/0",
        "exp/x/.sublid/tokenize_speech.shards/tokenize_speech/partial-0*",
    ]
    signs += [
        "exp/x/.sublid/train_lm.shards/train_lm/0",
        "exp/x/.sublid/score.shards/score/partial-0*",
        "exp/x/.partial.bias",
    ]
    signs += ["exp/x/.partial.classifiers", "exp/x/.sublid/evaluate.shards"]
    for number, sign in enumerate(signs):
        process = start(tmp_path, *options, sets=MADE_UP)
        wait_for(lambda: glob(str(tmp_path / sign)) or process.poll() is not None)  # noqa: B023, PTH207
        (os.kill if number % 3 == 1 else os.killpg)(process.pid, signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL
    run(tmp_path, "--name=x")
    assert outcome(tmp_path) == outcome(finished)


def test_a_truncated_archive_is_refused_by_stage_and_mended_by_a_rerun(work, finished):
    os.truncate(work / "exp/x/segments/R10/centroids.ark", 1000)
    message = run(work, "--name=x", "--stage=4", fails=True).stderr
    assert "stage 2" in message
    assert "centroids.ark" in message
    assert redone(run(work, "--name=x"))[0] == "segment"
    assert outcome(work) == outcome(finished)


def test_a_shard_that_a_job_of_an_older_run_delivers_is_not_used(work):
    step = Step(Call("{}", (), work / "out"), "cluster", 1, None)
    step.begin("")
    write_json(step.scratch / "cluster/0/reads.json", {"setting:seed": "7"})
    with pytest.raises(SublidError, match="setting seed has changed"):
        step.map(None, [None])


def test_stage_redoes_from_there_to_the_stop_stage(work):
    assert redone(run(work, "--name=x", "--stage=8", "--stop-stage=9")) == [
        "remove_bias",
        "train_classifiers",
        "classify",
    ]


def test_another_corpus_under_the_same_name_is_refused(work, tmp_path):
    before = outcome(work)
    assert "--name" in run(work, "--name=x", f"--corpus={tmp_path}", fails=True).stderr
    assert outcome(work) == before


def test_a_corpus_that_gains_loses_or_changes_a_file_is_read_again(tmp_path):
    corpus = made_up_corpus(tmp_path / "corpus", speakers=3, clips=2)

    def features():
        run(tmp_path, "--recipe=folders", f"--corpus={corpus}", "--stop-stage=1", sets=MADE_UP)
        return (tmp_path / "exp/folders/features/feats.ark").read_bytes()

    first = features()
    write_audio(corpus / "one/s0/0.wav", made_up_speech(1, 99), 8000)
    changed = features()
    assert len(changed) == len(first)
    assert changed != first
    write_audio(corpus / "one/s0/new.wav", made_up_speech(1, 98), 8000)
    assert b"new" in features()
    (corpus / "one/s0/new.wav").unlink()
    assert features() == changed


def test_a_full_disk_leaves_the_model_and_no_results_that_look_current(work, finished):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    assert "error:" in run(work, "--name=x", "--stage=1", fails=True, preexec_fn=small_disk).stderr
    assert not (work / "exp/x/results.json").exists()
    assert (work / "exp/x/model/model.json").read_bytes() == (
        finished / "exp/x/model/model.json"
    ).read_bytes()
    run(work, "--name=x")
    assert outcome(work) == outcome(finished)


def test_a_second_run_is_refused_and_ctrl_c_ends_the_first_quietly(work):
    process = start(work, "--stage=4", "--nj=2", sets=["viterbi_passes=100", "num_gaussians=64"])
    wait_for((work / "exp/x/.sublid/train_units.shards/examples/0").exists)
    os.killpg(process.pid, signal.SIGSTOP)
    assert "another run" in run(work, "--name=x", fails=True).stderr
    os.killpg(process.pid, signal.SIGINT)
    os.killpg(process.pid, signal.SIGCONT)
    assert process.communicate()[1].strip() == "interrupted"
    assert process.returncode


def test_a_killed_worker_is_reported_and_only_missing_shards_are_redone(work):
    def children(pid):
        return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()

    process = start(work, "--stage=4", "--stop-stage=4", "--nj=2", sets=["viterbi_passes=40"])
    wait_for((work / "exp/x/.sublid/train_units.shards/pass 2 of 42/0").exists)
    os.kill(int(children(children(process.pid)[0])[0]), signal.SIGKILL)
    assert "was killed" in process.communicate()[1]
    run(work, "--name=x", "--stop-stage=4")
    assert "pass 1 of 42: 0 of 4 shards to do" in (work / "exp/x/log/train_units.log").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set=num_unit=3"], "did you mean 'num_units'"),
        (["--set=num_units=99999"], "from 2 to 1000"),
        (["--set=systems=pswr"], "did you mean"),
        (["--set=systems=ppr-a"], "needs transcripts"),
        (["--set=num_units=1000"], "lower num_units"),
        (["--set=tokenizer_language=fr"], "outside_languages"),
        (["--recipe=none"], "no recipe 'none'"),
        (["--stage=11"], "from 0 to 10"),
        (["--nj=many"], "number of jobs"),
        (["--name=../x"], "plain folder name"),
        (["--name=new", "--stage=3"], "stage 0"),
        (["--name=new", "--recipe=folders"], "--corpus"),
        (["--name=new", "--recipe=folders", "--corpus=/no/such/place"], "does not exist"),
        (["--name=new", "--corpus=."], "add --recipe folders"),
    ],
)
def test_a_wrong_option_gets_a_message(work, options, message):
    assert message in run(work, "--name=x", *options, fails=True).stderr
