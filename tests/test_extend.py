"""The recipe `extend`: its detectors on arrays, its plan, a run on a random network, and one on real speech."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mock_corpora import write_audio
from random_whisper import WIDTH, write_random_whisper
from runs import ENVIRONMENT, results, run, score_rows, speaker_of
from scipy.special import log_softmax

import sublid as api
from sublid.backends.detectors import Background, Points, fit_detector, with_claims
from sublid.backends.tiers import ready_made
from sublid.config.settings import KEYS, Settings, make_settings
from sublid.corpus.datadir import read_data_dir
from sublid.encoder import origin
from sublid.encoder.cache import cached_network
from sublid.encoder.tiered import BACKGROUND
from sublid.errors import SublidError
from sublid.io.store import load_arrays
from sublid.models.names import DEFAULT_MODEL, READY_MADE
from sublid.stages.corpora import respellings
from sublid.systems.plan import Plan
from sublid.systems.scorers.extended import detector_folds


def points(vectors, distortion=0.0):
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return Points(unit, np.full(len(unit), distortion), np.full(len(unit), 4.0))


@pytest.fixture(scope="module")
def background():
    return load_arrays(BACKGROUND, Background)


@pytest.mark.parametrize("count", [80, 400])
def test_a_direction_is_fishers_and_its_strength_holds_for_new_speech(count):
    noise = np.random.default_rng(0).normal(size=(count + 2000, 200))
    noise[:, 1] *= 8
    speech = points(noise + 4 * (np.arange(200) < 2))
    train = speech.vectors[:count]
    detector, _ = fit_detector(speech[np.arange(count)], np.arange(count) % 5)
    fisher = np.linalg.inv(np.eye(200) + 200 * np.cov(train.T, bias=True)) @ train.mean(axis=0)
    assert detector.direction == pytest.approx(fisher / np.linalg.norm(fisher), abs=1e-5)
    assert detector.strength == pytest.approx((speech.vectors[count:] @ detector.direction).mean(), abs=0.025)


def test_folds_keep_each_of_a_few_known_voices_whole():
    by_item = np.arange(10) % 5
    assert detector_folds(by_item, np.array(list("aaaabbbbbb"))).tolist() == [0] * 4 + [1] * 6
    for speakers in (["a"] * 10, [""] * 5 + ["a"] * 5, list("abcdefghij")):
        assert np.array_equal(detector_folds(by_item, np.array(speakers)), by_item)


def test_a_detector_fitted_on_nothing_in_common_claims_little(background):
    noise = points(np.random.default_rng(0).normal(size=(40, len(background.mean))))
    detector, _ = fit_detector(noise, np.arange(40) % 5)
    claims = detector.terms(background.probes(), np.log(0.3)) @ background.weights
    assert abs(detector.strength) < 0.02 and np.mean(claims > 0) < 0.05


def test_a_sure_label_and_a_shared_poor_channel_each_lower_a_claim(background):
    vectors = np.random.default_rng(0).normal(size=(20, 50)) + 1

    def claim(trained=0.0, heard=0.0, rival=0.5):
        detector, _ = fit_detector(points(vectors, trained), np.arange(20) % 5)
        return (detector.terms(points(vectors, heard), np.log(rival)) @ background.weights)[0]

    assert claim(rival=0.99) < claim() - 3
    assert claim(0.7, 0.7) < claim() - 1
    assert claim(0.7, 0) == claim(0, 0.7) == pytest.approx(claim())


def test_claims_are_odds_against_the_best_other_label():
    known, halves = np.log([[0.6, 0.3, 0.1, 1e-40]]), np.log([[0.5, 0.5]])
    alone = with_claims(known, np.array([3]), np.log([[2.0]]), np.zeros((1, 1)))
    assert np.exp(alone[0]) == pytest.approx(np.array([0.6, 0.3, 0.1, 1.2]) / 2.2)
    both = with_claims(known, np.array([0, 3]), np.log([[4.0, 1.0]]), halves)  # 4 * 0.3 beats 1 * 0.6
    assert np.exp(both[0]) == pytest.approx(np.array([1.2, 0.3, 0.1, 0.6]) / 2.2)


@given(st.integers(0, 1000), st.integers(1, 5))
def test_other_languages_keep_their_odds_and_the_corpuss_never_lose(seed, count):
    rng = np.random.default_rng(seed)
    known, shares = (log_softmax(rng.normal(0, 5, (7, size)), axis=1) for size in (8, count))
    found = with_claims(known, np.arange(count), rng.normal(0, 10, (7, count)), shares)
    gains = found - known - (found - known)[:, -1:]
    assert np.allclose(np.exp(found).sum(axis=1), 1)
    assert np.allclose(gains[:, count:], 0) and gains.min() > -1e-9


def test_the_background_is_small_and_has_only_ready_made_languages(background):
    labels, models = ready_made()
    assert BACKGROUND.stat().st_size < 4e6 and set(background.probe_languages) < set(labels)
    assert {(tiers[0].network, tiers[0].max_seconds) for tiers in models.values()} == {("base", None)}
    assert (Settings().ready_made, KEYS["ready_made"].metadata["limits"]) == (DEFAULT_MODEL, READY_MADE)


def test_the_plan_adds_the_corpuss_languages_and_auto_keeps_to_its_front_end():
    plan = Plan(make_settings({"frontend": "ready-made"}), ["es", "hsb"], [])
    assert len(plan.languages) == 100 and plan.system_names == ["extended"] and not plan.fitted_systems
    assert respellings(["zh-CN", "Welsh", "es", "hsb", "jw"], plan.labels) == {
        "zh-CN": "zh",
        "Welsh": "cy",
        "jw": "jv",
    }
    trained = Plan(make_settings({"frontend": "encoder"}), ["es", "hsb"], [])
    assert trained.languages == ("es", "hsb") and not {"extended", "ready-made"} & set(trained.system_names)


@pytest.mark.parametrize(
    ("frontend", "values", "message"),
    [
        *(
            ("ready-made", {"systems": f"extended,{name}"}, f"{name} cannot be built")
            for name in ("subword", "linear-encoder", "fusion", "extended-mlp")
        ),
        ("ready-made", {"outside_languages": "en"}, "outside_languages"),
        ("encoder", {"systems": "extended"}, "needs frontend = ready-made"),
        ("mfcc", {"systems": "ready-made"}, "needs frontend = ready-made"),
    ],
)
def test_settings_that_do_not_go_together_are_refused(frontend, values, message):
    with pytest.raises(SublidError, match=message):
        _ = Plan(make_settings({"frontend": frontend, **values}), ["a", "b"], []).systems


def test_a_run_adds_one_language_and_improves_another(tmp_path, monkeypatch, background):
    """Synthetic speech, on a random network that stands in the cache as base, with its labels and size."""
    tokens = {f"<|{code}|>": 4 + number for number, code in enumerate(ready_made()[0])}
    write_random_whisper(tmp_path, hidden=(len(background.distortion) - 1) // 2 - WIDTH, languages=tokens)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setitem(origin.PINNED, "base", replace(origin.PINNED["base"], folder=tmp_path))
    cached_network("base")
    speak = speaker_of(5)
    for name, language in {"Spanish": "es", "new": "hi"}.items():
        for speaker, number in np.ndindex(6, 2):
            samples = speak(language, speaker, number, 16000).samples
            write_audio(tmp_path / f"corpus/{name}/{language}{speaker}/{number}.wav", samples, 16000)
    options = ("--recipe=extend", f"--corpus={tmp_path / 'corpus'}")
    environment = {**ENVIRONMENT, "XDG_CACHE_HOME": str(tmp_path)}
    sets = ["ready_made=fast", "systems=extended,ready-made", "cut_seconds=1"]
    done, exp = run(tmp_path, *options, sets=sets, env=environment), tmp_path / "exp/extend"

    found, model = results(exp), api.load(exp / "model")
    assert len(model.languages) == 100 and {"es", "new", "jv"} < set(model.languages)
    assert json.loads((tmp_path / "data/extend/languages.json").read_text()) == model.languages
    assert found["listed_languages"][:2] == ["es", "new"] and len(found["listed_languages"]) < 10
    extended, plain = (found["systems"][name] for name in ("extended", "ready-made"))
    assert min(extended["train_per_language"][name] for name in ("es", "new")) > 0.5
    assert plain["train_per_language"]["new"] == 0
    page = (exp / "report.html").read_text()
    assert all("recall only" in text and "stored clips" in text for text in (done.stdout, page))
    assert page.count("<bdi title=") == 2 * 2
    rows = {(row["utterance"], row["system"]): row for row in score_rows(exp)}
    for utterance in read_data_dir(tmp_path / "data/extend/test"):
        for system in model.systems:
            row, scores = (
                rows[utterance.id, system],
                model.identify(utterance.audio.path, system=system).scores,
            )
            assert list(row)[7:9] == ["es", "new"]
            assert scores == pytest.approx({name: float(row[name]) for name in scores}, abs=1e-5)


@pytest.mark.real
@pytest.mark.peers
def test_one_real_language_is_found_and_leaves_the_others(shared, tmp_path):
    corpora = shared / "corpora"
    run(tmp_path, "--recipe=extend", f"--corpus={corpora / 'commonvoice-more/lg'}", sets=["ready_made=fast"])
    assert results(tmp_path / "exp/extend")["systems"]["extended"]["accuracy"] >= 0.85
    model, plain = api.load(tmp_path / "exp/extend/model"), api.load("fast")
    clips = sorted(corpora.glob("wild/*/*.opus"))[::12]
    assert sum(model.identify(clip).language != plain.identify(clip).language for clip in clips) <= 1
