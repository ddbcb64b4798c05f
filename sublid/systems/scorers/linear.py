"""Linear classifiers on the front end's embeddings and on the statistics of pooled units."""

from collections.abc import Iterator

import numpy as np

from sublid.arrays import Floats
from sublid.features.frontend import Window
from sublid.systems.parts import Parts
from sublid.systems.scorers.base import Evidence, Heard, Training, VectorScorer
from sublid.systems.scorers.heads import Head, Judged

_LARGER = ".larger"


class UnitLinear(VectorScorer):
    """On how a piece departs from the pooled units. A recording's score is the mean over its speech."""

    def fit(self, training: Training) -> None:
        rows = training.rows(self)
        training.hold_out(self, Head(self.name).fit(training, rows, [rows.vectors.width], 0).scores)

    def vectors(self, heard: Heard) -> Iterator[tuple[float, Floats]]:
        from sublid.units.supervector import UnitStatistics

        parts, frames, (tokenizer,) = heard.parts, heard.speech.frames, self.tokenizers
        statistics = parts.once(
            (UnitStatistics, tokenizer), lambda: UnitStatistics(parts.inventory(tokenizer))
        )
        yield float(np.float32(len(frames) * parts.frontend.frame_shift)), statistics.supervector(frames)

    def evidence(self, heard: Heard) -> list[Evidence]:
        ((seconds, vector),) = self.vectors(heard)
        judged = Head(self.name).judge(heard.parts, vector[None], np.array([seconds]), has_labels=False)
        return _evidence(judged, seconds).shared_among(heard.piece.windows)


class EmbeddingLinear(VectorScorer):
    """On each window's embedding, followed by the log-posteriors of the front end's own labels.

    Those log-posteriors also tell unknown languages. A network without labels gives none, and tells none.
    A window of which this is unsure is judged again, with what the front end's larger network adds.
    """

    detects_unknown = True

    def fit(self, training: Training) -> None:
        rows, frontend = training.rows(self), training.parts.frontend
        larger = list(frontend.larger_blocks())
        size = rows.vectors.width - sum(larger)
        blocks = list(frontend.embedding_blocks(size))
        num_labels = size - sum(blocks)
        blocks += [num_labels] if num_labels else []
        scores, _, unsure = Head(self.name).fit(training, rows, blocks, num_labels)
        if larger:
            again = Head(self.name, _LARGER).fit(training, rows, blocks + larger, num_labels)
            scores = np.where(unsure[:, None], again.scores, scores)
        training.hold_out(self, scores)

    def vectors(self, heard: Heard) -> Iterator[tuple[float, Floats]]:
        return ((window.weight, _both_vectors(window)) for window in heard.piece.windows)

    def evidence(self, heard: Heard) -> list[Evidence]:
        return [_evidence(self._judge(heard.parts, window), window.weight) for window in heard.piece.windows]

    def novelty(self, parts: Parts, window: Window) -> float:
        return float(self._judge(parts, window).novelty[0])

    def _judge(self, parts: Parts, window: Window) -> Judged:
        seconds, has_labels = np.array([window.weight]), window.log_posteriors is not None
        judged = Head(self.name).judge(parts, window_vector(window)[None], seconds, has_labels)
        if window.larger and judged.unsure[0]:
            return Head(self.name, _LARGER).judge(parts, _both_vectors(window)[None], seconds, has_labels)
        return judged


def _evidence(judged: Judged, seconds: float) -> Evidence:
    return Evidence(seconds * judged.scores[0].astype(np.float64), seconds)


def _both_vectors(window: Window) -> Floats:
    return (
        np.concatenate([window_vector(window), window.larger()]) if window.larger else window_vector(window)
    )


def window_vector(window: Window) -> Floats:
    return np.concatenate([part for part in (window.embedding, window.log_posteriors) if part is not None])
