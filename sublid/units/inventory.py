"""An inventory of three-state left-to-right HMMs, and the scores of frames under its states."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.kernels import f32, fast_exp, fast_log, kernel

STATES = 3
_UNUSED = -1e20
_BLOCK_VALUES = 1 << 17  # Gaussian scores computed at a time, so that they stay in the cache


@dataclass(frozen=True)
class Inventory:
    """L units with M diagonal Gaussians for each state and stream.

    names [L]; stay [L, 3], the self-loop probabilities; means and variances [L, 3, M, D];
    streams [K], the widths of the consecutive parts of a frame that have their own mixtures;
    weights [K, L, 3, M], where 0 marks a Gaussian that the data could not support.
    """

    names: Ints
    stay: Floats
    weights: Floats
    means: Floats
    variances: Floats
    streams: Ints

    @cached_property
    def transitions(self) -> Floats:
        """Log-probabilities [2, 3, L] of staying in a state and of leaving it."""
        return np.ascontiguousarray(np.log([self.stay.T, 1 - self.stay.T]))

    @cached_property
    def coefficients(self) -> tuple[Floats, ...]:
        """For each stream [L, 3 M, 2 d + 1]: times [x, x², 1] it gives log(weight x density)."""
        matrices = []
        for weights, part in zip(self.weights, stream_slices(self.streams)):
            means, precisions = self.means[..., part], 1 / self.variances[..., part]
            constant = np.log(weights, where=weights > 0, out=np.full(weights.shape, _UNUSED))
            constant += 0.5 * (np.log(precisions / (2 * np.pi)) - means**2 * precisions).sum(axis=-1)
            matrix = np.concatenate([means * precisions, -0.5 * precisions, constant[..., None]], axis=-1)
            matrices.append(matrix.reshape(len(self.names), -1, matrix.shape[-1]).astype(np.float32))
        return tuple(matrices)

    @cached_property
    def _columns(self) -> list[Floats]:
        """The coefficients as [2 d + 1, M 3 L], so that the sum over Gaussians runs along rows."""
        shape = self.weights.shape[1:]
        return [
            np.ascontiguousarray(matrix.reshape(*shape, -1).T).reshape(matrix.shape[-1], -1)
            for matrix in self.coefficients
        ]

    def state_scores(self, expanded: tuple[Floats, ...]) -> Floats:
        """Log-likelihoods [T, 3, L] of frames, as `expand` gives them, under every state."""
        num_frames, num_gaussians = len(expanded[0]), self.weights.shape[-1]
        scores = np.zeros((num_frames, STATES * len(self.names)), np.float32)
        width = num_gaussians * scores.shape[1]
        step = max(96, _BLOCK_VALUES // width)
        buffer = np.empty((min(step, num_frames), width), np.float32)
        for frames, columns in zip(expanded, self._columns):
            for start in range(0, num_frames, step):
                block = frames[start : start + step]
                gaussians = np.matmul(block, columns, out=buffer[: len(block)])
                add_log_sums(gaussians.reshape(len(block), num_gaussians, -1), scores[start : start + step])
        return scores.reshape(num_frames, STATES, -1)


def stream_slices(streams: Ints) -> list[slice]:
    return [slice(end - width, end) for width, end in zip(streams, np.cumsum(streams))]


def expand(frames: Floats, streams: Ints) -> tuple[Floats, ...]:
    """[x, x², 1] in float32 for each stream of frames [T, D]."""
    frames = np.ascontiguousarray(frames, np.float32)
    return tuple(_expand(frames, part.start, part.stop) for part in stream_slices(streams))


@kernel
def _expand(frames: Floats, start: int, stop: int) -> Floats:
    width = stop - start
    expanded = np.empty((len(frames), 2 * width + 1), np.float32)
    for t in range(len(frames)):
        frame, values, squares = frames[t, start:], expanded[t], expanded[t, width:]
        for d in range(width):
            values[d] = frame[d]
            squares[d] = frame[d] * frame[d]
        squares[width] = 1
    return expanded


@kernel
def add_log_sums(terms: Floats, out: Floats) -> None:
    """Adds log-sum-exp over the middle axis of terms [A, M, N] to out [A, N]."""
    rows, num_terms, width = terms.shape
    top, total = np.empty(width, np.float32), np.empty(width, np.float32)
    for a in range(rows):
        for n in range(width):
            top[n], total[n] = terms[a, 0, n], f32(0)
        for m in range(1, num_terms):
            for n in range(width):
                top[n] = max(top[n], terms[a, m, n])
        for m in range(num_terms):
            for n in range(width):
                total[n] += fast_exp(terms[a, m, n] - top[n])
        for n in range(width):
            out[a, n] += top[n] + fast_log(total[n])
