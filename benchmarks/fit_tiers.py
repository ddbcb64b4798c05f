"""Fits the ready-made models' parameters on Common Voice, and reports on YouTube speech.

A tier fits a weight for each network, the strength of the prior correction and an exponent to the clips'
languages. Nothing is fitted for one label, so those with no audio here are treated like the rest. Each
Common Voice language is reported with parameters fitted on the others. Without --output, the YouTube rows are
those of the shipped parameters.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks.window_outputs import Clip, WindowOutputs
from sublid.arrays import Floats, Ints
from sublid.backends.calibration import log_softmax
from sublid.backends.tiers import Ladder, Tier, parse_models, ready_made
from sublid.errors import reported
from sublid.io.tables import read_table

Plan = Sequence[tuple[str, float | None, float, int | None]]  # the first four fields of each Tier
_LADDER: Plan = [("base", None, 1, None), ("small", None, 0.95, 16), ("turbo", 8, 0.9, 8)]
PLANS: dict[str, Plan] = {
    "fast": _LADDER[:1],
    "balanced": _LADDER[:2],
    "best": _LADDER,
}
CLIPS_A_LANGUAGE = 40


def common_voice(shared: Path, labels: list[str]) -> list[Clip]:
    """The same number of clips in each language that Whisper has a label for, spread over its table."""
    clips = []
    for table in sorted(shared.glob("corpora/commonvoice*/*/validated.tsv")):
        if (language := table.parent.name.partition("-")[0]) in labels:
            rows = [row for _, row in read_table(table, ("path", "client_id"))]
            spread = np.random.default_rng(0).permutation(len(rows))[:CLIPS_A_LANGUAGE]
            clips += [
                Clip(table.parent / "clips" / rows[i]["path"], language, rows[i]["client_id"]) for i in spread
            ]
    return clips


def wild(shared: Path) -> list[Clip]:
    rows = read_table(shared / "tasks" / "wild.tsv", ("path", "language", "speaker"))
    return [Clip(shared / "tasks" / row["path"], row["language"], row["speaker"]) for _, row in rows]


def cuts(clips: Iterable[Clip], seconds: int) -> list[Clip]:
    return [replace(clip, cut=seconds) for clip in clips]


def label_bias(log_posteriors: Floats, truth: Ints) -> Floats:
    """How much a network likes each label [L] in speech of other languages, from windows [W, L].

    It is the median over those languages of the log of the label's mean posterior, so neither the label's
    own audio nor a relative's moves it.
    """
    present = np.unique(truth)
    means = np.log([np.exp(log_posteriors[truth == label]).mean(axis=0) for label in present])
    means[np.arange(len(present)), present] = np.nan
    bias = np.nanmedian(means, axis=0)
    return bias - bias.mean()


def fit_tier(
    blank: Tier, evidence: Floats, biases: Floats, seconds: Floats, truth: Ints, shares: Floats
) -> Tier:
    """The least cross-entropy on the windows [W, tiers, L] that reach a tier, each with its share of the loss."""

    def tier(values: Floats) -> Tier:
        weights, correction, exponent = values[:-2], values[-2], values[-1]
        return replace(blank, weights=weights, bias=correction * weights @ biases, exponent=float(exponent))

    def loss(values: Floats) -> float:
        right = tier(values).calibrated(evidence, seconds)[np.arange(len(truth)), truth]
        return -float(np.average(right, weights=shares))

    start = np.r_[np.full(len(biases), 1 / len(biases)), 0.5, 0]
    return tier(minimize(loss, start, bounds=[(0, 2)] * len(biases) + [(0, 1), (0, 1)]).x)


def fit(plan: Plan, clips: Sequence[Clip], outputs: WindowOutputs) -> list[Tier]:
    windows = [(clip, index) for clip in clips for index in range(len(outputs.seconds(clip)))]
    counts = Counter(clip.language for clip, _ in windows)
    tiers: list[Tier] = []
    biases = []
    for network, max_seconds, below, max_windows in plan:
        blank = Tier(network, max_seconds, below, max_windows, np.zeros(0), np.zeros(0), 0)
        heard = [*tiers, blank]
        if tiers:
            windows = [window for window in windows if top(tiers, *window, outputs) < below]
        evidence = np.array([evidence_of(heard, *window, outputs) for window in windows])
        seconds = np.array([outputs.seconds(clip)[index, 0] for clip, index in windows])
        truth = np.array([outputs.labels.index(clip.language) for clip, _ in windows])
        shares = np.array([1 / counts[clip.language] for clip, _ in windows])
        biases.append(label_bias(evidence[:, -1], truth))
        tiers.append(fit_tier(blank, evidence, np.array(biases), seconds, truth, shares))
    return tiers


def evidence_of(tiers: Sequence[Tier], clip: Clip, index: int, outputs: WindowOutputs) -> Floats:
    return np.array([outputs.listen(clip, index, tier) for tier in tiers])


def top(tiers: Sequence[Tier], clip: Clip, index: int, outputs: WindowOutputs) -> float:
    """The highest posterior that the last of these tiers gives a window."""
    answer = tiers[-1].calibrated(evidence_of(tiers, clip, index, outputs), outputs.seconds(clip)[index, 0])
    return float(np.exp(answer.max()))


def identify(tiers: Sequence[Tier], clip: Clip, outputs: WindowOutputs) -> tuple[Floats, list[int]]:
    """A clip's posteriors [L], which are all zero if it has no speech, and the tier that settled each window."""
    ladder, seconds = Ladder(tiers), outputs.seconds(clip)[:, 0]
    if not len(seconds):
        return np.zeros(len(outputs.labels)), []
    answers, reached = zip(
        *(ladder.climb(speech, partial(outputs.listen, clip, index)) for index, speech in enumerate(seconds))
    )
    return np.exp(log_softmax(np.average(answers, axis=0, weights=seconds))), list(reached)


