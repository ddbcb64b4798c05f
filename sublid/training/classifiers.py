"""Fits each system's classifier and calibration, and the fusion, on held-out scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sublid.arrays import Bools, Floats, Ints
from sublid.backends.calibration import Calibration, HeldOutScores, fit_calibration
from sublid.backends.fusion import choose_systems
from sublid.backends.gaussian import fit_gaussian
from sublid.backends.neural import fit_neural
from sublid.config.settings import Settings
from sublid.systems.decisions import Classifier


@dataclass(frozen=True)
class ItemFacts:
    """For each item: its language, seconds of speech, utterance number and speaker fold."""

    labels: Ints
    seconds: Floats
    utterances: Ints
    folds: Ints

    def held_out(self, scores: Sequence[Floats], usable: Bools) -> HeldOutScores:
        chosen = np.array([matrix[usable] for matrix in scores])
        return HeldOutScores(chosen, self.labels[usable], self.seconds[usable], self.utterances[usable])


def fit_classifier(
    kind: str, raw: Floats, rows: ItemFacts, usable: Bools, num_languages: int, settings: Settings
) -> tuple[Classifier, Floats]:
    """The classifier, and scores in which no usable row was seen by the classifier that scored it.

    A fold that holds all of some language cannot be held out.
    """

    def fit(chosen: Bools) -> Classifier:
        if kind == "mlp":
            return fit_neural(raw[chosen], rows.labels[chosen], settings.seed)
        distance = kind.removeprefix("gc-")
        return fit_gaussian(raw[chosen], rows.labels[chosen], num_languages, distance, settings.shrinkage)

    classifier = fit(usable)
    scores = classifier.scores(raw)
    for fold in np.unique(rows.folds[usable]):
        held = usable & (rows.folds == fold)
        if len(np.unique(rows.labels[usable & ~held])) == num_languages:
            scores[held] = fit(usable & ~held).scores(raw[held])
    return classifier, scores


def fit_fusion(
    scores: Mapping[str, Floats], usable: Mapping[str, Bools], linear: Sequence[str], rows: ItemFacts
) -> tuple[list[str], Calibration]:
    """The names of the fused scores, and their calibration.

    The `linear` back ends have held-out scores for training speech too, so they are fused first,
    on all of it. The other scores then have to improve on that fusion on the dev set.
    """
    others = [name for name in scores if name not in linear]
    if not linear:
        return _fuse(others, scores, usable, rows, [])
    base_names, base = _fuse(linear, scores, usable, rows, [])
    combined = base.combine(np.array([scores[name] for name in base_names]))
    names, top = _fuse(["", *others], {"": combined, **scores}, {"": usable[linear[0]], **usable}, rows, [0])
    if len(names) == 1:
        return base_names, base
    weights = np.concatenate([top.weights[0] * base.weights, top.weights[1:]])
    return [*base_names, *names[1:]], Calibration(
        weights, top.weights[0] * base.offsets + top.offsets, top.half_seconds
    )


def _fuse(
    names: Sequence[str],
    scores: Mapping[str, Floats],
    usable: Mapping[str, Bools],
    rows: ItemFacts,
    given: list[int],
) -> tuple[list[str], Calibration]:
    shared = np.logical_and.reduce([usable[name] for name in names])
    trials = rows.held_out([scores[name] for name in names], shared)
    chosen = choose_systems(trials, rows.folds[shared], given) if len(names) > 1 else [0]
    return [names[number] for number in chosen], fit_calibration(trials.select(chosen), offsets=True)
