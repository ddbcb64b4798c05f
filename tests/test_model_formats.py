"""Models of every released format open, and give the scores that they gave then."""

import json
import shutil
import sys

import numpy as np
import pytest
from runs import ROOT, call

import sublid as api
from sublid.config import settings
from sublid.features.speech import detect_speech

CLIP = ROOT / "tests/data/model-1/clip.flac"


# The encoder's int8 arithmetic differs a little between processors.
@pytest.mark.parametrize(
    ("name", "tolerance"),
    [("model-1", 1e-3), ("model-1-encoder", 2e-2), ("model-2", 1e-3), ("model-3", 2e-2)],
)
def test_a_model_of_a_released_format_gives_its_scores_without_todays_settings(name, tolerance, monkeypatch):
    monkeypatch.delattr(settings.Settings, "__init__")
    stored = ROOT / "tests/data" / name
    expected = json.loads((stored / "expected.json").read_text())
    model = api.load(stored / "model")
    assert model.systems == list(expected)
    for system, scores in expected.items():
        assert model.identify(CLIP, system=system).scores == pytest.approx(scores, abs=tolerance)
    assert all(model.tokenize(CLIP).values())


def test_format_2_keeps_the_earlier_readings_of_the_papers():
    options = {
        s.name: s.options for s in api.load(ROOT / "tests/data/model-2/model").manifest.tiers[0].scorers
    }
    assert (options["pswr-lj"]["joint_bigram"], options["pdphm"]["normaliser"]) == ("reference", "own")


@pytest.mark.parametrize("name", ["model-1", "model-2"])
def test_an_earlier_model_without_speech_detection_still_takes_other_sounds(name, tmp_path):
    folder = shutil.copytree(ROOT / "tests/data" / name / "model", tmp_path / "model")
    stored = json.loads((folder / "model.json").read_text())
    (stored.get("settings") or stored["frontends"]["frontend"])["speech_detection"] = False
    (folder / "model.json").write_text(json.dumps(stored))
    times = np.arange(32000) / 8000
    phase = 2 * np.pi * np.cumsum(600 + 200 * np.sin(2 * np.pi * 3 * times)) / 8000
    chirps = 0.2 * sum(np.sin(k * phase) / k for k in (1, 2, 3)) * (times % 0.5 < 0.35)
    assert not detect_speech(chirps.astype(np.float32), 8000).any()
    assert api.load(folder).identify(chirps, sample_rate=8000).language


def test_format_1_names_the_tokenizers_of_parallel_and_outside_systems(tmp_path):
    folder = shutil.copytree(ROOT / "tests/data/model-1/model", tmp_path / "model")
    stored = json.loads((folder / "model.json").read_text())
    stored["settings"] |= {
        "systems": ["p-swrlm", "swrlm", "p-prlm", "prlm-gc-ed"],
        "outside_languages": ["fr"],
    }
    stored["settings"] |= {
        "tokenizer_language": "fr",
        "channel_languages": ["eu"],
        "channel_rates": [2.0, 5.0],
    }
    (folder / "model.json").write_text(json.dumps(stored))
    (tier,) = api.load(folder).manifest.tiers
    assert {scorer.name: [tokenizer.name for tokenizer in scorer.tokenizers] for scorer in tier.scorers} == {
        "p-swrlm": ["units-eu-R2-L4", "units-eu-R5-L4"],
        "swrlm": ["units-fr-R10-L4"],
        "p-prlm": ["phones-eu"],
        "prlm": ["phones-fr"],
    }


@pytest.mark.parametrize(
    "change", [{"beam": "wide"}, {"sample_rate": 10**9}, {"systems": ["pswr-z"]}, {"lifter": None}]
)
def test_a_damaged_description_gets_a_message(tmp_path, change):
    folder = shutil.copytree(ROOT / "tests/data/model-1/model", tmp_path / "model")
    stored = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(stored | {"settings": stored["settings"] | change}))
    with pytest.raises(api.SublidError, match="damaged|no scorer"):
        api.load(folder).identify(CLIP)


def test_an_encoder_model_opens_in_a_folder_whose_name_is_not_utf_8(tmp_path):
    stored = ROOT / "tests/data/model-1-encoder/model"
    assert api.load(shutil.copytree(stored, tmp_path / "caf\udce9")).identify(CLIP) == api.load(
        stored
    ).identify(CLIP)


def test_an_encoder_model_answers_without_loading_the_compiler():
    model = ROOT / "tests/data/model-1-encoder/model"
    script = f"import sublid, sys; sublid.load({str(model)!r}).identify({str(CLIP)!r}); print('numba' in sys.modules)"
    assert call([sys.executable, "-c", script]).stdout == "False\n"
