"""A linear classifier of utterances: ridge regression on standardised, length-normalised vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.backends.ridge import ByDimensions, ByRows, by_descent, chunks

_PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0)  # beside rows of unit length and mean weight one
_DEFAULT_PENALTY = 0.3
_SPREAD_FLOOR = 0.1  # of the block's mean standard deviation
LARGEST_SYSTEM = 4096  # of equations that is solved exactly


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
        for chunk in chunks(len(vectors)):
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


class Vectors(Protocol):
    """Rows [n, P] that are read a few at a time: an array, or a file of them."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: Any, /) -> Floats: ...


def fit_linear(
    vectors: Vectors,
    labels: Ints,
    folds: Ints,
    weights: Floats,
    num_languages: int,
    blocks: Sequence[int] | None = None,
) -> tuple[Linear, Floats]:
    """Fits a classifier to all rows, and returns it with cross-validated scores [n, N] of those rows.

    Args:
        vectors: [n, P], float32 or float16. They are never copied whole.
        labels: [n] languages, from 0 to `num_languages` - 1.
        folds: [n] any integers. Each row is scored by a classifier fitted without its fold; a language that
            is missing there scores -1/N. With one fold nothing can be held out, and those scores are zero.
        weights: [n] positive, relative within a language; all languages get the same total weight.
        blocks: sizes of the parts of a row (`Encoder.blocks`), which then count equally.

    If both n and P are above `LARGEST_SYSTEM`, so many rows choose the penalty, and the fit to all is iterative.
    """
    (count, size), targets = (
        vectors.shape,
        np.eye(num_languages, dtype=np.float32)[labels] - 1 / num_languages,
    )
    model = _normalizer(vectors, _balanced(labels, weights), blocks or [size])
    sample = np.arange(count)
    if min(count, size) > LARGEST_SYSTEM:
        sample = np.sort(np.random.default_rng(0).permutation(count)[:LARGEST_SYSTEM])

    def sampled(rows: slice | Ints) -> Floats:
        return model.normalized(vectors[sample[rows]])

    solver = ByRows(sampled, len(sample)) if len(sample) <= size else ByDimensions(sampled, size + 1)
    problem = targets[sample], labels[sample], folds[sample], weights[sample]
    penalty, held_out = _cross_validate(solver, *problem)
    if len(sample) == count:
        solution = solver.weights(solver.solve(sample, targets, _balanced(labels, weights), [penalty]))
    else:
        del solver
        solution, held_out = _descend(model, vectors, targets, labels, folds, weights, penalty)
    for fold in np.unique(folds) if np.ptp(folds) else ():
        missing = np.setdiff1d(np.arange(num_languages), labels[folds != fold])
        held_out[np.ix_(folds == fold, missing)] = -1 / num_languages
    return replace(model, weights=solution), held_out


def _cross_validate(
    solver: ByRows | ByDimensions, targets: Floats, labels: Ints, folds: Ints, weights: Floats
) -> tuple[float, Floats]:
    """The penalty with the least cross-entropy, and its held-out scores."""
    held_out = np.zeros((len(labels), len(_PENALTIES), targets.shape[1]), dtype=np.float32)
    learnable = np.zeros(len(labels), dtype=bool)
    for fold in np.unique(folds):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        if len(train):
            solution = solver.solve(
                train, targets[train], _balanced(labels[train], weights[train]), _PENALTIES
            )
            held_out[test] = solver.scores(solution, test).reshape(len(test), -1, targets.shape[1])
            learnable[test] = np.isin(labels[test], labels[train])
    best = _PENALTIES.index(_DEFAULT_PENALTY)
    if learnable.any():
        judged = labels[learnable], _balanced(labels[learnable], weights[learnable])
        best = int(
            np.argmin([_cross_entropy(held_out[learnable, i], *judged) for i in range(len(_PENALTIES))])
        )
    return _PENALTIES[best], held_out[:, best].copy()


def _descend(
    model: Linear,
    vectors: Vectors,
    targets: Floats,
    labels: Ints,
    folds: Ints,
    weights: Floats,
    penalty: float,
) -> tuple[Floats, Floats]:
    """The weights that all the rows give, and the held-out scores."""
    numbers = np.unique(folds, return_inverse=True)[1]
    shares = np.zeros((len(labels), numbers.max() + 2), np.float32)  # without each fold, and last with all
    for number, column in enumerate(shares.T):
        if (train := numbers != number).any():
            column[train] = _balanced(labels[train], weights[train])
    solutions = by_descent(
        lambda rows: model.normalized(vectors[rows]), len(model.mean) + 1, targets, shares, penalty
    )
    every, held_out = replace(model, weights=solutions.reshape(len(solutions), -1)), np.zeros_like(targets)
    for chunk in chunks(len(labels)):
        scores = every.scores(vectors[chunk]).reshape(-1, *solutions.shape[1:])
        held_out[chunk] = scores[np.arange(len(scores)), numbers[chunk]]
    return solutions[:, -1].copy(), held_out


def _balanced(labels: Ints, weights: Floats) -> Floats:
    """Weights [n] with mean one and the same sum in every language."""
    shares = weights / np.bincount(labels, weights)[labels]
    return (shares / shares.mean()).astype(np.float32)


def _normalizer(vectors: Vectors, weights: Floats, blocks: Sequence[int]) -> Linear:
    """A classifier with its normalisation set, and no weights yet."""
    if sum(blocks) != vectors.shape[1]:
        raise ValueError(f"blocks {list(blocks)} do not add up to the vectors' size, {vectors.shape[1]}")
    shares = weights / weights.sum(dtype=np.float64)
    mean, variance = np.zeros((2, vectors.shape[1]))
    for chunk in chunks(len(weights)):
        mean += shares[chunk] @ vectors[chunk]
    for chunk in chunks(len(weights)):
        variance += shares[chunk] @ np.square(vectors[chunk] - mean)
    spreads = np.split(np.sqrt(variance), np.cumsum(blocks)[:-1])
    floored = np.concatenate([np.maximum(spread, _SPREAD_FLOOR * spread.mean() + 1e-6) for spread in spreads])
    return Linear(mean.astype(np.float32), (1 / floored).astype(np.float32), np.array(blocks), np.zeros(0))


def _cross_entropy(scores: Floats, labels: Ints, weights: Floats) -> float:
    """The weighted cross-entropy of scores [n, N] under their best common factor."""
    margins = (scores - scores.max(axis=1, keepdims=True)) / (scores.std() + 1e-12)
    own = margins[np.arange(len(labels)), labels]
    return min(
        float(np.average(np.log(np.exp(factor * margins).sum(axis=1)) - factor * own, weights=weights))
        for factor in np.geomspace(0.02, 10, 80).tolist()
    )
