"""The utterance-level systems: linear classifiers on the encoder's windows and on unit statistics."""

from collections.abc import Iterable, Iterator

import numpy as np

from sublid.arrays import Floats
from sublid.backends.linear import Linear
from sublid.backends.novelty import Novelty
from sublid.features.frontend import Features
from sublid.systems.parts import Parts
from sublid.systems.plan import Score

NOVELTY = "linear/novelty.npz"


def rows_of(parts: Parts, score: Score, features: Features) -> Iterator[Floats]:
    """For each window or piece, its seconds of speech and then its vector."""
    if score.method == "encoder":
        yield from features.pooled
        return
    from sublid.units.supervector import UnitStatistics

    statistics = parts.built(UnitStatistics, score.tokenizers[0])
    for piece in parts.frontend.pieces(features):
        seconds = np.float32(len(piece.frames) * parts.frontend.frame_shift)
        yield np.append(seconds, statistics.supervector(piece.frames))


def linear_score(linear: Linear, rows: Iterable[Floats]) -> Floats:
    """[N]: the mean of the rows' scores, weighted by their speech."""
    seconds, scores = zip(*((float(row[0]), linear.scores(row[None, 1:])[0]) for row in rows))
    return np.average(np.array(scores, np.float64), axis=0, weights=seconds)


def novelty_margin(parts: Parts, features: Features) -> float:
    """Above 0 if the speech is unlike every known language. Only `linear-encoder` can tell."""
    if "linear-encoder" not in parts.settings.systems:
        return -np.inf
    novelty, vectors = parts.arrays(NOVELTY, Novelty), features.pooled[:, 1:]
    scores = parts.arrays("linear/linear-encoder.npz", Linear).scores(vectors)
    return float(novelty.score(vectors, scores, features.pooled[:, 0]) - novelty.threshold)
