"""A small demo run with every system, and what can be done with its model."""

import json
import os
import pickle
import shutil
import sys

import numpy as np
import pytest
import soundfile
from mock_corpora import write_audio
from runs import ROOT, SMALL, STEPS, call, identify, redone, results, run, score_rows, sublid

import sublid as api
from sublid.corpus.datadir import read_data_dir
from sublid.io.archive import Archive
from sublid.io.transcripts import read_ctm
from sublid.systems.scorers.table import SCORERS

SETS = [
    *SMALL,
    "report=true",
    "write_ctm=true",
    "channel_study=true",
    "cut_seconds=1,50",
    "segment_min_count=3",
]
SETS += ["reader_options.train=30", "reader_options.dev=8", "reader_options.test=8"]


@pytest.fixture(scope="module")
def exp(tmp_path_factory):
    work = tmp_path_factory.mktemp("a work $dir's (1)")
    done = run(work, sets=SETS)
    assert redone(done) == STEPS
    assert "fusion" in done.stdout.split("Accuracy in %")[1]
    assert "pdphm-s" in done.stdout.split("Phone accuracy in %")[1]
    return work / "exp" / "demo"


@pytest.fixture(scope="module")
def clips(exp):
    return read_data_dir(exp.parent.parent / "data" / "demo" / "test")


def test_every_system_is_trained_and_evaluated(exp):
    found = results(exp)
    assert set(found["systems"]) >= {*SCORERS, "fusion"} - {"linear-encoder", "ready-made", "extended"}
    for name in ("ppr-a", "ppr-al", "p-prlm", "pd-phm", "pdphm", "pdphm-s", "fusion"):
        assert found["systems"][name]["accuracy"] > 0.8, name
    assert found["systems"]["pswr-a"]["cuts"]["50"] is None
    assert found["systems"]["pswr-a"]["cuts"]["1"]["count"] > 24
    assert len(found["systems"]["p-swrlm"]["channel_study"]) == 2 * 7
    assert any("synthetic" in warning for warning in found["warnings"])
    for phones in found["phones"].values():
        assert phones["phone_accuracy"] > 0.3
        assert list(phones["constrained_phone_accuracy"]) == ["pdphm", "pdphm-s"]
        assert min(phones["constrained_phone_accuracy"].values()) > 0.5
        assert 0 < phones["segments"] <= phones["candidates"]
        assert phones["decoded_segment_share"] > 0
        assert phones["test_sentences_in_training_text"] == 0
    assert "<svg" in (exp / "report.html").read_text(encoding="utf-8")


def test_all_channels_together_are_the_parallel_system(exp):
    entry = results(exp)["systems"]["p-swrlm"]
    (row,) = (
        row for row in entry["channel_study"] if len(row["channels"]) == 3 and row["classifier"] == "mlc"
    )
    assert row["accuracy"] == pytest.approx(entry["accuracy"]) == entry["accuracy_with_bias_removal"]


def test_a_rerun_does_nothing(exp):
    assert redone(run(exp.parent.parent)) == []


def test_the_model_gives_the_stages_scores_for_every_system(exp, clips, tmp_path):
    model = api.load(shutil.copytree(exp / "model", tmp_path / "moved"))
    rows = {(row["utterance"], row["system"]): row for row in score_rows(exp)}
    for clip in clips[::8]:
        for system in model.systems:
            expected = {language: float(rows[clip.id, system][language]) for language in model.languages}
            assert model.identify(clip.audio.path, system=system).scores == pytest.approx(expected, abs=1e-5)


def test_a_clip_gets_one_answer_alone_in_a_folder_and_as_samples(exp, clips, tmp_path):
    for number, clip in enumerate(clips[:3]):
        shutil.copy(clip.audio.path, tmp_path / f"{number} é$'.WAV")
    (tmp_path / "README").write_text("not audio")
    together = identify(exp / "model", tmp_path, "--nj", "2")
    (alone,) = identify(exp / "model", together[1]["path"])
    assert alone == together[1]
    assert list(alone) == ["path", "language", "scores", "speech_seconds", "reason", "shares", "warning"]
    samples, rate = soundfile.read(alone["path"], dtype="int16")
    assert api.load(exp / "model").identify(samples, sample_rate=rate).scores == alone["scores"]


def test_bad_files_get_a_reason_and_do_not_stop_the_others(exp, clips, tmp_path):
    samples, rate = soundfile.read(clips[0].audio.path)
    (tmp_path / "text.wav").write_text("not audio")
    write_audio(tmp_path / "silent.wav", np.zeros(rate), rate)
    write_audio(tmp_path / "tiny.wav", samples[8000:8050], rate)
    write_audio(tmp_path / "short.wav", samples[8000:15000], rate)
    paths = [tmp_path / f"{name}.wav" for name in ("text", "missing", "silent", "tiny", "short")]
    found = identify(exp / "model", *paths, clips[0].audio.path, fails=True)
    reasons = [(each["reason"] or "").partition(":")[0] for each in found]
    assert reasons == [
        "unreadable file",
        "unreadable file",
        "no speech",
        "no speech",
        "too little speech",
        "",
    ]
    assert [each["language"] for each in found] == [None] * 5 + [clips[0].language]
    assert api.load(exp / "model").identify(paths[-1], force=True).language


