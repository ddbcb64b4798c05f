"""Fits the background against which the recipe `extend` adds languages.

It hears the Common Voice languages that Whisper has labels for, and half of the videos of `wild`. The
weights of the detectors' terms come from rehearsals: a language's label is hidden and the language is added
again, against a background that has none of its family. So they suit languages with no audio here.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from benchmarks.fit_tiers import wild
from benchmarks.window_outputs import Clip
from benchmarks.window_rows import CLEAN, COMMON, OWN, Row, common_voice, is_background, window_rows
from sublid.arrays import Bools, Floats
from sublid.backends.detectors import Background, Space, fit_detector, rivals
from sublid.backends.tiers import ready_made, with_doubt
from sublid.corpus.ids import chance
from sublid.encoder.tiered import BACKGROUND, TieredFrontend
from sublid.errors import reported
from sublid.io.store import save_arrays

FAMILIES = (
    "ca es it pt fr eu",
    "cs ru uk sl sr hr mk lt lv mn tr az",
    "de en nl sv da no is br et fi",
    "hi ur ta fa ar id th zh ja hy el",
)
GROUPS = ("the added language", "its family, which the background lacks", "the other families")
OWN_CHANNELS, COMMON_CHANNELS, COMMON_CLIPS = 2, 6, 40  # the last is for each language
PROBES = 15  # a language
KEPT, LOWEST = 1024, 2048  # the encoder's and decoder's states end an embedding, and hidden3 starts it
CHANNEL_WEIGHT, RIDGE, CHANNEL_AXES = 12.0, 4.0, 32
FOLDS, HEARD_SHARE = 4, 0.75
# A rehearsal's weights of other languages in Common Voice and in `wild`, beside 1 for the added language.
# On a poor channel the former share the user's microphone, and taking them costs more.
OTHERS, OTHERS_ON_THE_CHANNEL, CLEAN_WEIGHT = 0.18, 5.0, 30.0
# A language that Whisper never heard, from a few voices, gives a weaker detector than a rehearsed one. This is
# the least step of 0.5 in the log-odds that found 90% of held-out training speakers' clips in such corpora.
LENIENCE = 1.0


class Table:
    """Rows as columns. `clean` [n] numbers the row of each one's clip as it is."""

    def __init__(self, rows: Sequence[Row], youtube: set[Clip]) -> None:
        plain = {row.clip for row in rows if row.channel[0] == CLEAN}
        rows = [row for row in rows if row.clip in plain]
        numbers = {row.clip: number for number, row in enumerate(rows) if row.channel[0] == CLEAN}
        self.clean = np.array([numbers[row.clip] for row in rows])
        self.labels, (self._tier,) = TieredFrontend.ready_made_labels(), ready_made()[1]["fast"]
        self.embeddings, self._own = np.split(np.array([r.pooled for r in rows]), [-len(self.labels)], axis=1)
        self.seconds = np.array([row.seconds for row in rows])
        self.kinds, self.channels = map(np.array, zip(*(row.channel for row in rows)))
        self.languages = np.array([row.clip.language for row in rows])
        self.speakers = np.array([chance("speaker", row.clip.speaker) for row in rows])
        self.youtube = np.array([row.clip in youtube for row in rows])

    def log_posteriors(self, hidden: str = "") -> Floats:
        """Those of `fast`, as if Whisper had no label for one language."""
        own = np.where(np.array(self.labels) == hidden, -300.0, self._own)
        return with_doubt(self._tier.calibrated(own[:, None], self.seconds))


def fit_space(table: Table, heard: Bools) -> Space:
    """Whitens the spread of clean speech plus, many times over, how channels move it."""
    plain, moved = (np.flatnonzero(heard & (table.kinds == kind)) for kind in (CLEAN, OWN))
    scale = table.embeddings[plain].std(axis=0)
    scaled = table.embeddings / scale
    kept, shifts = scaled[:, -KEPT:], scaled[moved] - scaled[table.clean[moved]]
    mean = (kept[plain].mean(axis=0) + kept[moved].mean(axis=0)) / 2
    centred, kept_shifts = kept[plain] - mean, shifts[:, -KEPT:]
    spread = centred.T @ centred / len(plain) + CHANNEL_WEIGHT * kept_shifts.T @ kept_shifts / len(moved)
    variances, axes = np.linalg.eigh(spread)
    whitening = (axes / np.sqrt(1 + variances / RIDGE)) @ axes.T

    channel_axes = randomized_svd(shifts[:, :LOWEST], CHANNEL_AXES, random_state=0)[2]
    inputs = np.c_[scaled[np.r_[moved, plain], :LOWEST] @ channel_axes.T, np.ones(len(moved) + len(plain))]
    distances = np.r_[np.sqrt(np.mean(kept_shifts**2, axis=1)), np.zeros(len(plain))]
    solution = np.linalg.lstsq(inputs, distances)[0]
    distortion = np.zeros(len(scale) + 1, np.float32)
    distortion[:LOWEST], distortion[-1] = solution[:-1] @ channel_axes / scale[:LOWEST], solution[-1]
    return Space(mean * scale[-KEPT:], whitening / scale[-KEPT:, None], distortion)


class Trials(NamedTuple):
    """Some windows of one rehearsal: their terms, which group each is in, and their total weight."""

    terms: Floats
    groups: np.ndarray
    weight: float
    is_clean: bool


