"""What sublid does differently on macOS, as far as another system can show it."""

import sys

import pytest
from runs import ENVIRONMENT, MADE_UP, ROOT, call, made_up_corpus, run, score_rows, sublid

AS_ON_MACOS = """
import sys
from pathlib import Path

import argparse, threading  # as this system has them
platform, sys.platform = sys.platform, "darwin"
import sublid.workflow.processes
sys.platform = platform
if "--multiprocessing-fork" in sys.orig_argv:
    Path(__file__).with_name("spawned").touch()
"""


@pytest.mark.peers
def test_spawned_workers_give_what_one_process_does(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(AS_ON_MACOS)
    environment, spawned = {**ENVIRONMENT, "PYTHONPATH": f"{tmp_path}:{ROOT}"}, tmp_path / "spawned"
    options = ["--recipe=folders", f"--corpus={made_up_corpus(tmp_path / 'corpus')}"]
    run(tmp_path, *options, "--name=alone", sets=MADE_UP)
    assert run(tmp_path, *options, "--nj=2", sets=MADE_UP, env=environment).stderr == ""
    spawned.unlink()
    assert score_rows(tmp_path / "exp/folders") == score_rows(tmp_path / "exp/alone")

    command = ["identify", "--model", tmp_path / "exp/folders/model", tmp_path / "corpus/one/s0"]
    done = sublid(*command, "--nj=2", env=environment)
    assert (done.stdout, done.stderr) == (sublid(*command, "--nj=1").stdout, "") and spawned.exists()


def test_accelerate_gets_one_thread():
    script = "import os, sublid.workflow.processes as p; p.prepare_process(); print(os.environ['VECLIB_MAXIMUM_THREADS'])"
    environment = {**ENVIRONMENT, "VECLIB_MAXIMUM_THREADS": "8"}
    assert call([sys.executable, "-c", script], env=environment).stdout == "1\n"
