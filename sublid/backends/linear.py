"""A linear classifier of utterances: ridge regression on standardised, length-normalised vectors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sublid.arrays import Floats, Ints

_PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0)  # beside rows of unit length and mean weight one
_DEFAULT_PENALTY = 0.3
_SPREAD_FLOOR = 0.1  # of the block's mean standard deviation
_CHUNK = 512


@dataclass(frozen=True)
class Linear:
    """A classifier of vectors [P] among N languages. Every field is a plain array."""

    mean: Floats  # [P]
    scale: Floats  # [P]: one over the standard deviation
    blocks: Ints  # [B]: sizes of the vector's parts, each scaled to the same length
    weights: Floats  # [P + 1, N]; the last row is the offset

    def scores(self, vectors: Floats) -> Floats:
        """Scores [n, N] of vectors [n, P]: about 1 - 1/N for a clear case of a language and -1/N against it.

        Times one factor (about 10), plus an offset for each language, they are log-likelihoods.
        """
        scores = np.empty((len(vectors), self.weights.shape[1]), dtype=np.float32)
        for chunk in _chunks(len(vectors)):
            scores[chunk] = self.normalized(vectors[chunk]) @ self.weights
        return scores

    def normalized(self, vectors: Floats) -> Floats:
        """Vectors [n, P] standardised and brought to unit length, with a one appended: [n, P + 1]."""
        rows = np.ones((len(vectors), len(self.mean) + 1), dtype=np.float32)
        np.subtract(vectors, self.mean, out=rows[:, :-1])
        rows[:, :-1] *= self.scale
        for block in np.split(rows, np.cumsum(self.blocks), axis=1)[:-1]:
            block /= np.sqrt(len(self.blocks) * np.einsum("np,np->n", block, block) + 1e-12)[:, None]
        return rows


def fit_linear(
    vectors: Floats,
    labels: Ints,
    folds: Ints,
    weights: Floats,
    num_languages: int,
    blocks: Sequence[int] | None = None,
) -> tuple[Linear, Floats]:
    """Fits a classifier to all rows, and returns it with cross-validated scores [n, N] of those rows.

    Args:
        vectors: [n, P], float32 or float16. Never copied whole, so a memory map will do: fitting needs about
            4 P * P bytes beside them, or 8 n * n when n < P.
        labels: [n] languages, from 0 to `num_languages` - 1.
        folds: [n] any integers. Each row is scored by a classifier fitted without its fold; a language that
            is missing there scores -1/N. With one fold nothing can be held out, and those scores are zero.
        weights: [n] positive, relative within a language; all languages get the same total weight.
        blocks: sizes of the parts of a row (`Encoder.blocks`), which then count equally.
    """
    model = _normalizer(vectors, _balanced(labels, weights), blocks or [vectors.shape[1]])
    targets = np.eye(num_languages, dtype=np.float32)[labels] - 1 / num_languages

    solver = (_ByRows if len(vectors) <= vectors.shape[1] else _ByDimensions)(model, vectors)

    def solve(rows: Ints, penalties: Sequence[float]) -> Floats:
        return solver.solve(rows, targets[rows], _balanced(labels[rows], weights[rows]), penalties)

    held_out = np.zeros((len(labels), len(_PENALTIES), num_languages), dtype=np.float32)
    learnable = np.zeros(len(labels), dtype=bool)
    for fold in np.unique(folds):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        if len(train):
            scores = solver.scores(solve(train, _PENALTIES), test).reshape(len(test), -1, num_languages)
            learnable[test] = np.isin(labels[test], labels[train])
            missing = ~np.isin(np.arange(num_languages), labels[train])
            held_out[test] = np.where(missing, -1 / num_languages, scores)

    best = _PENALTIES.index(_DEFAULT_PENALTY)
    if learnable.any():
        judged = labels[learnable], _balanced(labels[learnable], weights[learnable])
        best = int(
            np.argmin([_cross_entropy(held_out[learnable, i], *judged) for i in range(len(_PENALTIES))])
        )
    solution = solve(np.arange(len(labels)), [_PENALTIES[best]])
    return replace(model, weights=solver.weights(solution)), held_out[:, best].copy()


def _chunks(length: int) -> Iterator[slice]:
    return (slice(start, start + _CHUNK) for start in range(0, length, _CHUNK))


def _balanced(labels: Ints, weights: Floats) -> Floats:
    """Weights [n] with mean one and the same sum in every language."""
    shares = weights / np.bincount(labels, weights)[labels]
    return (shares / shares.mean()).astype(np.float32)


def _normalizer(vectors: Floats, weights: Floats, blocks: Sequence[int]) -> Linear:
    """A classifier with its normalisation set, and no weights yet."""
    if sum(blocks) != vectors.shape[1]:
        raise ValueError(f"blocks {list(blocks)} do not add up to the vectors' size, {vectors.shape[1]}")
    shares = weights / weights.sum(dtype=np.float64)
    mean, variance = np.zeros((2, vectors.shape[1]))
    for chunk in _chunks(len(vectors)):
        mean += shares[chunk] @ vectors[chunk]
    for chunk in _chunks(len(vectors)):
        variance += shares[chunk] @ np.square(vectors[chunk] - mean)
    spreads = np.split(np.sqrt(variance), np.cumsum(blocks)[:-1])
    floored = np.concatenate([np.maximum(spread, _SPREAD_FLOOR * spread.mean() + 1e-6) for spread in spreads])
    return Linear(mean.astype(np.float32), (1 / floored).astype(np.float32), np.array(blocks), np.zeros(0))


class _ByDimensions:
    """Weighted ridge regression for more rows than dimensions. A solution is the weights themselves."""

    def __init__(self, model: Linear, vectors: Floats) -> None:
        self._model, self._vectors = model, vectors

    def solve(self, rows: Ints, targets: Floats, weights: Floats, penalties: Sequence[float]) -> Floats:
        """From vectors[rows] to targets [len(rows), N]: N columns for each penalty."""
        from scipy.linalg.blas import ssyrk

        roots, size = np.sqrt(weights)[:, None], self._vectors.shape[1] + 1
        gram = np.zeros((size, size), dtype=np.float32, order="F")
        moments = np.zeros((size, targets.shape[1]), dtype=np.float32)
        for chunk in _chunks(len(rows)):
            part = roots[chunk] * self._model.normalized(self._vectors[rows[chunk]])
            gram = ssyrk(1, part.T, beta=1, c=gram, overwrite_c=True)
            moments += part.T @ (roots[chunk] * targets[chunk])
        return _solve_each(gram, moments, penalties)

    def scores(self, solution: Floats, rows: Ints) -> Floats:
        candidates = replace(self._model, weights=solution)
        return np.concatenate([candidates.scores(self._vectors[rows[chunk]]) for chunk in _chunks(len(rows))])

    def weights(self, solution: Floats) -> Floats:
        return solution


class _ByRows:
    """The same for fewer rows, whose inner products serve every fold. A solution weighs the rows."""

    def __init__(self, model: Linear, vectors: Floats) -> None:
        self._model, self._vectors = model, vectors
        self._products = np.empty((len(vectors), len(vectors)), dtype=np.float32)
        for first in range(0, len(vectors), 2 * _CHUNK):
            left = slice(first, first + 2 * _CHUNK)
            part = model.normalized(vectors[left])
            self._products[left, left] = part @ part.T
            for right in _chunks(first):
                self._products[left, right] = part @ model.normalized(vectors[right]).T
                self._products[right, left] = self._products[left, right].T

    def solve(self, rows: Ints, targets: Floats, weights: Floats, penalties: Sequence[float]) -> Floats:
        roots, gram = np.sqrt(weights)[:, None], self._products[np.ix_(rows, rows)].T
        gram *= roots
        gram *= roots.T
        solution = np.zeros((len(self._products), len(penalties) * targets.shape[1]), dtype=np.float32)
        solution[rows] = roots * _solve_each(gram, roots * targets, penalties)
        return solution

    def scores(self, solution: Floats, rows: Ints) -> Floats:
        return self._products[rows] @ solution

    def weights(self, solution: Floats) -> Floats:
        parts = (
            self._model.normalized(self._vectors[chunk]).T @ solution[chunk]
            for chunk in _chunks(len(solution))
        )
        return sum(parts, next(parts))


def _solve_each(gram: Floats, right: Floats, penalties: Sequence[float]) -> Floats:
    """Solutions of (gram + penalty I) x = right, side by side.

    `gram` is read from its upper triangle, and the lower one is the working space, to save a copy.
    """
    from scipy.linalg import cho_factor, cho_solve

    diagonal, solutions = gram.diagonal().copy(), []
    for penalty in penalties:
        for chunk in _chunks(len(gram)):
            gram[chunk.stop :, chunk] = gram[chunk, chunk.stop :].T
            corner = np.triu(gram[chunk, chunk], 1)
            gram[chunk, chunk] = corner + corner.T + np.diag(diagonal[chunk] + penalty)
        factor = cho_factor(gram, lower=True, overwrite_a=True, check_finite=False)
        solutions.append(cho_solve(factor, right, check_finite=False))
    return np.hstack(solutions)


def _cross_entropy(scores: Floats, labels: Ints, weights: Floats) -> float:
    """The weighted cross-entropy of scores [n, N] under their best common factor."""
    margins = (scores - scores.max(axis=1, keepdims=True)) / (scores.std() + 1e-12)
    own = margins[np.arange(len(labels)), labels]
    return min(
        float(np.average(np.log(np.exp(factor * margins).sum(axis=1)) - factor * own, weights=weights))
        for factor in np.geomspace(0.02, 10, 80).tolist()
    )
