"""What is sent to Slurm and how its answers are taken, with scripts in place of its commands."""

import os
import shlex
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from sublid.config.recipes import parse_assignments
from sublid.config.settings import make_settings
from sublid.errors import SublidError
from sublid.workflow import shards, slurm


def settings(*assignments):
    return make_settings(parse_assignments(assignments))


@pytest.fixture
def mock(tmp_path, monkeypatch):
    """The commands' folder. sbatch leaves `script` and `environment` there, and squeue prints `queue`."""
    bodies = {
        "sbatch": 'cp "$1" script; env > environment; echo Submitted batch job 7',
        "squeue": 'echo "$SLURM_CLUSTERS$SQUEUE_STATES" > asked; cat queue',
        "scancel": 'echo "$@" > cancelled',
        "srun": "",
    }
    for name, body in bodies.items():
        (tmp_path / name).write_text(f"#!/bin/sh\ncd {shlex.quote(str(tmp_path))}\n{body}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "queue").touch()
    for name in [name for name in os.environ if name.startswith(("SLURM_", "SBATCH_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(slurm, "_SECONDS_BETWEEN_QUERIES", 0)
    monkeypatch.setattr(slurm, "_SECONDS_AFTER_FAILURE", 0)
    return tmp_path


@pytest.fixture
def submit(mock, monkeypatch):
    def submitted(*assignments, **variables):
        """The batch script's options, and sbatch's environment."""
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        before = dict(os.environ)
        with slurm.job_array("x", settings(*assignments), mock / "logs", print, [1, 2]):
            assert os.environ == before
        lines = (mock / "script").read_text().splitlines()
        options = [shlex.split(line)[1] for line in lines if line.startswith("#SBATCH")]
        assert len({option.partition("=")[0] for option in options}) == len(options)
        environment = dict(
            line.partition("=")[::2] for line in (mock / "environment").read_text().split("\n")
        )
        return options, environment

    return submitted


def test_options_go_with_and_without_values_and_no_wckey_is_sent(submit):
    given = ["account=a", "constraint=x&y", "no_requeue=true", "--job-name=mine", "qos=", "hold=false"]
    options, _ = submit(*(f"slurm_options.{each}" for each in given))
    assert {"--account=a", "--constraint=x&y", "--no-requeue", "--job-name=mine", "--time=240"} <= set(
        options
    )
    assert not [option for option in options if option.startswith(("--wckey", "--qos", "--hold"))]
    assert "--wckey=ours" in submit("slurm_options.wckey=ours")[0]


@pytest.mark.parametrize(
    "assignments, variables, expected",
    [
        ([], {}, ["--mem-per-cpu=2G"]),
        (["slurm_memory_gb=0"], {}, []),
        (["slurm_options.mem=1G"], {}, ["--mem=1G"]),
        (["slurm_options.mem_per_cpu=900", "slurm_memory_gb=4"], {}, ["--mem-per-cpu=900"]),
        (["slurm_options.exclusive=true"], {}, ["--mem=2G"]),
        ([], {"SBATCH_MEM_PER_NODE": "1G"}, ["SBATCH_MEM_PER_NODE"]),
        (["slurm_memory_gb=4"], {"SBATCH_MEM_PER_NODE": "1G"}, ["--mem-per-cpu=4G"]),
    ],
)
def test_memory_is_asked_for_in_at_most_one_way(submit, assignments, variables, expected):
    options, environment = submit(*assignments, **variables)
    assert [each for each in (*options, *environment) if each.startswith(("--mem", "SBATCH_MEM"))] == expected


@pytest.mark.parametrize(
    "assignment, message",
    [
        ("slurm_options.comment=a\nb", "one line"),
        ("slurm_partition=a\nb", "one line"),
        ("slurm_options.a b=c", "long name"),
        ("slurm_options.A=c", "long name"),
        ("slurm_options.array=1-3", "--nj"),
        ("slurm_options.out=x", "logs"),
        ("slurm_options.wait=true", "at once"),
        ("slurm_options.nodes=2", "must be 1"),
        ("slurm_account=a", "slurm_options.account=VALUE"),
    ],
)
def test_options_that_cannot_be_sent_are_refused(assignment, message):
    with pytest.raises(SublidError, match=message):
        settings(assignment)


@pytest.mark.parametrize("name", ["a\nb", "a%j"])
def test_a_folder_that_slurm_would_misread_is_refused(mock, name):
    with (
        pytest.raises(SublidError, match="folder without"),
        slurm.job_array("x", settings(), mock / name, print, [1]),
    ):
        pass


def test_an_allocations_variables_stay_behind_and_the_users_pass(submit):
    passed = {"SLURM_CONF": "c", "SLURM_CONF_SERVER": "s", "SBATCH_ACCOUNT": "a", "SBATCH_TIMELIMIT": "5"}
    outer = [
        "SLURM_JOB_ID",
        "SLURM_MEM_PER_NODE",
        "SLURM_ARRAY_JOB_ID",
        "SRUN_CPUS_PER_TASK",
        "SBATCH_MEM_BIND",
    ]
    harmful = ["SBATCH_WAIT", "SBATCH_OUTPUT", "SBATCH_ARRAY_INX", "SBATCH_PARTITION"]
    _, environment = submit("slurm_partition=p", **passed, **dict.fromkeys(outer + harmful, "1"))
    assert {n: v for n, v in environment.items() if n.startswith(("SLURM_", "SRUN_", "SBATCH_"))} == passed
    assert "SBATCH_TIMELIMIT" not in submit("slurm_minutes=9")[1]


def run_shards(mock, *assignments):
    (mock / "shards").mkdir()
    job = SimpleNamespace(call=None, all_settings=settings(*assignments))
    scheduler = shards.Scheduler("x", 2, "slurm", mock / "logs")
    shards.run_shards(job, scheduler, print, [(n, mock / "shards" / str(n)) for n in range(2)], "x")


def test_late_results_are_found_although_their_names_are_cached_as_missing(mock, monkeypatch):
    is_dir = Path.is_dir
    monkeypatch.setattr(Path, "is_dir", lambda path: path.parent.name != "shards" and is_dir(path))
    late = threading.Timer(1, lambda: [(mock / "shards" / name).mkdir() for name in "01"])
    late.start()
    run_shards(mock, "slurm_wait_seconds=20")
    assert (mock / "asked").exists() and not (mock / "cancelled").exists()


def test_results_that_never_come_are_reported_from_the_right_cluster(mock, monkeypatch):
    monkeypatch.setenv("SQUEUE_STATES", "PD")
    (mock / "queue").write_text("CLUSTER: far\n7_0 COMPLETED\n")
    with pytest.raises(SublidError, match="job 7_0.*2 missing shards.*slurm_wait_seconds"):
        run_shards(mock, "slurm_wait_seconds=0", "slurm_options.clusters=far")
    assert ((mock / "asked").read_text(), (mock / "cancelled").read_text()) == ("far\n", "7\n")


def test_a_failed_job_is_named_at_once_and_not_one_whose_results_are_late(mock):
    (mock / "queue").write_text("7_0 COMPLETED\n7_1 TIMEOUT\n")
    (mock / "logs").mkdir()
    (mock / "logs/7_1_0_log.out").write_bytes(b"\xff last words")
    with pytest.raises(SublidError, match=r"(?s)shard 1 .* 7_1 \(TIMEOUT\).*slurm_minutes.*last words"):
        run_shards(mock)
