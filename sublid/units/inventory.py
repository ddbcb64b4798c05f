"""An inventory of three-state left-to-right HMMs, and the scores of frames under its states."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sublid.arrays import Floats, Ints, Strings
from sublid.kernels import LANES, kernel, subroutine
from sublid.vectors import LOG_2, aligned, exp2, load, log2, minimum, splat, store

STATES = 3
_UNUSED = 1e20


class Tiles(NamedTuple):
    """Frames as values [n, D, LANES], a frame a lane, padded with zeros; streams lie between `bounds`."""

    values: Floats
    num_frames: int
    bounds: Ints


class Mixtures(NamedTuple):
    """-log2(weight x density) is `costs` [L, K, M, 3] plus the sum over a stream of (scale x + shift)².

    `lines` [L, M, D, 2, 3] holds the scales and shifts. Only a stream's first `sizes` [L, K] Gaussians count.
    """

    lines: Floats
    costs: Floats
    sizes: Ints


@dataclass(frozen=True)
class Inventory:
    """L units with M diagonal Gaussians for each state and stream.

    names [L]; stay [L, 3], the self-loop probabilities; means and variances [L, 3, M, D];
    streams [K], the widths of the consecutive parts of a frame that have their own mixtures;
    weights [K, L, 3, M], where 0 marks a Gaussian that the data could not support.
    Free decoding takes `penalty` off the score for each unit.
    """

    names: Strings
    stay: Floats
    weights: Floats
    means: Floats
    variances: Floats
    streams: Ints
    penalty: float = 0.0

    @cached_property
    def transitions(self) -> Floats:
        """Log-probabilities [2, 3, L] of staying in a state and of leaving it."""
        return np.ascontiguousarray(np.log([self.stay.T, 1 - self.stay.T]))

    @cached_property
    def mixtures(self) -> Mixtures:
        scales, used = np.sqrt(0.5 / LOG_2 / self.variances), self.weights > 0
        spreads = np.log2(2 * np.pi * self.variances) / 2
        costs = np.stack([spreads[..., part].sum(axis=-1) for part in stream_slices(self.streams)])
        costs -= np.log2(self.weights, where=used, out=np.full(used.shape, -_UNUSED))
        sizes = (used * np.arange(1, used.shape[-1] + 1)).max(axis=(2, 3))
        return Mixtures(
            np.ascontiguousarray(np.transpose([scales, -scales * self.means], (1, 3, 4, 0, 2)), np.float32),
            np.ascontiguousarray(costs.transpose(1, 0, 3, 2), np.float32),
            np.ascontiguousarray(sizes.T),
        )

    def state_scores(self, tiles: Tiles) -> Floats:
        """Log-likelihoods [T, 3, L] of frames, as `expand` gives them, under every state."""
        if tiles.bounds[1:].tolist() != self.streams.cumsum().tolist():
            raise ValueError(f"streams of {np.diff(tiles.bounds)} do not fit models of {self.streams}")
        return _state_scores(self.mixtures, tiles)


def stream_slices(streams: Ints) -> list[slice]:
    return [slice(end - width, end) for width, end in zip(streams, np.cumsum(streams))]


def stream_bounds(frames: Floats, streams: Ints) -> Ints:
    """The dimensions [K + 1] at which streams start and end. Also checks what kernels do not."""
    if frames.shape[1] != sum(streams):
        raise ValueError(f"frames of {frames.shape[1]} dimensions do not fit streams of {streams}")
    if not np.isfinite(frames).all():
        raise ValueError("frames must be finite")
    return np.cumsum([0, *streams])


def expand(frames: Floats, streams: Ints) -> Tiles:
    """Lays out frames [T, D] for scoring, under any number of inventories with these streams."""
    return make_tiles(np.ascontiguousarray(frames, np.float32), stream_bounds(frames, streams))


@kernel
def make_tiles(frames: Floats, bounds: Ints) -> Tiles:
    count, width = -(-len(frames) // LANES), frames.shape[1]
    values = aligned(count * width).reshape(count, width, LANES)
    for t in range(count * LANES):
        for d in range(width):
            values[t // LANES, d, t % LANES] = frames[t, d] if t < len(frames) else 0
    return Tiles(values, len(frames), bounds)


@subroutine
def score_unit(mixtures: Mixtures, unit: int, tiles: Tiles, n: int, shares: Floats, out: Floats) -> None:
    """Writes the log-likelihoods of tile n under a unit's three states to `out` [3, LANES].

    Leaves each Gaussian's share of its mixture in `shares` [K, M + 1, 3, LANES], to be divided by row M.
    """
    lines, costs, values, bounds = mixtures.lines, mixtures.costs, tiles.values, tiles.bounds
    bits = splat(0), splat(0), splat(0)
    for k in range(len(bounds) - 1):
        size, least = mixtures.sizes[unit, k], (splat(np.inf), splat(np.inf), splat(np.inf))
        for m in range(size):
            a, b, c = splat(costs[unit, k, m, 0]), splat(costs[unit, k, m, 1]), splat(costs[unit, k, m, 2])
            for d in range(np.uint32(bounds[k]), np.uint32(bounds[k + 1])):
                x = load(values, (n, d, 0))
                p = x * splat(lines[unit, m, d, 0, 0]) + splat(lines[unit, m, d, 1, 0])
                q = x * splat(lines[unit, m, d, 0, 1]) + splat(lines[unit, m, d, 1, 1])
                r = x * splat(lines[unit, m, d, 0, 2]) + splat(lines[unit, m, d, 1, 2])
                a, b, c = a + p * p, b + q * q, c + r * r
            _store_states(shares, k, m, a, b, c)
            least = minimum(least[0], a), minimum(least[1], b), minimum(least[2], c)
        a, b, c = splat(0), splat(0), splat(0)
        for m in range(size):
            a = a + _to_share(shares, (k, m, 0, 0), least[0])
            b = b + _to_share(shares, (k, m, 1, 0), least[1])
            c = c + _to_share(shares, (k, m, 2, 0), least[2])
        _store_states(shares, k, shares.shape[1] - 1, a, b, c)
        bits = bits[0] + log2(a) - least[0], bits[1] + log2(b) - least[1], bits[2] + log2(c) - least[2]
    store(out, (0, 0), bits[0] * splat(LOG_2))
    store(out, (1, 0), bits[1] * splat(LOG_2))
    store(out, (2, 0), bits[2] * splat(LOG_2))


@subroutine
def _store_states(shares: Floats, k: int, m: int, a: Any, b: Any, c: Any) -> None:
    store(shares, (k, m, 0, 0), a)
    store(shares, (k, m, 1, 0), b)
    store(shares, (k, m, 2, 0), c)


@subroutine
def _to_share(shares: Floats, index: tuple[int, ...], least: Any) -> Any:
    """Replaces a Gaussian's cost by its likelihood relative to the best one's."""
    share = exp2(least - load(shares, index))
    store(shares, index, share)
    return share


@kernel
def make_shares(mixtures: Mixtures, count: int) -> Floats:
    """Room for what `score_unit` leaves, for `count` tiles."""
    _, num_streams, size, _ = mixtures.costs.shape
    return aligned(count * num_streams * (size + 1) * STATES).reshape(
        count, num_streams, size + 1, STATES, LANES
    )


@kernel
def _state_scores(mixtures: Mixtures, tiles: Tiles) -> Floats:
    num_units, shares, tile = len(mixtures.lines), make_shares(mixtures, 1)[0], aligned(STATES)
    scores = np.empty((len(tiles.values), LANES, STATES, num_units), np.float32)
    for n in range(len(tiles.values)):
        for unit in range(num_units):
            score_unit(mixtures, unit, tiles, n, shares, tile)
            for lane in range(LANES):
                for j in range(STATES):
                    scores[n, lane, j, unit] = tile[j, lane]
    return scores.reshape(-1, STATES, num_units)[: tiles.num_frames]
