"""results.json, the table of scores, the closing table and the report."""

import csv
import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy.special import log_softmax

from sublid.errors import SublidError
from sublid.evaluation.plots import reliability
from sublid.evaluation.report import Example, write_report
from sublid.evaluation.results import summarise, write_scores
from sublid.evaluation.tables import format_table
from sublid.items import CUT, Item

LANGUAGES = ["en", "es", "eu"]
EN, ES, EU, SILENT = [0.8, 0.1, 0.1], [0.2, 0.7, 0.1], [0.05, 0.05, 0.9], [1 / 3] * 3
ROWS = [
    (Item("a", "a", "en", "ann", "train", speech_seconds=3), EN),
    (Item("b", "b", "en", "bob", "test", speech_seconds=3), EN),
    (Item("c", "c", "en", "bob", "test", speech_seconds=3), ES),
    (Item("d", "=d", "en", "", "test", path="=d.wav", reason="no speech"), SILENT),
    (Item("e", "e", "es", "", "test", speech_seconds=3), ES),
    (Item("f", "f", "fr", "fay", "test", speech_seconds=3), ES),
    (Item("b-0", "b", "en", "bob", "test", CUT, 1.0, speech_seconds=1), EN),
    (Item("b-1", "b", "en", "bob", "test", CUT, 1.0), SILENT),
    (Item("e-0", "e", "es", "", "test", CUT, 1.0, speech_seconds=1), EU),
    (Item("d-0", "=d", "en", "", "test", CUT, 2.5), SILENT),
]
ITEMS, SCORES = [item for item, _ in ROWS], {"one": np.log([row for _, row in ROWS])}


def random_run(languages, count, strengths):
    rng = np.random.default_rng(0)
    labels = np.arange(count) % len(languages)
    items = [Item(f"u{i}", f"u{i}", languages[k], "", "test", speech_seconds=2) for i, k in enumerate(labels)]
    noise, truth = rng.normal(size=(count, len(languages))), np.eye(len(languages))[labels]
    return items, {
        name: log_softmax(noise + strength * truth, axis=1) for name, strength in strengths.items()
    }


def test_a_hand_worked_run():
    results = summarise(LANGUAGES, ITEMS, SCORES, cut_seconds=(45, 1, 2.5))
    system = results["systems"]["one"]
    assert (system["accuracy"], system["train_accuracy"], system["dev_accuracy"]) == (0.5, 1, None)
    assert system["per_language"] == {"en": 1 / 3, "es": 1, "eu": None}
    assert system["confusions"] == [[1, 1, 0], [0, 1, 0], [0, 0, 0]]
    assert system["cavg"] == pytest.approx((0.5 * 2 / 3 + 0.5 / 3) / 2)
    one_second = system["cuts"].pop("1")
    assert (one_second["count"], one_second["accuracy"], one_second["cavg"]) == (2, 0.5, 0.25)
    assert system["cuts"] == {"2.5": None, "45": None}
    assert results["counts"] == {
        **{"train": 1, "dev": 0, "test": 4},
        **{"test_speakers": 3, "test_without_speech": 1, "test_in_other_languages": 1},
        "cuts": {"1": 2, "2.5": 0, "45": 0},
        "cuts_without_speech": {"1": 1, "2.5": 1, "45": 0},
    }
    assert json.loads(json.dumps(results, allow_nan=False)) == results


def test_pairing_finds_a_difference_that_the_intervals_hide():
    items, scores = random_run(LANGUAGES, 500, {"better": 1.15, "worse": 1, "twin": 1})
    results = summarise(LANGUAGES, items, scores)
    better, worse, _ = results["systems"].values()
    gap, _, none = results["comparisons"]
    assert better["interval"][0] < worse["interval"][1]
    assert gap["systems"] == ["better", "worse"] and 0 < gap["interval"][0] < gap["difference"]
    assert (none["systems"], none["difference"]) == (["worse", "twin"], 0)
    assert none["interval"] == pytest.approx([-3 / 500, 3 / 500], rel=0.1)
    for key in ("cavg", "cross_entropy"):
        assert better[f"{key}_interval"][0] < better[key] < better[f"{key}_interval"][1]
    assert results == summarise(LANGUAGES, items[::-1], {name: rows[::-1] for name, rows in scores.items()})


