"""The 95% intervals hold the truth, and are no wider than they need be."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import binom

from benchmarks.intervals import Case, simulate
from sublid.evaluation.bootstrap import intervals
from sublid.evaluation.results import summarise
from sublid.evaluation.tables import percent_range
from sublid.items import Item


@pytest.mark.parametrize("right, count", [(4, 4), (3, 4), (10, 20), (150, 150), (280, 300)])
def test_single_clips_give_the_mid_p_binomial_interval(right, count):
    def end(level):
        return brentq(lambda p: binom.sf(right, count, p) + binom.pmf(right, count, p) / 2 - level, 0, 1)

    expected = [end(0.025), end(0.975) if right < count else 1]
    (found,) = intervals((np.arange(count) < right)[:, None], np.ones(count), np.arange(count), 0, 1)
    assert found == pytest.approx(expected, abs=0.06 * (expected[1] - expected[0]))


@pytest.mark.parametrize(
    "case", [Case(4, 1, False, 4.1, 0.7), Case(6, 5, True, 1.3, 1.5), Case(12, 3, True, 4.9, 1.5)]
)
def test_coverage_with_few_or_unequal_speakers_and_few_errors(case):
    _, held, widths = simulate(case, runs=80, population=60_000)
    assert held.mean(axis=0).min() >= 0.9 and widths.min() > 0


def test_no_interval_is_a_point_and_spellings_are_one_speaker():
    speakers = ["Ann", "ANN ", "José", "jose\u0301"]
    items = [
        Item(name, name, "ab"[at // 2], name, "test", speech_seconds=1) for at, name in enumerate(speakers)
    ]
    certain = np.where(np.eye(2)[[0, 0, 1, 1]], 0, -np.inf)
    results = summarise("ab", items, {"one": certain, "twin": certain})
    found = [results["systems"]["one"][f"{key}interval"] for key in ("", "cavg_", "cross_entropy_")]
    assert all(high - low > 0.5 for low, high in [*found, results["comparisons"][0]["interval"]])
    assert results["counts"]["test_speakers"] == 2
    assert (percent_range([0.9997, 1]), percent_range([0.07, 0.14])) == ("99.9-100.0", "7.0-14.0")
