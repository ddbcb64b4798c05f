"""Corpora that are lopsided, oddly labelled or mixed in bandwidth, taken through whole runs."""

import csv
import json
import shutil
from collections import Counter

import numpy as np
import pytest
import soxr
from mock_corpora import write_audio
from runs import MADE_UP, SMALL, identify, made_up_corpus, made_up_speech, results, run, sublid

import sublid as api
from sublid.features.effects import telephone_band
from sublid.io.audio import Source, stream_audio


def test_labels_stay_text_and_lopsided_languages_get_a_sound_result(tmp_path):
    labels = ["<script>x</script>", "=1+1", "../../x y", "NA"]
    rows = [
        (label, f"{step}-{clip % speakers}", step, clip)
        for step, (label, speakers, clips) in enumerate(zip(labels, (20, 1, 5, 5), (100, 10, 10, 10)), 1)
        for clip in range(clips)
    ]
    with (tmp_path / "list.csv").open("w", newline="") as table:
        writer = csv.writer(table)
        writer.writerow(["path", "language", "speaker"])
        for label, speaker, step, clip in rows:
            writer.writerow(
                [
                    write_audio(
                        tmp_path / f"audio/{step}-{clip}.wav", made_up_speech(step, (step, clip)), 8000
                    ),
                    label,
                    speaker,
                ]
            )
        writer.writerow([write_audio(tmp_path / "audio/empty.wav", np.zeros(0), 8000), labels[0], "1-0"])
    sets = [*MADE_UP, "report=true", "systems=subword,p-swrlm-gc-md,swrlm-mlp,linear-units,fusion"]
    done = run(tmp_path / "work", "--recipe=folders", f"--corpus={tmp_path / 'list.csv'}", sets=sets)
    exp = tmp_path / "work/exp/folders"
    found = results(exp)
    assert "empty.wav" in done.stdout
    assert "NaN" not in json.dumps(found)
    assert found["systems"]["fusion"]["per_language"] == dict.fromkeys(labels, 1.0)
    assert any("overstate" in warning for warning in found["warnings"])
    assert "<script>x" not in (exp / "report.html").read_text(encoding="utf-8")
    assert "\t=1+1" not in (exp / "scores.tsv").read_text(encoding="utf-8")
    assert {path.name for path in (tmp_path / "work").glob("*/*")} == {"folders"}
    assert set(api.load(exp / "model").languages) == set(labels)


def test_one_language_is_refused(tmp_path):
    corpus = made_up_corpus(tmp_path / "corpus", ["only"], 3, 1)
    assert (
        "language" in run(tmp_path, "--recipe=folders", f"--corpus={corpus}", sets=MADE_UP, fails=True).stderr
    )


@pytest.mark.peers
def test_outside_tokenizers_channels_across_r_and_l_and_long_recordings(tmp_path):
    corpus = made_up_corpus(tmp_path / "corpus", ("one", "two", "other"), clips=2)
    for speaker in range(6):
        write_audio(corpus / f"one/s{speaker}/long.wav", made_up_speech(1, speaker, 700), 8000)
    write_audio(corpus / "other/alone/0.wav", made_up_speech(3, 0, 300), 8000)
    sets = ["outside_languages=other", "tokenizer_language=other", "channel_languages=one", "lm_order=3"]
    sets += ["channel_rates=2,20", "channel_sizes=5,10", "systems=swrlm,p-swrlm,pswr-lj", "num_gaussians=12"]
    run(tmp_path, "--recipe=folders", f"--corpus={corpus}", sets=MADE_UP + sets)
    exp = tmp_path / "exp/folders"
    found = results(exp)
    assert found["languages"] == ["one", "two"]
    assert [entry["accuracy"] for entry in found["systems"].values()] == [1, 1, 1]
    assert any("not the 12 asked for" in warning for warning in found["warnings"])
    trained = {path.stem for path in (exp / "units").iterdir()}
    assert trained >= {"units-other-R10-L5", "units-one-R2-L5", "units-one-R20-L10"}
    hum = write_audio(tmp_path / "hum.wav", 0.3 * np.sin(np.arange(24000) / 3), 8000)
    assert identify(exp / "model", hum)[0]["reason"] == "no speech"


def test_a_sweep_computes_shared_stages_once_and_resumes(tmp_path):
    corpus = made_up_corpus(tmp_path / "corpus", speakers=5, clips=2)
    sets = [f"--set={each}" for each in [*MADE_UP, "systems=swrlm"] if not each.startswith("num_units")]
    options = [
        "sweep",
        "--grid=num_units=2,5",
        "--grid=segment_rate=10",
        "--recipe=folders",
        f"--corpus={corpus}",
        "--nj=1",
        *sets,
    ]
    sublid(*options, cwd=tmp_path)
    exp = tmp_path / "exp/sweep"
    with (exp / "sweep/sweep.csv").open(encoding="utf-8-sig") as table:
        rows = list(csv.DictReader(table))
    assert [(row["num_units"], row["system"]) for row in rows] == [("2", "swrlm"), ("5", "swrlm")]
    assert float(rows[1]["accuracy"]) == 1
    assert (exp / "sweep/sweep.png").stat().st_size > 5000
    first_point = min(path.stat().st_mtime for path in (exp / "sweep/points").iterdir())
    assert (
        (exp / ".sublid/segments.json").stat().st_mtime
        < first_point
        < (exp / ".sublid/clusters.json").stat().st_mtime
    )
    printed = sublid(*options, cwd=tmp_path).stdout
    assert printed.count("done before") == 2
    assert "Best point on dev: segment_rate=10 num_units=5" in printed


@pytest.mark.real
@pytest.mark.peers
@pytest.mark.parametrize("frontend", ["mfcc", "encoder"])
def test_a_language_is_not_learnt_by_its_bandwidth(shared, tmp_path, frontend):
    def both_bands(path):
        wide = np.concatenate(list(stream_audio(Source(str(path)), 16000)))
        narrow = soxr.resample(telephone_band(soxr.resample(wide, 16000, 8000), 8000), 8000, 48000)
        return {False: (wide, 16000), True: (narrow.clip(-1, 1), 48000)}

    with (shared / "tasks/eus3.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["language"] != "es"]
    for number, row in enumerate(row for row in rows if row["fold"] in "012"):
        path = tmp_path / "corpus" / row["language"] / row["speaker"] / f"{number}.wav"
        write_audio(path, *both_bands(shared / "tasks" / row["path"])[row["language"] == "eu"])
    sets = [
        *SMALL,
        f"frontend={frontend}",
        "encoder=tiny",
        "sample_rate=16000",
        "cut_seconds=",
        "num_units=30",
    ]
    run(tmp_path, "--recipe=folders", f"--corpus={tmp_path / 'corpus'}", sets=sets)
    shutil.rmtree(tmp_path / "corpus")
    model, right, counts = api.load(tmp_path / "exp/folders/model"), Counter(), Counter()
    for row in (row for row in rows if row["fold"] in "34"):
        counts[row["language"]] += 1
        for narrow, audio in both_bands(shared / "tasks" / row["path"]).items():
            right[row["language"], narrow] += model.identify(*audio, force=True).language == row["language"]
    for language, count in counts.items():
        assert abs(right[language, True] - right[language, False]) <= 0.06 * count
        assert right[language, True] > 0.6 * count
