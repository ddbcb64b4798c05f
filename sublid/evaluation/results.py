"""The results of a run: what `results.json` holds and the table of scores."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Sized
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.backends.calibration import balanced_weights
from sublid.errors import SublidError
from sublid.evaluation import metrics
from sublid.evaluation.bootstrap import intervals
from sublid.evaluation.trials import Trials, cut_trials, number_speakers, whole_trials
from sublid.io.tables import write_table
from sublid.items import CUT, WHOLE, Item

Results = dict[str, Any]

_SPARE_BITS = 2
_MANY_LANGUAGES = 20


def summarise(
    languages: Sequence[str],
    items: Sequence[Item],
    log_posteriors: Mapping[str, Floats],
    cut_seconds: Sequence[float] = (),
) -> Results:
    """Every system's figures, from its natural-log posteriors [len(items), N] under equal priors.

    A whole utterance with no speech is an error; a cut with none is left out. `confusions` has a row
    for each true language. Intervals hold 95%. A figure that the test set cannot give is None.
    Where most of many languages are untested, `per_language` and `confusions` keep to `listed_languages`.
    """
    splits = {split: whole_trials(languages, items, split) for split in ("train", "dev", "test")}
    test = splits["test"]
    if not len(test):
        raise SublidError(f"no test utterance is in one of the model's languages ({', '.join(languages)})")
    lengths = sorted({*cut_seconds, *(item.amount for item in items if item.view == CUT)})
    cuts = {f"{seconds:g}": cut_trials(languages, items, seconds) for seconds in lengths}
    speakers = number_speakers(items, test)
    listed = _listed(len(languages), test, log_posteriors)
    systems = {}
    for name, scores in log_posteriors.items():
        if not np.isfinite(scores.max(axis=1)).all():
            raise ValueError(f"the posteriors of {name} are not all numbers")
        systems[name] = {
            **_figures(test, scores),
            "answers": _answers(items, test, scores),
            **dict.fromkeys(["interval", "cavg_interval", "cross_entropy_interval"]),
            "train_accuracy": splits["train"].accuracy(scores),
            "train_per_language": _by_language(languages, listed, splits["train"], scores)["per_language"],
            "dev_accuracy": splits["dev"].accuracy(scores),
            "cuts": {
                length: _cut_figures(languages, listed, trials, scores) for length, trials in cuts.items()
            },
            **_by_language(languages, listed, test, scores),
        }
    comparisons = (
        _add_intervals(systems, log_posteriors, test, speakers) if speakers.max() and systems else []
    )
    counts = {
        **{split: len(trials) for split, trials in splits.items()},
        "test_speakers": int(speakers.max()) + 1,
        "test_without_speech": int((~test.has_speech).sum()),
        "test_in_other_languages": sum(i.view == WHOLE and i.split == "test" for i in items) - len(test),
        "cuts": {length: int(trials.has_speech.sum()) for length, trials in cuts.items()},
        "cuts_without_speech": {length: int((~trials.has_speech).sum()) for length, trials in cuts.items()},
    }
    results = {"languages": list(languages), "counts": counts, "systems": systems, "comparisons": comparisons}
    if len(listed) < len(languages):
        counts["tested_languages"] = len(np.unique(test.labels))
        results["listed_languages"] = [languages[column] for column in listed]
    return results


def _are_few(tested: Sized, num_languages: int) -> bool:
    return num_languages > max(_MANY_LANGUAGES, 2 * len(tested))


def _listed(num_languages: int, test: Trials, log_posteriors: Mapping[str, Floats]) -> list[int]:
    """The columns of all the languages or, if few are tested, of those and then of any that they were taken for."""
    tested = np.unique(test.labels).tolist()
    if not _are_few(tested, num_languages):
        return list(range(num_languages))
    decided = {
        int(each) for scores in log_posteriors.values() for each in test.with_speech().decisions(scores)
    }
    return tested + sorted(decided.difference(tested))


def recall_note(results: Results) -> str:
    """What a test set in few of the languages cannot show; empty for any other."""
    if "listed_languages" not in results:
        return ""
    return (
        f"The test set has speech in {results['counts']['tested_languages']} of the {len(results['languages'])} "
        "languages, so accuracy here is recall only: it does not show how often the others are taken for these."
    )


def _figures(trials: Trials, log_posteriors: Floats) -> Results:
    scores = log_posteriors[trials.rows]
    curve = metrics.det_curve(scores, trials.labels) if trials.has_rivals else None
    return {
        "accuracy": trials.accuracy(log_posteriors),
        "cavg": curve and round(metrics.cavg(scores, trials.labels), 6),
        "min_cavg": curve and round(curve.min_cavg, 6),
        "eer": curve and round(curve.equal_error_rate, 6),
        "cross_entropy": round(metrics.cross_entropy(scores, trials.labels), 6),
    }


def _answers(items: Sequence[Item], test: Trials, log_posteriors: Floats) -> dict[str, float]:
    """The share of the test utterances to which `identify` gives a right answer, a wrong one, or each reason."""
    right = test.decisions(log_posteriors) == test.labels
    counts = Counter(items[row].reason or ("right" if hit else "wrong") for row, hit in zip(test.rows, right))
    return {
        answer: counts[answer] / len(test)
        for answer in ("right", "wrong", *sorted(counts.keys() - {"right", "wrong"}))
    }


def _cut_figures(
    languages: Sequence[str], listed: list[int], cuts: Trials, log_posteriors: Floats
) -> Results | None:
    spoken = cuts.with_speech()
    if not len(spoken):
        return None
    per_language = _by_language(languages, listed, spoken, log_posteriors)["per_language"]
    return {"count": len(spoken), **_figures(spoken, log_posteriors), "per_language": per_language}


def _by_language(
    languages: Sequence[str], listed: list[int], test: Trials, log_posteriors: Floats
) -> Results:
    confusions = np.zeros((len(languages), len(languages)), int)
    np.add.at(confusions, (test.labels, test.decisions(log_posteriors)), test.has_speech)
    counts = np.bincount(test.labels, minlength=len(languages))
    per_language = {languages[n]: float(confusions[n, n] / counts[n]) if counts[n] else None for n in listed}
    return {"per_language": per_language, "confusions": confusions[np.ix_(listed, listed)].tolist()}


def _add_intervals(
    systems: Results, log_posteriors: Mapping[str, Floats], test: Trials, speakers: Ints
) -> list[Results]:
    """Fills in each system's intervals, and gives the paired difference in accuracy of every two."""
    right = np.array([test.decisions(scores) == test.labels for scores in log_posteriors.values()], float).T
    tested = [scores[test.rows] for scores in log_posteriors.values()]
    equal, by_language = np.ones(len(test)), balanced_weights(test.labels)
    surprisals = np.transpose([metrics.surprisals(scores, test.labels) for scores in tested])
    # Surprisal has no upper limit, so the worst speaker is imagined as somewhat worse than any that was seen.
    seen = [(np.bincount(speakers, column) / np.bincount(speakers)).max() for column in surprisals.T]
    worst = np.add(seen, np.log2(tested[0].shape[1]) + _SPARE_BITS)
    found = {
        "interval": intervals(right, equal, speakers, 0, 1),
        "cross_entropy_interval": intervals(surprisals, by_language, speakers, 0, worst),
    }
    if test.has_rivals:
        costs = np.transpose([metrics.detection_costs(scores, test.labels) for scores in tested])
        one_confusion = 0.5 + 0.5 / (len(np.unique(test.labels)) - 1)
        worst = np.maximum(costs.max(axis=0), one_confusion)
        found["cavg_interval"] = intervals(costs, by_language, speakers, 0, worst)
    for key, own in found.items():
        for figures, interval in zip(systems.values(), own):
            figures[key] = interval
    firsts, seconds = np.triu_indices(len(systems), 1)
    differences = intervals(right[:, firsts] - right[:, seconds], equal, speakers, -1, 1)
    return [
        {
            "systems": [first, second],
            "difference": round(systems[first]["accuracy"] - systems[second]["accuracy"], 6),
            "interval": interval,
        }
        for (first, second), interval in zip(combinations(systems, 2), differences)
    ]


def write_scores(
    path: Path, languages: Sequence[str], items: Sequence[Item], log_posteriors: Mapping[str, Floats]
) -> None:
    """A row for each whole utterance and system. The decision is `identify`'s: a language, or a reason for none.

    Where the items are in few of many languages, those have the first columns of posteriors.
    """
    spoken, columns = {item.language for item in items}, list(range(len(languages)))
    if _are_few(spoken, len(languages)):
        columns.sort(key=lambda column: languages[column] not in spoken)

    def rows() -> Iterator[list[str]]:
        for row, item in enumerate(items):
            for system, scores in log_posteriors.items() if item.view == WHOLE else ():
                decision = "" if item.reason else languages[scores[row].argmax()]
                posteriors = [f"{p:.6g}" for p in np.exp(scores[row, columns], dtype=np.float64).tolist()]
                yield [
                    item.utterance,
                    item.split,
                    item.language,
                    system,
                    decision,
                    item.reason,
                    item.path,
                    *posteriors,
                ]

    header = ["utterance", "split", "language", "system", "decision", "reason", "path"]
    write_table(path, header + [languages[column] for column in columns], rows())