def test_results_need_test_utterances_and_numbers():
    with pytest.raises(SublidError, match="no test utterance is in one of the model's languages"):
        summarise(["ca", "it", "pt"], ITEMS, SCORES)
    with pytest.raises(ValueError, match="posteriors of one"):
        summarise(LANGUAGES, ITEMS, {"one": SCORES["one"] * np.nan})


def test_the_table_of_scores(tmp_path):
    write_scores(tmp_path / "scores.tsv", LANGUAGES, ITEMS, SCORES)
    rows = list(csv.reader((tmp_path / "scores.tsv").read_text().splitlines(), delimiter="\t"))
    assert len(rows) == 7 and rows[0] == [
        "utterance",
        "split",
        "language",
        "system",
        "decision",
        "reason",
        "path",
        *LANGUAGES,
    ]
    assert rows[3] == ["c", "test", "en", "one", "es", "", "", "0.2", "0.7", "0.1"]
    assert rows[4][:7] == ["'=d", "test", "en", "one", "", "no speech", "'=d.wav"]


def test_the_closing_table():
    lines = format_table({**summarise(LANGUAGES, ITEMS, SCORES), "warnings": ["few speakers"]}).splitlines()
    assert lines[2:] == [
        "system  test  95% interval  identify  train   1 s   Cavg",
        "one     50.0     11.2-89.3      50.0  100.0  50.0  0.250",
        "",
        "`test` counts the top language; `identify` also counts it as an error when none is named.",
        "",
        "warning: few speakers",
    ]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data.strip())


@pytest.mark.filterwarnings("error")
def test_the_report_is_one_offline_file_in_which_labels_stay_text(tmp_path):
    labels = ["<script>x</script>", "$x$", "_a", "日本語", '" onclick="x', "{{ 7 }}"]
    items, scores = random_run(labels, 90, dict.fromkeys(labels, 1) | {"fusion": 2})
    results = {**summarise(labels, items, scores), "warnings": ["<b>synthetic</b>"]}
    samples = np.random.default_rng(0).normal(size=96_000).astype(np.float32)
    example = Example(
        samples, 8000, labels[0], {labels[0]: [(3 * t, 3 * t + 3, x) for t, x in enumerate(labels)]}
    )
    control = {"accuracy": 0.625, "chance": 0.25, "above_chance": True, "languages": 4}
    for name in ("report.html", "again.html"):
        write_report(
            tmp_path / name,
            results,
            labels,
            items,
            scores,
            example,
            control | {"train_count": 9, "test_count": 8},
        )
    page = Page(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_bytes() == (tmp_path / "again.html").read_bytes()
    assert {*labels, "<b>synthetic</b>", "62.5%", "the channel gives languages away"} <= set(page.texts)
    assert (
        {"svg", "img"} <= page.tags and "script" not in page.tags and "onclick" not in dict(page.attributes)
    )
    assert all(
        value.startswith(("#", "data:")) for key, value in page.attributes if re.search("src|href", key)
    )
    worst = np.argmin(scores["fusion"][np.arange(90), np.arange(90) % 6])
    assert next(text for text in page.texts if re.fullmatch(r"u\d+", text)) == f"u{worst}"
    gap = results["systems"]["_a"]["accuracy"] - results["systems"]["fusion"]["accuracy"]
    assert f"−{-100 * gap:.1f}" in page.texts


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("speech_seconds", [0, 3])
def test_a_test_set_of_one_utterance_still_has_results_and_a_report(tmp_path, speech_seconds):
    items, scores = [replace(ITEMS[1], speech_seconds=speech_seconds)], {"one": np.log([EN])}
    results = summarise(LANGUAGES, items, scores, cut_seconds=[45])
    assert [results["systems"]["one"][key] for key in ("cavg", "eer", "interval")] == [None] * 3
    assert format_table(results).splitlines()[3].split()[-1] == ("100.0" if speech_seconds else "0.0")
    write_report(
        tmp_path / "report.html", results, LANGUAGES, items, scores, Example(np.zeros(9), 8000, "", {})
    )
    assert "This needs test utterances in two languages." in Page(tmp_path / "report.html").texts


def test_reliability_keeps_the_bins_that_have_enough_trials():
    confidences = np.repeat([0.5, 0.7, 0.9, 1.0], [5, 4, 5, 5])
    np.testing.assert_allclose(reliability(confidences, np.arange(19) > 2), [[0.5, 0.95], [0.4, 1]])
