"""The same shards and batches on a real one-node Slurm, which the test starts on the loopback address."""

import getpass
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from runs import ENVIRONMENT, MADE_UP, ROOT, call, command_for, made_up_corpus, results, run, sublid

pytestmark = pytest.mark.peers


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def cluster():
    """The environment in which Slurm's commands find the cluster."""
    root = Path(tempfile.mkdtemp(prefix="slurm"))
    root.chmod(0o755)
    (root / "key").write_bytes(os.urandom(64))
    (root / "key").chmod(0o600)
    user, host = getpass.getuser(), socket.gethostname().partition(".")[0]
    lines = [
        f"ClusterName=test\nSlurmctldHost={host}(127.0.0.1)\nSlurmUser={user}\nSlurmdUser={user}",
        f"SlurmctldPort={free_port()}\nSlurmdPort={free_port()}\nAuthInfo=socket={root}/munge",
        "ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\nMpiDefault=none\nReturnToService=2",
        "CommunicationParameters=NoCtldInAddrAny,NoInAddrAny\nSlurmdParameters=config_overrides",
        "SelectType=select/cons_tres\nSelectTypeParameters=CR_CPU\nSchedulerParameters=batch_sched_delay=0,sched_interval=1",
        f"StateSaveLocation={root}\nSlurmdSpoolDir={root}/spool\nSlurmctldPidFile={root}/c.pid\nSlurmdPidFile={root}/d.pid",
        f"NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000 Features=fast",
        f"PartitionName=small Nodes={host} Default=YES State=UP",
    ]
    (root / "slurm.conf").write_text("\n".join(lines) + "\n")
    environment = {
        **ENVIRONMENT,
        "SLURM_CONF": str(root / "slurm.conf"),
        "PATH": f"{os.environ['PATH']}:/usr/sbin",
    }
    munge = [
        f"--{name}={root}/{file}"
        for name, file in (
            ("socket", "munge"),
            ("key-file", "key"),
            ("pid-file", "m.pid"),
            ("seed-file", "seed"),
        )
    ]
    daemons = []
    try:
        for command in (["munged", "--foreground", "--force", *munge], ["slurmctld", "-D"], ["slurmd", "-D"]):
            with (root / f"{command[0]}.log").open("w") as log:
                daemons.append(subprocess.Popen(command, env=environment, stdout=log, stderr=log))
            time.sleep(1)
        for _ in range(60):
            if "idle" in call(["sinfo"], env=environment).stdout:
                break
            time.sleep(0.5)
        yield environment
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()
        shutil.rmtree(root)


