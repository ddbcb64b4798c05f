"""Each shipped recipe, end to end, on a mock tree of synthetic speech or on real clips."""

import mock_corpora
import numpy as np
import pytest
from recorded_corpus import build_recorded_corpus
from runs import SMALL, identify, results, run, score_rows, speaker_of

import sublid as api
from sublid.corpus.datadir import read_data_dir
from sublid.io.audio import Source, stream_audio
from sublid.systems.names import GROUPS


@pytest.mark.peers
def test_ogi_ts_without_labels_runs_the_subword_systems(tmp_path):
    corpus = mock_corpora.ogi_1994(tmp_path / "ogi", speaker_of(20))
    run(tmp_path, "--recipe=ogi_ts", f"--corpus={corpus}", sets=[*SMALL, "cut_seconds=45,5"])
    found = results(tmp_path / "exp/ogi_ts")
    assert found["languages"] == ["de", "en", "es", "hi", "ja", "zh"]
    assert set(found["systems"]) == {*GROUPS["subword"], "swrlm-gc-md", "p-swrlm-gc-md", "fusion"}
    assert found["systems"]["pswr-a"]["train_accuracy"] > 0.8
    assert found["systems"]["pswr-a"]["cuts"]["45"] is None


@pytest.mark.parametrize(
    ("recipe", "labelled"),
    [pytest.param("ogi_ts", ("en",), marks=pytest.mark.peers), ("ogi_ts_chapter4", ("en", "es", "de"))],
)
def test_ogi_ts_runs_the_phone_systems_that_its_labels_allow(tmp_path, recipe, labelled):
    corpus = mock_corpora.ogi_2006(tmp_path / "ogi", speaker_of(20), ("en", "es", "de"), 7, labelled)
    run(tmp_path, f"--recipe={recipe}", f"--corpus={corpus}", sets=[*SMALL, "languages=en,es,de"])
    found = results(tmp_path / "exp" / recipe)
    assert set(found["systems"]) & set(GROUPS["phone"]) == set(
        GROUPS["phone"] if len(labelled) == 3 else ("prlm", "p-prlm")
    )
    assert found["systems"]["p-prlm"]["train_accuracy"] > 0.9
    assert found["phones"]["en"]["timed"]
    assert found["phones"]["en"]["phone_accuracy"] > 0.2


def test_eu_es_en_with_a_training_corpus_and_text_for_each_language(tmp_path):
    speak = speaker_of()
    test = mock_corpora.openslr(tmp_path / "slr", speak, clips=3)
    spanish = mock_corpora.albayzin(
        tmp_path / "albayzin", lambda la, s, n, r: speak(la, s, n + 10, r), clips=4
    )
    english = mock_corpora.wsj(tmp_path / "wsj", lambda la, s, n, r: speak(la, s, n + 10, r), clips=4)
    (tmp_path / "es.txt").write_text(
        "".join(f"{speak('es', speaker, 0, 8000).text}.\r\n" for speaker in range(4)), encoding="utf-8"
    )
    (tmp_path / "mine.toml").write_text(
        f'base = "eu_es_en"\ntrain_corpora = {{ es = "{spanish.name}", en = "{english.name}" }}\n'
        'texts = { es = "es.txt" }\n'
    )
    run(
        tmp_path,
        f"--recipe={tmp_path / 'mine.toml'}",
        f"--corpus={test}",
        sets=[*SMALL, "segment_min_count=3"],
    )
    found = results(tmp_path / "exp/mine")
    assert found["systems"]["pdphm-s"]["train_accuracy"] > 0.9
    assert found["phones"]["es"]["text_sentences"] == 4
    assert (
        found["phones"]["es"]["test_sentences_in_training_text"]
        == found["phones"]["es"]["test_sentences"] / 3
    )
    assert (
        "no segments" in run(tmp_path, "--name=mine", sets=["segment_thresholds.es=1000"], fails=True).stderr
    )


@pytest.mark.real
@pytest.mark.peers
def test_ildb_trains_on_what_the_recorder_made(shared, tmp_path):
    build_recorded_corpus(shared / "corpora/commonvoice", tmp_path / "recorded", ("hi", "ta"), 4, 2)
    run(tmp_path, "--recipe=ildb", f"--corpus={tmp_path / 'recorded'}", sets=SMALL)
    found = results(tmp_path / "exp/ildb")
    assert {"hi", "ta"} <= set(found["languages"])
    assert found["systems"]["pswr-a"]["train_accuracy"] > 0.8


@pytest.mark.real
@pytest.mark.peers
def test_commonvoice_with_the_encoder_answers_honestly(shared, tmp_path):
    corpus = shared / "corpora/commonvoice"
    run(
        tmp_path,
        "--recipe=commonvoice",
        f"--corpus={corpus}",
        "--nj=2",
        sets=["languages=en,es,de", "cut_seconds="],
    )
    exp = tmp_path / "exp/commonvoice"
    assert results(exp)["systems"]["fusion"]["accuracy"] > 0.93
    clips = read_data_dir(tmp_path / "data/commonvoice/test")[::6]
    rows = {row["utterance"]: row for row in score_rows(exp) if row["system"] == "fusion"}
    for clip, found in zip(clips, identify(exp / "model", *(clip.audio.path for clip in clips)), strict=True):
        assert found["scores"] == pytest.approx(
            {name: float(rows[clip.id][name]) for name in found["scores"]}, abs=1e-5
        )
    model = api.load(exp / "model")
    strangers = [model.identify(path) for path in sorted((corpus / "ja/clips").iterdir())[:20]]
    assert sum(found.reason == "unknown language" and bool(found.scores) for found in strangers) >= 12
    time = np.arange(40 * 16000) / 16000
    ringing = (
        0.2 * (np.sin(2 * np.pi * 440 * time) + np.sin(2 * np.pi * 480 * time)) * (time % 6 < 2)
    ).astype(np.float32)
    for sound in (np.zeros(80000), ringing, 0.1 * np.random.default_rng(0).standard_normal(80000)):
        assert model.identify(sound, 16000).reason == "no speech"
    for clip in clips:
        speech = np.concatenate(list(stream_audio(Source(clip.audio.path), 16000)))
        assert (
            model.identify(np.concatenate([ringing, speech]), 16000).language
            == model.identify(speech, 16000).language
        )
