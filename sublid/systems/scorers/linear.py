"""Linear classifiers on the front end's embeddings and on the statistics of pooled units."""

from collections.abc import Iterator, Sequence

import numpy as np

from sublid.arrays import Floats
from sublid.backends.linear import Linear, fit_linear
from sublid.backends.novelty import Novelty, fit_novelty
from sublid.features.frontend import Window
from sublid.io.store import save_arrays
from sublid.systems.parts import Parts
from sublid.systems.scorers.base import Evidence, Heard, Rows, Training, VectorScorer

_NOVELTY = "linear/novelty.npz"


class LinearScorer(VectorScorer):
    """A recording's score is the mean of its vectors' scores, weighted by their speech."""

    def _fit(self, training: Training, rows: Rows, blocks: Sequence[int] | None) -> Floats:
        """Gives the rows' cross-validated scores."""
        weights, num_languages = np.ones(len(rows.labels)), len(training.parts.languages)
        linear, held_out = fit_linear(rows.vectors, rows.labels, rows.folds, weights, num_languages, blocks)
        save_arrays(training.path(f"linear/{self.name}.npz"), linear)
        training.hold_out(self, held_out)
        return held_out

    def _scores(self, parts: Parts, vector: Floats) -> Floats:
        return parts.arrays(f"linear/{self.name}.npz", Linear).scores(vector[None])

    def evidence(self, heard: Heard) -> list[Evidence]:
        return [
            Evidence(seconds * self._scores(heard.parts, vector)[0].astype(np.float64), seconds)
            for seconds, vector in self.vectors(heard)
        ]


class UnitLinear(LinearScorer):
    """On how a piece departs from the pooled units."""

    row_seconds = 40

    def fit(self, training: Training) -> None:
        self._fit(training, training.rows(self), None)

    def vectors(self, heard: Heard) -> Iterator[tuple[float, Floats]]:
        from sublid.units.supervector import UnitStatistics

        parts, frames, (tokenizer,) = heard.parts, heard.speech.frames, self.tokenizers
        statistics = parts.once(
            (UnitStatistics, tokenizer), lambda: UnitStatistics(parts.inventory(tokenizer))
        )
        yield float(np.float32(len(frames) * parts.frontend.frame_shift)), statistics.supervector(frames)

    def evidence(self, heard: Heard) -> list[Evidence]:
        return super().evidence(heard)[0].shared_among(heard.piece.windows)


class EmbeddingLinear(LinearScorer):
    """On each window's embedding, followed by the log-posteriors of the front end's own labels.

    Those log-posteriors also tell unknown languages. A network without labels gives none, and tells none.
    """

    row_seconds = 10
    detects_unknown = True

    def fit(self, training: Training) -> None:
        rows = training.rows(self)
        blocks = list(training.parts.frontend.embedding_blocks(rows.vectors.shape[1]))
        num_labels = rows.vectors.shape[1] - sum(blocks)
        blocks += [num_labels] if num_labels else []
        held_out = self._fit(training, rows, blocks)
        if num_labels:
            novelty = fit_novelty(rows.vectors, rows.labels, rows.folds, rows.seconds, held_out, blocks)
            save_arrays(training.path(_NOVELTY), novelty)

    def vectors(self, heard: Heard) -> Iterator[tuple[float, Floats]]:
        return ((window.weight, window_vector(window)) for window in heard.piece.windows)

    def novelty(self, parts: Parts, window: Window) -> float:
        if window.log_posteriors is None:
            return -np.inf
        detector, vector = parts.arrays(_NOVELTY, Novelty), window_vector(window)
        score = detector.score(vector[None], self._scores(parts, vector), np.array([window.weight]))
        return float(score - detector.threshold)


def window_vector(window: Window) -> Floats:
    return np.concatenate([part for part in (window.embedding, window.log_posteriors) if part is not None])
