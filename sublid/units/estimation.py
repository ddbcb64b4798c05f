"""The M step: new HMM parameters from statistics, and mixture splitting."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sublid.arrays import Floats, Ints, Numeric
from sublid.units.inventory import STATES, Inventory, stream_slices
from sublid.units.statistics import Statistics

_LEAST_COUNT = 2.0
_LEAST_PROBABILITY = 1e-3


def flat_inventory(names: Sequence[str], streams: Sequence[int]) -> Inventory:
    """Identical units of one Gaussian, to be replaced by the first update."""
    shape = (len(names), STATES, 1, sum(streams))
    weights = np.ones((len(streams), *shape[:3]))
    return Inventory(
        np.array(names), np.full(shape[:2], 0.5), weights, np.zeros(shape), np.ones(shape), np.array(streams)
    )


def _counts_by_dimension(counts: Floats, streams: Ints) -> Floats:
    return np.repeat(np.moveaxis(counts, 0, -1), streams, axis=-1)


def update(inventory: Inventory, statistics: Statistics, variance_floor: float) -> Inventory:
    """Maximum-likelihood parameters, with variances floored at a share of the global variance.

    A Gaussian that saw under two frames takes its state's mean and the global variance.
    """
    counts = _counts_by_dimension(statistics.counts, inventory.streams)
    everything = (0, 1, 2)
    global_mean = statistics.sums.sum(everything) / counts.sum(everything)
    global_variance = np.maximum(
        statistics.squares.sum(everything) / counts.sum(everything) - global_mean**2, 1e-6
    )
    state_mean = (statistics.sums.sum(2, keepdims=True) + 1e-3 * global_mean) / (
        counts.sum(2, keepdims=True) + 1e-3
    )
    seen, counts = counts >= _LEAST_COUNT, np.maximum(counts, _LEAST_COUNT)
    means = np.where(seen, statistics.sums / counts, state_mean)
    variances = np.where(seen, statistics.squares / counts - means**2, global_variance)
    weights = (statistics.counts + 1e-4) * (inventory.weights > 0)
    stay = (statistics.stays + 1e-6) / (statistics.stays + statistics.exits + 2e-6)
    return replace(
        inventory,
        stay=np.clip(stay, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY),
        weights=weights / weights.sum(axis=-1, keepdims=True),
        means=means,
        variances=np.maximum(variances, variance_floor * global_variance),
    )


def split_mixtures(
    inventory: Inventory, frames: Numeric, num_gaussians: int, frames_per_gaussian: int
) -> Inventory:
    """Splits the heaviest Gaussians of each state, as far as its number of frames [L, 3] supports."""
    wanted = np.clip(frames // frames_per_gaussian, 1, num_gaussians)
    extra = max(int(wanted.max()) - inventory.weights.shape[-1], 0)
    padding = ((0, 0), (0, 0), (0, extra), (0, 0))
    means, variances = (
        np.pad(inventory.means, padding),
        np.pad(inventory.variances, padding, constant_values=1),
    )
    weights = np.pad(inventory.weights, ((0, 0), (0, 0), (0, 0), (0, extra)))
    for stream, part in zip(weights, stream_slices(inventory.streams)):
        for new in range(1, stream.shape[-1]):
            unit, state = np.nonzero((stream[..., new] == 0) & (new < wanted))
            old = stream[unit, state].argmax(axis=-1)
            step = 0.2 * np.sqrt(variances[unit, state, old, part])
            stream[unit, state, old] /= 2
            stream[unit, state, new] = stream[unit, state, old]
            variances[unit, state, new, part] = variances[unit, state, old, part]
            means[unit, state, new, part] = means[unit, state, old, part] + step
            means[unit, state, old, part] -= step
    return replace(inventory, weights=weights, means=means, variances=variances)
