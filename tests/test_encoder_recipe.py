"""The default recipe end to end, on synthetic speech and a small network with random weights."""

import json
import shutil

import numpy as np
import pytest
from mock_corpora import write_audio
from random_whisper import write_random_whisper
from runs import SMALL, results, run, score_rows, speaker_of, sublid

import sublid as api
from sublid import model as model_module
from sublid.config.settings import Settings
from sublid.corpus.datadir import read_data_dir
from sublid.encoder.encoder import Encoder
from sublid.encoder.frontend import EncoderFrontend
from sublid.io.archive import Archive
from sublid.systems.plan import Plan
from sublid.systems.scorers import heads

SPEAK = speaker_of()


def add_language(corpus, language, speakers=8):
    for speaker, number in np.ndindex(speakers, 3):
        samples = SPEAK(language, speaker, number, 16000).samples
        write_audio(corpus / language / f"{language}{speaker}" / f"{number}.wav", samples, 16000)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("work")
    (work / "network").mkdir()
    write_random_whisper(work / "network")
    (work / "larger").mkdir()
    write_random_whisper(work / "larger", hidden=64)
    for language in ("en", "es"):
        add_language(work / "corpus", language)
    speech = SPEAK("en", 0, 9, 16000).samples
    for speaker in range(8):
        short = speech[100 * speaker :][:7000]
        write_audio(work / f"corpus/en/en{speaker}/short.wav", short, 16000)
    sets = [
        *SMALL,
        f"encoder={work / 'network'}+{work / 'larger'}",
        "encoder_dimensions=8",
        "num_gaussians=1",
        "report=true",
    ]
    sets += ["systems=pswr-a,swrlm,linear-units,auto"]
    run(work, "--recipe=folders", f"--corpus={work / 'corpus'}", sets=sets)
    return work


def test_every_system_is_built_and_the_model_describes_its_network(work):
    found = results(work / "exp/folders")["systems"]
    assert list(found)[-3:] == ["linear-units", "linear-encoder", "fusion"]
    scores, train = Archive(work / "exp/folders/scores/pswr-a"), read_data_dir(work / "data/folders/train")
    assert (
        np.mean([("en", "es")[scores[u.id].argmax()] == u.language for u in train if u.duration > 1]) > 0.65
    )
    manifest = json.loads((work / "exp/folders/model/model.json").read_text())
    (frontend,) = manifest["frontends"].values()
    assert (manifest["format"], frontend["kind"], frontend["checkpoint"]) == (3, "encoder", "network")
    assert frontend["revision"].startswith("sha256:")
    assert {"frontend/network.onnx", "frontend/larger.onnx"} <= manifest["files"].keys()
    assert results(work / "exp/folders")["settings"]["encoder"] == "network+larger"
    assert "settings" not in manifest
    windows = work / "exp/folders/features/windows"
    key = read_data_dir(work / "data/folders/test")[0].id
    assert np.exp(Archive(windows / "log_posteriors")[key]).sum(axis=1) == pytest.approx([1], abs=1e-4)


def test_the_run_and_evaluate_measure_the_decision_that_identify_gives(work, tmp_path):
    exp = work / "exp/folders"
    sublid("evaluate", "--model", exp / "model", "--corpus", work / "data/folders/test", "--output", tmp_path)
    model = api.load(exp / "model")
    for folder in (exp, tmp_path):
        rows = [row for row in score_rows(folder) if (row["split"], row["system"]) == ("test", "fusion")]
        for row in rows:
            found = model.identify(row["path"])
            assert (row["decision"], row["reason"]) == (found.language or "", found.reason or "")
            assert float(row["en"]) == pytest.approx(
                model.identify(row["path"], force=True).scores["en"], abs=1e-5
            )
        answers = results(folder)["systems"]["fusion"]["answers"]
        assert answers["right"] == np.mean([row["decision"] == row["language"] for row in rows])
        assert answers["too little speech"] > 0


def test_a_timeline_decodes_the_audio_once_and_leaves_the_verdict_alone(work, monkeypatch):
    model, clip, streams = api.load(work / "exp/folders/model"), work / "corpus/es/es0/0.wav", []
    plain, stream = model.identify(clip), model_module.open_input
    monkeypatch.setattr(
        model_module, "open_input", lambda *given, **more: streams.append(given) or stream(*given, **more)
    )
    found = model.identify(clip, timeline=True)
    assert (len(streams), found.scores) == (1, plain.scores)
    assert found.spans[-1].end == pytest.approx(plain.speech_seconds, abs=0.3)


def test_a_new_language_leaves_the_features_of_the_others_alone(work, tmp_path):
    copy = shutil.copytree(work, tmp_path / "copy", ignore=shutil.ignore_patterns("network", "larger"))
    add_language(copy / "corpus", "eu", 4)
    assert "56 of 68 utterances keep their features" in run(copy, "--name=folders", "--stop-stage=1").stdout


@pytest.mark.parametrize(("most_doubt", "calls"), [(9, 0), (-9, 1)])
def test_the_larger_network_hears_only_unsure_windows_and_each_once(work, monkeypatch, most_doubt, calls):
    heard, encode = [], Encoder.encode_window
    monkeypatch.setattr(
        Encoder, "encode_window", lambda own, *given: heard.append(own.checkpoint) or encode(own, *given)
    )
    monkeypatch.setattr(heads, "_MOST_DOUBT", most_doubt)
    api.load(work / "exp/folders/model").identify(work / "corpus/es/es0/0.wav", system="linear-encoder")
    assert heard == ["larger"] * calls


def test_the_default_builds_one_inventory_for_an_encoder_and_the_thesiss_systems_for_mfccs():
    plans = [Plan(Settings(frontend=kind), ["a", "b", "c"], []) for kind in ("encoder", "mfcc")]
    assert plans[0].system_names == ["swrlm", "linear-encoder", "fusion"]
    assert [len(plan.subword_tokenizers) for plan in plans] == [1, 4]


def test_phones_get_frames_every_10_ms_and_know_their_pauses(work):
    samples, folder = (
        np.pad(SPEAK("es", 0, 0, 16000).samples, 8000).astype("f"),
        work / "exp/folders/frontend",
    )
    plain, fine = (
        EncoderFrontend({"telephone": False, "fine_frames": flag}, folder) for flag in (False, True)
    )
    coarse, piece = plain.piece(samples), fine.piece(samples)
    assert (fine.frame_shift, len(piece.frames)) == (0.01, 2 * len(coarse.frames))
    speech, expected = fine.prepare(piece.frames, piece.speech), coarse.frames[coarse.speech]
    assert speech.frames[2:-2:2] == pytest.approx(0.75 * expected[1:-1] + 0.25 * expected[:-2], abs=1e-4)
    assert not speech.loud[:10].any() and not speech.loud[-10:].any() and speech.loud.mean() > 0.8
    assert fine.piece(samples[:100]).windows == []


def test_degraded_copies_are_trained_on(work):
    held_out = json.loads((work / "exp/folders/linear/held_out.json").read_text())["items"]["linear-encoder"]
    assert sum(key.endswith("+degraded0") for key in held_out) > 30
