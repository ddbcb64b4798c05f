"""Three solvers of one weighted ridge regression, for few dimensions, for few rows, and for many of both."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from sublid.arrays import Floats, Ints

Design = Callable[[slice | Ints], Floats]  # gives some rows [n, P] of the design matrix, as float32
_CHUNK = 512
_BLOCK, _PASSES, _AVERAGED_PASSES = 256, 12, 3


def chunks(length: int, size: int = _CHUNK) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, length, size))


class ByDimensions:
    """For more rows than dimensions. A solution is the weights themselves."""

    def __init__(self, design: Design, size: int) -> None:
        self._design, self._size = design, size

    def solve(self, rows: Ints, targets: Floats, weights: Floats, penalties: Sequence[float]) -> Floats:
        """From these rows to targets [len(rows), N]: N columns for each penalty."""
        from scipy.linalg.blas import ssyrk

        roots = np.sqrt(weights)[:, None]
        gram = np.zeros((self._size, self._size), dtype=np.float32, order="F")
        moments = np.zeros((self._size, targets.shape[1]), dtype=np.float32)
        for chunk in chunks(len(rows)):
            part = roots[chunk] * self._design(rows[chunk])
            gram = ssyrk(1, part.T, beta=1, c=gram, overwrite_c=True)
            moments += part.T @ (roots[chunk] * targets[chunk])
        return _solve_each(gram, moments, penalties)

    def scores(self, solution: Floats, rows: Ints) -> Floats:
        return np.concatenate([self._design(rows[chunk]) @ solution for chunk in chunks(len(rows))])

    def weights(self, solution: Floats) -> Floats:
        return solution


class ByRows:
    """The same for fewer rows, whose inner products serve every fold. A solution weighs the rows."""

    def __init__(self, design: Design, count: int) -> None:
        self._design = design
        self._products = np.empty((count, count), dtype=np.float32)
        for left in chunks(count, 2 * _CHUNK):
            part = design(left)
            self._products[left, left] = part @ part.T
            for right in chunks(left.start):
                self._products[left, right] = part @ design(right).T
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
        parts = (self._design(chunk).T @ solution[chunk] for chunk in chunks(len(solution)))
        return sum(parts, next(parts))


def by_descent(design: Design, size: int, targets: Floats, weights: Floats, penalty: float) -> Floats:
    """The solutions [P, F, N] of F problems at once, which weigh the n rows by the columns of `weights` [n, F].

    This is block coordinate descent on the dual: it solves a few rows exactly, given all the others, and so
    never holds more of the design than those. The last passes are averaged, which leaves little of their order.
    """
    from scipy.linalg import cho_factor, cho_solve

    rng, (count, num_problems) = np.random.default_rng(0), weights.shape
    duals = np.zeros((count, num_problems, targets.shape[1]), np.float32)
    solutions, mean = np.zeros((2, size, duals[0].size), np.float32)
    for number in range(_PASSES):
        order = rng.permutation(count)
        for rows in (np.sort(order[block]) for block in chunks(count, _BLOCK)):
            part, steps = design(rows), np.zeros_like(duals[rows])
            products, errors = part @ part.T, targets[rows, None] - (part @ solutions).reshape(steps.shape)
            for problem, own in enumerate(weights[rows].T):
                if len(used := np.flatnonzero(own)):
                    slack = penalty / own[used]
                    factor = cho_factor(products[np.ix_(used, used)] + np.diag(slack), check_finite=False)
                    residuals = errors[used, problem] - slack[:, None] * duals[rows[used], problem]
                    steps[used, problem] = cho_solve(factor, residuals, check_finite=False)
            duals[rows] += steps
            solutions += part.T @ steps.reshape(len(rows), -1)
            if number >= _PASSES - _AVERAGED_PASSES:
                mean += solutions * np.float32(len(rows) / count / _AVERAGED_PASSES)
    return mean.reshape(size, num_problems, -1)


def _solve_each(gram: Floats, right: Floats, penalties: Sequence[float]) -> Floats:
    """Solutions of (gram + penalty I) x = right, side by side.

    `gram` is read from its upper triangle, and the lower one is the working space, to save a copy.
    """
    from scipy.linalg import cho_factor, cho_solve

    diagonal, solutions = gram.diagonal().copy(), []
    for penalty in penalties:
        for chunk in chunks(len(gram)):
            gram[chunk.stop :, chunk] = gram[chunk, chunk.stop :].T
            corner = np.triu(gram[chunk, chunk], 1)
            gram[chunk, chunk] = corner + corner.T + np.diag(diagonal[chunk] + penalty)
        factor = cho_factor(gram, lower=True, overwrite_a=True, check_finite=False)
        solutions.append(cho_solve(factor, right, check_finite=False))
    return np.hstack(solutions)