def summary(models: Mapping[str, Sequence[Tier]], clips: Sequence[Clip], outputs: WindowOutputs) -> str:
    """Cells of a table, given the tiers to use for the clips of each language."""
    posteriors, reached = zip(*(identify(models[clip.language], clip, outputs) for clip in clips))
    truth = np.array([outputs.labels.index(clip.language) for clip in clips])
    tops = np.max(posteriors, axis=1)
    right, sure, last = (np.argmax(posteriors, axis=1) == truth) & (tops > 0), tops >= 0.9, np.hstack(reached)
    rising = " / ".join(f"{100 * np.mean(last >= tier):.0f}" for tier in range(1, int(last.max()) + 1))
    figures = f"{100 * right.mean():.1f} | {100 * tops.mean():.0f} | {right[sure].sum()} of {sure.sum()}"
    return f"{len(clips)} | {figures} | {rising}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with corpora/ and tasks/wild.tsv")
    parser.add_argument("store", type=Path, help="keeps the networks' outputs between runs")
    parser.add_argument("--output", type=Path, help="where to save a new fit, which is then reported on")
    arguments = parser.parse_args()
    outputs = WindowOutputs(arguments.store)
    read, youtube = common_voice(arguments.shared, outputs.labels), wild(arguments.shared)
    lengths = {"": read, ", 2 s": cuts(read[::2], 2), ", 1 s": cuts(read[1::4], 1)}
    clips = [clip for part in lengths.values() for clip in part]
    models = ready_made()[1]
    if arguments.output:
        fitted = {name: list(map(asdict, fit(plan, clips, outputs))) for name, plan in PLANS.items()}
        text = json.dumps({"labels": outputs.labels, "models": fitted}, default=lambda a: a.round(3).tolist())
        arguments.output.write_text(text + "\n")
        models = parse_models(json.loads(text))[1]

    print(
        "| Model | Speech | Clips | Right, % | Mean score, % | Right at 0.9 or more | Windows that go up, % |"
    )
    for name, tiers in models.items():
        for title, part in {"YouTube": youtube, "YouTube, 2 s": cuts(youtube, 2)}.items():
            print(
                f"| `{name}` | {title} | {summary({clip.language: tiers for clip in part}, part, outputs)} |"
            )
        without = {
            language: fit(PLANS[name], [clip for clip in clips if clip.language != language], outputs)
            for language in {clip.language for clip in clips}
        }
        for length, part in lengths.items():
            print(f"| `{name}` | Common Voice{length} | {summary(without, part, outputs)} |", flush=True)


if __name__ == "__main__":
    with reported():
        main()