def rehearsals(table: Table) -> Iterator[Trials]:
    channels = [(CLEAN, 0), *((COMMON, number) for number in range(COMMON_CHANNELS))]
    youtube = table.youtube & (table.kinds == CLEAN)
    for family in map(str.split, FAMILIES):
        unheard = np.isin(table.languages, family)
        heard = ~unheard & (table.speakers < HEARD_SHARE)
        points = fit_space(table, heard).points(table.embeddings, table.seconds)
        for language in sorted(set(family) & set(table.languages[~table.youtube])):
            rival = rivals(table.log_posteriors(language), table.labels.index(language))
            groups = np.select([table.languages == language, unheard], GROUPS[:2], GROUPS[2])
            others = ~heard & (table.languages != language)
            for kind, number in channels:
                same = (table.kinds == kind) & (table.channels == number) & ~table.youtube
                own, is_clean = same & (table.languages == language), kind == CLEAN
                folds = np.unique(table.speakers[own], return_inverse=True)[1] % FOLDS
                detector, cosines = fit_detector(points[own], folds)
                weight, sharing = (CLEAN_WEIGHT, OTHERS) if is_clean else (1, OTHERS_ON_THE_CHANNEL)
                yield Trials(detector.terms(points[own], rival[own], cosines), groups[own], weight, is_clean)
                for rows, share in ((same & others, sharing), (youtube & others, OTHERS)):
                    terms = detector.terms(points[rows], rival[rows])
                    yield Trials(terms, groups[rows], weight * share, is_clean)


def stacked(trials: Iterable[Trials]) -> tuple[Floats, np.ndarray, Floats]:
    """Each window's terms, group and weight."""
    terms, groups, totals, _ = zip(*trials)
    sizes = list(map(len, terms))
    return np.vstack(terms), np.concatenate(groups), np.repeat(np.divide(totals, sizes), sizes)


def fit_weights(trials: Sequence[Trials]) -> Floats:
    terms, groups, weights = stacked(trials)
    regression = LogisticRegression(C=1000, fit_intercept=False, solver="newton-cholesky")
    return regression.fit(terms, groups == GROUPS[0], weights).coef_[0]


def show_rehearsals(trials: Sequence[Trials], weights: Floats) -> None:
    terms, groups, shares = stacked(each for each in trials if each.is_clean)
    claims = expit(terms @ weights)
    for group in GROUPS:
        print(f"claimed of {group}: {np.mean(claims[groups == group] > 0.5):.1%}")
    shares[groups != GROUPS[0]] /= 2 * OTHERS  # so that half of the speech is in the added language
    for low, high in pairwise((0, 0.1, 0.5, 0.9, 1)):
        rows = (low < claims) & (claims <= high)
        said, true = (
            np.average(values[rows], weights=shares[rows]) for values in (claims, groups == GROUPS[0])
        )
        print(f"claims from {low} to {high}: {said:.2f} on average, and {true:.2f} are right")


def fit_background(table: Table, weights: Floats) -> Background:
    space, log_posteriors = fit_space(table, np.ones(len(table.clean), bool)), table.log_posteriors()
    right = (np.array(table.labels)[log_posteriors.argmax(axis=1)] == table.languages) & (
        table.kinds == CLEAN
    )
    rows = np.concatenate(
        [np.flatnonzero(right & (table.languages == name))[:PROBES] for name in np.unique(table.languages)]
    )
    probes = space.points(table.embeddings[rows], table.seconds[rows])
    return Background(
        space.mean,
        space.whitening.astype(np.float16),
        space.distortion,
        weights,
        probes.vectors.astype(np.float16),
        probes.distortion,
        probes.seconds,
        table.languages[rows],
        log_posteriors[rows].max(axis=1),
    )


def with_channels(clips: Sequence[Clip], youtube: set[Clip]) -> Iterator[tuple[Clip, list[tuple[str, int]]]]:
    counts: Counter[str] = Counter()
    for clip in sorted(clips, key=lambda clip: chance(clip.path.stem)):
        counts[clip.language] += clip not in youtube
        common = COMMON_CHANNELS if clip not in youtube and counts[clip.language] <= COMMON_CLIPS else 0
        kinds = {CLEAN: 1, OWN: OWN_CHANNELS, COMMON: common}
        yield clip, [(kind, number) for kind, count in kinds.items() for number in range(count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with corpora/ and tasks/wild.tsv")
    parser.add_argument("store", type=Path, help="keeps the network's outputs between runs")
    parser.add_argument("--output", type=Path, default=BACKGROUND)
    arguments = parser.parse_args()
    youtube = [clip for clip in wild(arguments.shared) if is_background(clip)]
    clips = youtube + common_voice(arguments.shared, TieredFrontend.ready_made_labels())
    rows = list(window_rows(with_channels(clips, set(youtube)), arguments.store))
    table = Table(rows, set(youtube))
    trials = list(rehearsals(table))
    weights = fit_weights(trials)
    weights[-1] += LENIENCE
    save_arrays(arguments.output, fit_background(table, weights))
    print(f"{len(clips)} clips, {len(youtube)} of them from wild; weights {weights.round(2)}")
    show_rehearsals(trials, weights)


if __name__ == "__main__":
    with reported():
        main()