def test_languages_priors_and_channels(exp, clips):
    model = api.load(exp / "model")
    english, spanish = (
        soundfile.read(next(c.audio.path for c in clips if c.language == name))[0] for name in ("en", "es")
    )
    plain = model.identify(english, 16000).scores
    assert model.identify(english, 16000, languages=["es", "eu"]).scores["es"] == pytest.approx(
        plain["es"] / (plain["es"] + plain["eu"])
    )
    weighted = model.identify(english, 16000, priors={"eu": 5}).scores
    assert weighted["eu"] / weighted["en"] == pytest.approx(5 * plain["eu"] / plain["en"])
    call_sides = np.zeros((max(len(english), len(spanish)), 2))
    call_sides[: len(english), 0], call_sides[: len(spanish), 1] = english, spanish
    assert [model.identify(call_sides, 16000, channel=side).language for side in (0, 1)] == ["en", "es"]
    for options in ({"languages": ["fr"]}, {"priors": {"en": -1}}, {"system": "other"}):
        with pytest.raises(api.SublidError):
            model.identify(english, 16000, **options)


def test_a_long_recording_is_used_whole_and_has_a_timeline(exp, clips, tmp_path):
    def speech(language):
        return np.concatenate(
            [soundfile.read(clip.audio.path)[0] for clip in clips if clip.language == language]
        )

    first, second = speech("en"), np.tile(speech("eu"), 3)
    path = write_audio(tmp_path / "long.wav", np.concatenate([first, second]), 16000)
    (found,) = identify(exp / "model", "--timeline", path)
    assert found["language"] == "eu"
    assert [span["language"] for span in found["spans"]] == ["en", "eu"]
    assert found["spans"][1]["start"] == pytest.approx(len(first) / 16000, abs=3)
    assert found["spans"][1]["end"] == pytest.approx((len(first) + len(second)) / 16000, abs=1)


def test_tokenize_the_stage_and_the_export_give_the_same_units(exp, clips, tmp_path):
    clip = clips[0]
    done = sublid("tokenize", "--model", exp / "model", "--tokenizer", "phones-en", clip.audio.path)
    (tmp_path / "one.ctm").write_text(done.stdout, encoding="utf-8")
    (tier,) = read_ctm(tmp_path / "one.ctm").values()
    assert len(tier) > 10
    assert tier == read_ctm(exp / "tokens" / "phones-en" / "units.ctm")[clip.id]
    call([sys.executable, ROOT / "utils" / "export_tiers.py", exp, tmp_path / "ctm"])
    assert tier == read_ctm(tmp_path / "ctm" / "phones-en.ctm")[clip.id]
    call([sys.executable, ROOT / "utils" / "export_tiers.py", "--format=textgrid", exp, tmp_path / "grids"])
    grid = sublid("tokenize", "--model", exp / "model", "--format=textgrid", clip.audio.path).stdout
    assert grid == (tmp_path / "grids" / f"{clip.id}.TextGrid").read_text(encoding="utf-8")


def test_evaluate_repeats_the_runs_figures_on_its_test_set(exp, tmp_path):
    sublid(
        "evaluate", "--model", exp / "model", "--corpus", exp.parent.parent / "data/demo/test", cwd=tmp_path
    )
    again, first = results(tmp_path / "evaluation")["systems"], results(exp)["systems"]
    for name, entry in first.items():
        assert again[name]["confusions"] == entry["confusions"]
        assert again[name]["cuts"]["1"]["accuracy"] == entry["cuts"]["1"]["accuracy"]
    assert (tmp_path / "evaluation" / "report.html").exists()


def test_kaldi_io_reads_every_archive_of_a_run(exp):
    path = os.environ["PATH"]
    import kaldi_io

    os.environ["PATH"] = path
    indexes = list(exp.rglob("*.scp"))
    assert len(indexes) > 50
    for index in indexes:
        key, location = index.read_text().splitlines()[-1].split(" ", 1)
        ours = Archive(index.with_suffix(""))[key]
        read = (
            kaldi_io.read_mat
            if ours.ndim == 2
            else kaldi_io.read_vec_int
            if ours.dtype.kind == "i"
            else kaldi_io.read_vec_flt
        )
        assert np.array_equal(read(location), ours)


def test_the_model_names_no_path(exp):
    for path in (exp / "model").rglob("*.json"):
        assert str(exp.parents[2]) not in path.read_text(encoding="utf-8")


def test_a_newer_model_is_refused_by_name(exp, clips, tmp_path):
    model = shutil.copytree(exp / "model", tmp_path / "model")
    (model / "model.json").write_text(json.dumps({"format": 99}))
    assert "format 99" in sublid("identify", "--model", model, clips[0].audio.path, fails=True).stderr


class _Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("damage", ["pickle", "object array", "cut short", "wrong shape", "wild index"])
def test_a_damaged_model_runs_no_code_and_gets_a_message(exp, clips, tmp_path, damage):
    model = shutil.copytree(exp / "model", tmp_path / "model")
    target = model / (
        "phonotactics/phones-en/phones.npz" if damage == "wild index" else "phones/phones-en.npz"
    )
    arrays = dict(np.load(target))
    if damage == "pickle":
        target.write_bytes(pickle.dumps(_Trap(tmp_path / "ran")))
    elif damage == "cut short":
        target.write_bytes(target.read_bytes()[:999])
    elif damage == "object array":
        np.savez(target, **arrays | {"names": np.array([_Trap(tmp_path / "ran")])})
    elif damage == "wrong shape":
        np.savez(target, **arrays | {"stay": arrays["stay"][:2]})
    else:
        np.savez(target, **arrays | {"suffix": arrays["suffix"] + 10**8})
    manifest = json.loads((model / "model.json").read_text())
    if damage != "cut short":
        manifest["files"][str(target.relative_to(model))] = target.stat().st_size
        (model / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(api.SublidError, match="damaged"):
        api.load(model).identify(clips[0].audio.path, system="pdphm")
    assert not (tmp_path / "ran").exists()
