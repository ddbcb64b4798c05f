"""A front end's own log-posteriors, with a detector added for each of the corpus's languages."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.backends.calibration import Calibration, HeldOutScores, fit_calibration
from sublid.backends.detectors import (
    LEAST_STRENGTH,
    Background,
    Detector,
    Points,
    Space,
    fit_detector,
    rivals,
    with_claims,
)
from sublid.backends.linear import Linear, fit_linear
from sublid.backends.ridge import chunks
from sublid.errors import SublidError
from sublid.io.store import load_arrays, save_arrays
from sublid.systems.parts import Parts
from sublid.systems.scorers.base import Evidence, Heard, Training, VectorScorer
from sublid.systems.scorers.labels import over_languages
from sublid.systems.scorers.linear import window_vector

_BACKGROUND, _DETECTORS = "linear/background.npz", "linear/detectors.npz"
_AMONG, _AMONG_CALIBRATION = "linear/among.npz", "linear/among.calibration.npz"
_NAMED = 3  # languages in a warning


@dataclass(frozen=True)
class _Detectors:
    """The K languages' numbers, and the fields of each one's `Detector`."""

    columns: Ints
    directions: Floats
    strengths: Floats
    distortions: Floats

    def __iter__(self) -> Iterator[Detector]:
        return map(Detector, self.directions, self.strengths, self.distortions)


class AddedLanguages(VectorScorer):
    """The detectors say whether a window is in one of the corpus's languages, and a classifier says which."""

    def vectors(self, heard: Heard) -> Iterator[tuple[float, Floats]]:
        return ((window.weight, window_vector(window)) for window in heard.piece.windows)

    def fit(self, training: Training) -> None:
        parts, rows = training.parts, training.rows(self)
        shutil.copyfile(parts.frontend.background_file(), training.path(_BACKGROUND))
        background = load_arrays(training.path(_BACKGROUND), Background)
        space = background.space()
        read = [
            _read(parts, space, rows.vectors[chunk], rows.seconds[chunk])
            for chunk in chunks(len(rows.labels))
        ]
        points = Points(*map(np.concatenate, zip(*(vars(own).values() for own, _ in read))))
        known = np.concatenate([own for _, own in read])
        columns, labels = np.unique(rows.labels, return_inverse=True)
        detectors, log_odds = [], []
        for column in columns:
            own = rows.labels == column
            folds = detector_folds(rows.folds[own], rows.speakers[own])
            if len(np.unique(folds)) < 2:
                raise SublidError(
                    f"{parts.languages[column]} has speech in only one recording outside test; add more"
                )
            detector, held_out = fit_detector(points[own], folds)
            cosines = points.vectors @ detector.direction
            cosines[own] = held_out
            detectors.append(detector)
            log_odds.append(detector.terms(points, rivals(known, column), cosines) @ background.weights)
            _warn(training, background, detector, columns, column, known[own])
        fields = zip(*(vars(detector).values() for detector in detectors))
        save_arrays(training.path(_DETECTORS), _Detectors(columns, *map(np.array, fields)))
        log_shares: Floats = np.zeros((len(labels), 1))
        if len(columns) > 1:
            among, scores = fit_linear(points.vectors, labels, rows.folds, np.ones(len(labels)), len(columns))
            trials = HeldOutScores(scores[None], labels, rows.seconds, np.arange(len(labels)))
            calibration = fit_calibration(trials, offsets=False)
            save_arrays(training.path(_AMONG), among)
            save_arrays(training.path(_AMONG_CALIBRATION), calibration)
            log_shares = calibration.log_posteriors(scores[None], rows.seconds)
        training.hold_out(self, with_claims(known, columns, np.transpose(log_odds), log_shares))

    def evidence(self, heard: Heard) -> list[Evidence]:
        parts, (seconds, vectors) = heard.parts, map(np.array, zip(*self.vectors(heard)))
        background, detectors = parts.arrays(_BACKGROUND, Background), parts.arrays(_DETECTORS, _Detectors)
        points, known = _read(parts, parts.once(Space, background.space), vectors, seconds)
        log_odds = [
            detector.terms(points, rivals(known, column)) @ background.weights
            for column, detector in zip(detectors.columns, detectors)
        ]
        log_shares: Floats = np.zeros((len(seconds), 1))
        if len(log_odds) > 1:
            scores = parts.arrays(_AMONG, Linear).scores(points.vectors)
            log_shares = parts.arrays(_AMONG_CALIBRATION, Calibration).log_posteriors(scores[None], seconds)
        log_posteriors = with_claims(known, detectors.columns, np.transpose(log_odds), log_shares)
        return [Evidence(weight * row, weight) for weight, row in zip(seconds.tolist(), log_posteriors)]


def detector_folds(folds: Ints, speakers: np.ndarray) -> Ints:
    """The run's folds part a voice when there are fewer voices than folds, which would flatter a detector."""
    names, numbers = np.unique(speakers, return_inverse=True)
    return numbers if 1 < len(names) < len(np.unique(folds)) and all(names) else folds


def _read(parts: Parts, space: Space, vectors: Floats, seconds: Floats) -> tuple[Points, Floats]:
    """The windows' points, and the front end's log-posteriors over all the languages."""
    embeddings, log_posteriors = np.split(vectors, [-len(parts.frontend.labels)], axis=1)
    return space.points(embeddings, seconds), over_languages(parts, log_posteriors)


def _warn(
    training: Training, background: Background, detector: Detector, columns: Ints, column: int, known: Floats
) -> None:
    """Says what the test set cannot: what the other languages may lose to this one."""
    languages = training.parts.languages
    name, taught = languages[column], [languages[each] for each in columns]
    if detector.strength < LEAST_STRENGTH:
        training.warn(
            f"The recordings of {name} have little in common, which makes a weak detector. "
            "Check that they are all in that language, or add more."
        )
    others = ~np.isin(background.probe_languages, taught)
    log_odds = detector.terms(background.probes(), background.probe_log_posteriors) @ background.weights
    lost = background.probe_languages[others & (log_odds > 0)].tolist()
    mistaken = [languages[each] for each in known.argmax(axis=1) if each not in columns]
    training.warn(
        f"{name} would take about {len(lost)} of {others.sum()} stored clips in "
        f"{len(set(background.probe_languages[others]))} other languages{_commonest(lost, ', above all in ', '')}."
        + _commonest(
            mistaken,
            " The ready-made model mistakes it for ",
            "; those can lose much more, unless the corpus has audio in them too.",
        )
    )


def _commonest(languages: Sequence[str], before: str, after: str) -> str:
    names = ", ".join(name for name, _ in Counter(languages).most_common(_NAMED))
    return f"{before}{names}{after}" if names else ""
