"""How often the 95% intervals hold the truth, on simulated scores. Run it as `python -m benchmarks.intervals`.

A speaker has one of three languages, a number of clips, and a skill that all their clips share.
Two systems see partly the same noise. The truth is measured on a million speakers.
"""

import argparse
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from sublid.arrays import Floats, Ints
from sublid.evaluation import metrics
from sublid.evaluation.results import summarise
from sublid.items import Item

LANGUAGES = ("a", "b", "c")
FIGURES = ("Accuracy", "Cavg", "Cross-entropy", "Difference")


class Case(NamedTuple):
    """`clips` is each speaker's, or their median if `unequal`.

    `skill` is the true language's lead in units of the noise, and `spread` its deviation among speakers.
    """

    speakers: int
    clips: int
    unequal: bool
    skill: float
    spread: float


CASES = [
    Case(speakers, clips, unequal, skill, spread)
    for speakers, clips, unequal, spread in [
        (4, 1, False, 0.7),
        (4, 20, False, 1.5),
        (12, 5, True, 1.5),
        (30, 1, False, 0.7),
        (30, 5, True, 0.7),
        (300, 1, False, 0.7),
        (300, 2, True, 0.7),
    ]
    for skill in (1.3, 3.4 + spread)
]


def draw_scores(case: Case, speakers: Ints, rng: np.random.Generator) -> dict[str, Floats]:
    skills = rng.normal(case.skill, case.spread, speakers.max() + 1)[speakers, None]
    lead = skills * np.eye(len(LANGUAGES))[speakers % len(LANGUAGES)]
    noise, other = rng.normal(size=(2, *lead.shape))
    scale = case.skill / (1 + case.spread**2 / 2)
    return {
        "first": log_softmax(scale * (lead + noise), axis=1),
        "second": log_softmax(scale * (0.85 * lead + 0.8 * noise + 0.6 * other), axis=1),
    }


def true_figures(case: Case, speakers: int) -> list[float]:
    labels = np.arange(speakers) % len(LANGUAGES)
    first, second = draw_scores(case, np.arange(speakers), np.random.default_rng(1)).values()
    accuracy, rival = (float((scores.argmax(axis=1) == labels).mean()) for scores in (first, second))
    return [accuracy, metrics.cavg(first, labels), metrics.cross_entropy(first, labels), accuracy - rival]


def simulate(case: Case, runs: int, population: int = 1_000_000) -> tuple[float, Floats, Floats]:
    """The true accuracy, whether each interval [runs, FIGURES] holds the truth, and its width."""
    rng, found = np.random.default_rng(2), []
    for _ in range(runs):
        sizes = np.maximum(1, np.round(case.clips * rng.lognormal(0, case.unequal, case.speakers)))
        speakers = np.repeat(np.arange(case.speakers), sizes.astype(int))
        items = [
            Item(
                str(at), str(at), LANGUAGES[speaker % len(LANGUAGES)], str(speaker), "test", speech_seconds=1
            )
            for at, speaker in enumerate(speakers.tolist())
        ]
        results = summarise(LANGUAGES, items, draw_scores(case, speakers, rng))
        own = [results["systems"]["first"][f"{key}interval"] for key in ("", "cavg_", "cross_entropy_")]
        found.append([*own, results["comparisons"][0]["interval"]])
    truth, (low, high) = true_figures(case, population), np.array(found).transpose(2, 0, 1)
    return truth[0], (low <= truth) & (truth <= high), high - low


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400, help="test sets for each row")
    runs = parser.parse_args().runs
    print(
        f"| Speakers | Clips each | Spread | True accuracy | {' | '.join(FIGURES)} | Width |\n|{'--:|' * 9}"
    )
    for case in CASES:
        accuracy, held, widths = simulate(case, runs)
        clips = f"about {case.clips}" if case.unequal else case.clips
        shares = [f"{100 * share:.1f}" for share in (accuracy, *held.mean(axis=0), widths[:, 0].mean())]
        print(f"| {case.speakers} | {clips} | {case.spread} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main()