def test_slurm_gives_the_local_results_and_redoes_only_a_cancelled_shard(cluster, tmp_path):
    corpus = made_up_corpus(tmp_path / "corpus", speakers=10)
    options = ["--recipe=folders", f"--corpus={corpus}"]
    run(tmp_path, *options, "--name=local", sets=MADE_UP)
    options += ["--name=slurm", "--cmd=slurm", "--nj=4"]
    refused = run(tmp_path, *options, sets=[*MADE_UP, "slurm_partition=none"], fails=True, env=cluster)
    assert "Slurm refused" in refused.stderr
    run(
        tmp_path,
        *options,
        "--stop-stage=2",
        sets=["slurm_partition=small", "slurm_wait_seconds=2"],
        env=cluster,
    )

    command = list(map(str, command_for(tmp_path, *options)))
    process = subprocess.Popen(
        command, env=cluster, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    while not (
        queued := call(["squeue", "-hr", "--name=sublid-cluster", "-o%i"], env=cluster).stdout.split()
    ):
        assert process.poll() is None
    call(["scancel", max(queued)], env=cluster)
    assert "failed or was pre-empted" in process.communicate()[1]

    run(tmp_path, *options, env=cluster)
    assert "1 of 4 shards to do" in (tmp_path / "exp/slurm/log/cluster.log").read_text()
    assert results(tmp_path / "exp/slurm")["systems"] == results(tmp_path / "exp/local")["systems"]
    assert (tmp_path / "exp/slurm/scores.tsv").read_text() == (tmp_path / "exp/local/scores.tsv").read_text()

    failed = run(tmp_path, *options, sets=["num_units=1000"], fails=True, env=cluster)
    assert "lower num_units" in failed.stderr


def test_a_batch_gives_the_local_table_after_a_cancelled_job_and_a_killed_run(cluster, tmp_path):
    shutil.copy(ROOT / "tests/data/model-1/clip.flac", tmp_path)
    (tmp_path / "wav.scp").write_text(
        "a echo a >> ran; cat clip.flac |\n"
        "b missing.wav\n"
        "c echo c >> ran; for n in $(seq 600); do [ -e *.go ] || sleep 0.1; done; cat clip.flac |\n"
        "d clip.flac\n"
    )
    options = [
        "identify",
        f"--model={ROOT}/tests/data/model-1-encoder/model",
        "--list=.",
        "--set=allow_pipes=true",
    ]
    on_slurm = [*options, "--cmd=slurm", "--nj=2", "--output=slurm/out.tsv"]
    ran, place = tmp_path / "ran", {"env": cluster, "cwd": tmp_path}
    assert "Slurm refused" in sublid(*on_slurm, "--set=slurm_partition=none", fails=True, **place).stderr

    def started(times):
        """A run, once its job waits in c."""
        process = subprocess.Popen(
            [sys.executable, "-m", "sublid.cli", *on_slurm], stderr=subprocess.PIPE, text=True, **place
        )
        while not (ran.exists() and ran.read_text().count("c") == times):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.1)
        return process

    with started(1) as process:
        last = max(call(["squeue", "-hr", "--name=sublid-identify", "-o%i"], env=cluster).stdout.split())
        call(["scancel", last], env=cluster)
        assert "failed or was pre-empted" in process.stderr.read()
    with started(2) as process:
        process.kill()
    (tmp_path / "now.go").touch()
    while call(["squeue", "-h"], env=cluster).stdout:
        time.sleep(0.2)
    assert not (tmp_path / "slurm/out.tsv").exists()

    assert "3 of 4 inputs have their answers" in sublid(*on_slurm, fails=True, **place).stderr
    assert sorted(ran.read_text().split()) == ["a", "c", "c"]
    sublid(*options, "--output=local/out.tsv", fails=True, **place)
    for name in ("out.tsv", "utt2lang"):
        assert (tmp_path / "slurm" / name).read_text() == (tmp_path / "local" / name).read_text()


@pytest.mark.parametrize(
    "outer",
    [
        ["salloc", "--mem=500", "srun", "--cpu-bind=none"],
        ["sbatch", "--wait", "--array=5", "--mem=500", "outer.sh"],
    ],
    ids=["salloc", "sbatch"],
)
def test_a_job_from_inside_an_allocation_has_the_users_options_and_not_the_outer_ones(
    cluster, tmp_path, outer
):
    shutil.copy(ROOT / "tests/data/model-1/clip.flac", tmp_path)
    (tmp_path / "outer.sh").write_text('#!/bin/sh\nexport SRUN_CPUS_PER_TASK=9\nexec "$@"\n')
    (tmp_path / "wav.scp").write_text("a env > env; scontrol show job $SLURM_JOB_ID > job; cat clip.flac |\n")
    comment = """it's "a" #1; $(touch ran) `touch ran` \\ b\\"""
    options = ["account=speech", "constraint=fast", "no-requeue=true", f"comment={comment}"]
    command = [
        sys.executable,
        "-m",
        "sublid.cli",
        "identify",
        "--list=.",
        "--output=out/a.tsv",
        "--cmd=slurm",
    ]
    command += [f"--model={ROOT}/tests/data/model-1-encoder/model", "--set=allow_pipes=true"]
    command += [f"--set=slurm_options.{option}" for option in options]
    call([*outer, *command], env={**cluster, "SBATCH_TIMELIMIT": "7"}, cwd=tmp_path, timeout=60)
    job, variables = (tmp_path / "job").read_text(), (tmp_path / "env").read_text()
    for fact in ("Account=speech", "Features=fast", "Requeue=0", "MinMemoryCPU=2G", "TimeLimit=00:07:00"):
        assert fact in job.split()
    assert f"Comment={comment} " in job.replace("\n", " ") and not (tmp_path / "ran").exists()
    for name in ("SLURM_MEM_PER_NODE", "SLURM_ARRAY_JOB_ID", "SLURM_STEP_ID", "SRUN_"):
        assert name not in variables
    assert (tmp_path / "out/utt2lang").exists()
