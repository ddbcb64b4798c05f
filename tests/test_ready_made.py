"""The ready-made models: their logic on a random network, and the real ones on real speech."""

import json
import os
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from random_whisper import write_random_whisper
from runs import ENVIRONMENT, ROOT, results, speaker_of, sublid

import sublid as api
from sublid.backends.tiers import Tier
from sublid.commands.shared import job_count
from sublid.encoder import origin, tiered
from sublid.encoder.encoder import Encoder
from sublid.encoder.windows import find_windows
from sublid.models.ready_made import export_model
from sublid.workflow import processes

FIRST = Tier("base", None, 1, None, np.array([1.0]), np.array([0, 0.5, 0]), 0)
SECOND = Tier("small", 2, 1.0, 3, np.array([0.5, 1.0]), np.zeros(3), 0)


@pytest.fixture(scope="module")
def speech():
    speak = speaker_of()
    return np.concatenate([speak("es", number, 0, 16000).samples for number in range(30)]).astype(np.float32)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """Every size of Whisper is the random network, and `balanced` sends every window up while it may."""
    folder = tmp_path_factory.mktemp("cache")
    write_random_whisper(folder)
    models = {"fast": [FIRST], "balanced": [FIRST, SECOND], "best": [FIRST, replace(SECOND, below=0)]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder))
        patch.setattr(tiered, "ready_made", lambda: (["en", "es", "eu"], models))
        for size in ("base", "small"):
            patch.setitem(origin.PINNED, size, origin.Origin(size, "1", folder=folder))
        yield folder


@pytest.fixture
def heard(monkeypatch):
    """The length in seconds of each window that a network hears."""
    lengths, encode = [], Encoder.encode_window

    def counted(encoder, samples, window):
        lengths.append(len(window.frames) / 50)
        return encode(encoder, samples, window)

    monkeypatch.setattr(Encoder, "encode_window", counted)
    return lengths


def test_the_first_tier_gives_the_networks_own_posteriors_less_the_bias(cache, speech):
    clip, model = speech[:48000], api.load("fast")
    (window,) = find_windows(clip)
    odds = np.exp(Encoder(model.folder / "frontend/base.onnx").encode_window(clip, window)[-3:] - FIRST.bias)
    expected = 0.9 * odds / odds.sum() + 0.1 * odds**0.3 / (odds**0.3).sum()
    assert model.identify(clip, 16000).scores == pytest.approx(
        dict(zip(["en", "es", "eu"], expected)), abs=1e-5
    )


@pytest.mark.parametrize(
    ("name", "timeline", "climbs"), [("balanced", False, 3), ("balanced", True, 3), ("best", False, 0)]
)
def test_each_recording_sends_a_bounded_number_of_unsure_windows_up(
    cache, speech, heard, name, timeline, climbs
):
    assert len(speech) > 60 * 16000
    api.load("fast").identify(speech, 16000, timeline=timeline)
    windows, short, model = len(heard), heard.count(2), api.load(name)
    answers = [model.identify(speech, 16000, timeline=timeline) for _ in range(2)]
    assert len(heard) == 3 * windows + 2 * climbs
    assert answers[0] == answers[1]
    assert heard.count(2) == 3 * short + 2 * climbs


def test_an_exported_model_stands_alone_and_a_folder_wins_over_a_name(cache, speech, tmp_path, monkeypatch):
    expected = api.load().identify(speech[:48000], 16000, languages=["Spanish", "EUS"], priors={"es-MX": 2})
    export_model("balanced", tmp_path / "fast")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
    assert (
        api.load("fast").identify(speech[:48000], 16000, languages=["es", "eu"], priors={"es": 2}) == expected
    )
    assert not (tmp_path / "empty").exists()
    (frontend,) = json.loads((tmp_path / "fast/model.json").read_text())["frontends"].values()
    assert frontend["networks"]["small"] == {"checkpoint": "small", "revision": "1"}


def test_a_cache_that_has_lost_its_networks_is_mended(cache, speech):
    expected = api.load().identify(speech[:48000], 16000)
    shutil.rmtree(cache / "sublid/networks")
    assert api.load().identify(speech[:48000], 16000) == expected


def test_listing_languages_and_naming_a_missing_folder_download_nothing(tmp_path):
    options = {"env": {**ENVIRONMENT, "XDG_CACHE_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}}
    lines = sublid("languages", **options).stdout.splitlines()
    assert len(lines) == 99
    assert {"en\tEnglish", "jv\tJavanese"} <= set(lines)
    assert (
        sublid("languages", "--model", ROOT / "tests/data/model-1/model", **options).stdout
        == "es\tSpanish\neu\tBasque\n"
    )
    assert "fast, balanced, best" in sublid("identify", "--model=bets", "a.wav", fails=True, **options).stderr
    assert sublid("--version").stdout.startswith("sublid 0.")
    assert not any(tmp_path.iterdir())


@pytest.mark.real
@pytest.mark.peers
def test_the_default_model_names_real_speech_and_then_needs_no_connection(shared, tmp_path):
    sublid("download")
    offline = {"env": {**ENVIRONMENT, "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}}
    clips = [sorted(folder.iterdir())[0] for folder in sorted((shared / "corpora/wild").glob("??"))]
    done = sublid("identify", *clips, **offline)
    answers = [line.split("\t")[1] for line in done.stdout.splitlines()]
    assert np.mean([answer == clip.parent.name for answer, clip in zip(answers, clips, strict=True)]) > 0.8
    assert done.stderr == ""
    options = ["--set=languages=zh-CN,de", "--set=max_hours=0.02", "--output", tmp_path]
    sublid("evaluate", "--model=fast", "--corpus", shared / "corpora/commonvoice", *options, **offline)
    found = results(tmp_path)
    assert min(found["systems"]["ready-made"]["per_language"][name] for name in ("zh", "de")) > 0.7
    assert found["warnings"] == []


def test_a_large_model_gets_no_more_workers_than_memory_allows(monkeypatch):
    monkeypatch.setattr(processes, "available_cores", lambda: 64)
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 16 << 18, "SC_PAGE_SIZE": 4096}.get)
    small, large = (
        SimpleNamespace(manifest=SimpleNamespace(files={"a": size})) for size in (1 << 20, 1 << 30)
    )
    assert [job_count(small, 100), job_count(small, 10**5), job_count(large, 10**5)] == [6, 27, 3]
