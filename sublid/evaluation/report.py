"""`report.html`: a run's results as one page that needs no network and runs no script."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sublid.arrays import Floats
from sublid.evaluation import plots
from sublid.evaluation.metrics import det_curve
from sublid.evaluation.results import Results, recall_note
from sublid.evaluation.tables import decimal, percent, percent_range
from sublid.evaluation.trials import Trials, whole_trials
from sublid.items import Item

_WORST_ERRORS, _SHOWN_SUSPECTS = 10, 20
_EXAMPLE_SECONDS = 10


@dataclass(frozen=True)
class Example:
    """An utterance to draw. Each tier is a row of (start, end, label), in seconds."""

    samples: Floats
    sample_rate: int
    title: str
    tiers: Mapping[str, Sequence[tuple[float, float, str]]]


def write_report(
    path: Path,
    results: Results,
    languages: Sequence[str],
    items: Sequence[Item],
    log_posteriors: Mapping[str, Floats],
    example: Example | None = None,
    control: Mapping[str, Any] | None = None,
    suspects: Sequence[Mapping[str, Any]] = (),
) -> None:
    """Takes what `summarise` took and gave, and what `background_control` and `find_suspects` gave."""
    import jinja2

    test = whole_trials(languages, items, "test")
    names = sorted(results["systems"], key=lambda n: (n != "fusion", -results["systems"][n]["accuracy"]))
    gaps = _gaps(results, names[0])
    systems = [
        {
            **results["systems"][name],
            "name": name,
            "colour": plots.colour(rank),
            "gap": gaps.get(name),
            "errors": _worst_errors(languages, items, test, log_posteriors[name]),
        }
        for rank, name in enumerate(names)
    ]
    lengths = [length for length, count in results["counts"]["cuts"].items() if count]
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("sublid.evaluation", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(percent=percent, percent_range=percent_range, decimal=decimal)
    page = pages.get_template("report.html").render(
        systems=systems,
        languages=languages,
        listed=results.get("listed_languages", languages),
        totals=dict(zip(languages, np.bincount(test.labels, minlength=len(languages)).tolist())),
        recall_note=recall_note(results),
        counts=results["counts"],
        warnings=results.get("warnings", ()),
        lengths=lengths,
        plots=_plots(systems, lengths, test, [log_posteriors[name] for name in names]),
        example=_drawn(example) if example and len(example.samples) else None,
        control=control,
        suspects=suspects[:_SHOWN_SUSPECTS],
        num_suspects=len(suspects),
        chance_bits=np.log2(len(languages)),
    )
    Path(path).write_text(page, encoding="utf-8", errors="backslashreplace")


def _gaps(results: Results, leader: str) -> dict[str, list[float]]:
    """Each system's accuracy less the leader's, and the two ends of that difference's interval."""
    gaps = {}
    for comparison in results["comparisons"]:
        (first, second), (low, high) = comparison["systems"], comparison["interval"]
        if second == leader:
            gaps[first] = [comparison["difference"], low, high]
        elif first == leader:
            gaps[second] = [0 - comparison["difference"], 0 - high, 0 - low]
    return gaps


def _worst_errors(
    languages: Sequence[str], items: Sequence[Item], test: Trials, log_posteriors: Floats
) -> list[dict[str, Any]]:
    """The wrong decisions that gave the true language the least posterior."""
    decisions, true = test.decisions(log_posteriors), log_posteriors[test.rows, test.labels]
    wrong = np.flatnonzero(decisions != test.labels)
    return [
        {
            "item": items[test.rows[trial]],
            "decision": languages[decisions[trial]] if test.has_speech[trial] else None,
            "posterior": np.exp(log_posteriors[test.rows[trial]].max()),
            "true_posterior": np.exp(true[trial]),
        }
        for trial in wrong[np.argsort(true[wrong], kind="stable")[:_WORST_ERRORS]]
    ]


def _plots(systems: list[Results], lengths: list[str], test: Trials, scores: list[Floats]) -> dict[str, str]:
    accuracies = [[*(s["cuts"][length]["accuracy"] for length in lengths), s["accuracy"]] for s in systems]
    ticks, spoken = [*(f"{length} s" for length in lengths), "whole"], test.with_speech()
    reliabilities = [
        plots.reliability(np.exp(rows[spoken.rows].max(axis=1)), spoken.decisions(rows) == spoken.labels)
        for rows in scores
    ]
    curves = [det_curve(rows[test.rows], test.labels) for rows in scores if test.has_rivals]
    return {
        "duration": plots.duration_plot(ticks, accuracies, 1 / scores[0].shape[1]),
        "det": plots.det_plot(curves) if curves else "",
        "calibration": plots.calibration_plot(reliabilities),
    }


def _drawn(example: Example) -> dict[str, Any]:
    samples = example.samples[: _EXAMPLE_SECONDS * example.sample_rate]
    seconds = len(samples) / example.sample_rate
    return {
        "title": example.title,
        "seconds": seconds,
        "shortened": len(samples) < len(example.samples),
        "kilohertz": example.sample_rate / 2000,
        "image": plots.spectrogram(samples, example.sample_rate),
        "tiers": {
            name: [(start, min(end, seconds), label) for start, end, label in spans if start < seconds]
            for name, spans in example.tiers.items()
        },
    }
