"""No library reports to its maker, however sublid is started."""

import sys
from itertools import product
from unittest import mock

import pytest
from mock_corpora import write_audio
from random_whisper import write_random_whisper
from runs import ENVIRONMENT, ROOT, call, run, speaker_of, sublid

from sublid.encoder.build import build_network
from sublid.encoder.network import open_session

# Stops a process before a library could start with its telemetry on, so that a failing test leaks nothing.
GUARD = """
import os, sys

class Guard:
    def find_spec(name, path, target=None):
        if name == "onnxruntime":
            if os.environ.get("ORT_DISABLE_TELEMETRY") != "1":
                os.write(2, b"onnxruntime was about to start with telemetry")
                os._exit(1)
            open(os.path.join(os.path.dirname(__file__), "imported"), "w").close()

sys.meta_path.insert(0, Guard)
"""
SWITCHES = ("TELEMETRY", "DO_NOT_TRACK", "XDG_", "HF_HOME")


@pytest.fixture
def environment(tmp_path):
    """With an empty home, and none of the variables that switch telemetry off."""
    (tmp_path / "home").mkdir()
    (tmp_path / "sitecustomize.py").write_text(GUARD)
    kept = {name: value for name, value in ENVIRONMENT.items() if not any(each in name for each in SWITCHES)}
    yield kept | {"HOME": str(tmp_path / "home"), "PYTHONPATH": f"{tmp_path}:{ROOT}"}
    written = [path for path in (tmp_path / "home").rglob("*") if path.is_file()]
    assert [path for path in written if "sublid" not in path.relative_to(tmp_path / "home").parts] == []


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whisper")
    write_random_whisper(folder)
    return folder


@pytest.mark.peers
def test_run_sh_the_command_and_the_api(tmp_path, environment, whisper):
    corpus, model, imported = tmp_path / "corpus", tmp_path / "exp/folders/model", tmp_path / "imported"
    speak = speaker_of(6)
    for language, speaker, number in product(("en", "es"), range(5), range(2)):
        samples = speak(language, speaker, number, 16000).samples
        clip = write_audio(corpus / language / f"s{speaker}" / f"{number}.wav", samples, 16000)
    sets = [f"encoder={whisper}", "systems=linear-encoder", "encoder_dimensions=4", "report=false", "speeds="]
    run(tmp_path, "--recipe=folders", f"--corpus={corpus}", sets=sets, env=environment)
    imported.unlink()
    sublid("identify", "--model", model, clip, env=environment)
    imported.unlink()
    script = "import sys, sublid; sublid.load(sys.argv[1]).identify(sys.argv[2])"
    call([sys.executable, "-c", script, model, clip], env=environment)
    assert imported.exists()


@pytest.mark.parametrize("first", ["sublid", "huggingface_hub", "huggingface_hub.constants"])
def test_the_hubs_client_whichever_is_imported_first(environment, first):
    script = f"import {first}, sublid, huggingface_hub.constants as c; print(c.HF_HUB_DISABLE_TELEMETRY)"
    assert call([sys.executable, "-c", script], env=environment).stdout == "True\n"


def test_an_onnxruntime_that_is_already_running_is_told_before_it_sees_our_network(whisper):
    import onnxruntime

    network, calls = build_network(str(whisper)), mock.Mock()
    with mock.patch.multiple(onnxruntime, disable_telemetry_events=calls.off, InferenceSession=calls.session):
        open_session(network)
    assert [name for name, _, _ in calls.mock_calls] == ["off", "session"]


def test_any_module_of_sublid_switches_onnxruntime_off(tmp_path, environment):
    call([sys.executable, "-c", "import sublid.errors, onnxruntime"], env=environment)
    assert (tmp_path / "imported").exists()
