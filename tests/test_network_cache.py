"""The cache of converted networks: first use, later use, interruptions and races."""

import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import huggingface_hub.constants
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError
from random_whisper import write_random_whisper

from sublid.encoder import build
from sublid.encoder.cache import cached_network
from sublid.encoder.encoder import Encoder
from sublid.encoder.origin import PINNED
from sublid.errors import SublidError


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "sublid" / "networks"


@pytest.fixture(autouse=True)
def downloads(tmp_path, monkeypatch):
    """Stands in for the hub, serving the random network, and lists what was asked for."""
    asked = []
    write_random_whisper(tmp_path)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))

    def download(repository, name, revision, local_files_only):
        if local_files_only:
            raise LocalEntryNotFoundError(name)
        asked.append((repository, name, revision))
        folder = tmp_path / "hub" / f"models--{repository.replace('/', '--')}" / "snapshots" / revision
        folder.mkdir(parents=True, exist_ok=True)
        return str(shutil.copy(tmp_path / name, folder))

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return asked


def test_first_use_announces_a_pinned_download_and_later_use_needs_nothing(
    cache, downloads, capsys, tmp_path
):
    path, said = cached_network("base"), capsys.readouterr()
    assert "290 MB" in said.err and "Converting openai/whisper-base: 100%" in said.err and not said.out
    assert {(repository, revision) for repository, _, revision in downloads} == {
        ("openai/whisper-base", PINNED["base"].revision)
    }
    assert path.parent == cache and Encoder(path).revision == PINNED["base"].revision
    shutil.rmtree(tmp_path / "hub")
    script = (
        "import sys; from sublid.encoder.cache import cached_network; print(cached_network('openai/whisper-base'));"
        "assert not {'onnx', 'huggingface_hub', 'safetensors', 'filelock', 'tqdm'} & set(sys.modules)"
    )
    later = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True)
    assert (later.stdout, later.stderr) == (f"{path}\n", "")


def test_no_download_is_announced_when_the_hubs_cache_has_the_files(capsys):
    cached_network("base").unlink()
    assert "Downloading" in capsys.readouterr().err
    cached_network("base")
    assert "Downloading" not in capsys.readouterr().err


def test_each_revision_has_its_own_file(cache, monkeypatch):
    monkeypatch.setattr(build, "convert", lambda origin, progress: [repr(origin).encode()])
    paths = [cached_network(name) for name in ("base", "base@v1.0", "base@v1.1", "base@refs/pr/1", "tiny")]
    assert len({path.read_bytes() for path in paths}) == 5 and {path.parent for path in paths} == {cache}


def test_an_interruption_leaves_no_network(cache, monkeypatch):
    def interrupted(origin, progress):
        yield b"half"
        raise KeyboardInterrupt

    monkeypatch.setattr(build, "convert", interrupted)
    with pytest.raises(KeyboardInterrupt):
        cached_network("base")
    assert not [path for path in cache.iterdir() if path.suffix != ".lock"]


def test_a_killed_process_does_not_hinder_the_next(cache, monkeypatch):
    script = (
        "import os; from sublid.encoder import build, cache;"
        "build.convert = lambda *_, **__: (os._exit(9) if last else bytes(100000) for last in (0, 1));"
        "cache.cached_network('base')"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 9
    assert list(cache.glob("*.partial")) and not list(cache.glob("*.onnx"))
    monkeypatch.setattr(build, "convert", lambda origin, progress: [b"whole"])
    assert cached_network("base").read_bytes() == b"whole" and not list(cache.glob("*.partial"))


def test_of_two_users_at_once_one_converts_and_both_get_the_whole(monkeypatch):
    conversions, together = [], threading.Barrier(2)

    def slow(origin, progress):
        conversions.append(origin)
        yield bytes(100000)
        time.sleep(0.3)
        yield bytes(100000)

    def use(_):
        together.wait()
        return len(cached_network("base").read_bytes())

    monkeypatch.setattr(build, "convert", slow)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(use, range(2))) == [200000, 200000]
    assert len(conversions) == 1


def test_a_cache_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(SublidError, match="cannot store.*XDG_CACHE_HOME"):
        cached_network("base")
