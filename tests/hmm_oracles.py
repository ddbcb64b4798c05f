"""Random inventories, and slow, obvious twins of the HMM kernels."""

from itertools import combinations

import numpy as np
from scipy.special import logsumexp

from sublid.units.inventory import Inventory, stream_slices


def random_inventory(rng, num_units, num_gaussians=2, streams=(3,)):
    shape = (num_units, 3, num_gaussians, sum(streams))
    return Inventory(
        names=np.array([f"u{unit}" for unit in range(num_units)]),
        stay=rng.uniform(0.2, 0.8, shape[:2]),
        weights=rng.dirichlet(np.full(num_gaussians, 3.0), (len(streams), *shape[:2])),
        means=rng.normal(size=shape),
        variances=rng.uniform(0.5, 2, shape),
        streams=np.array(streams),
    )


def sample_frames(rng, inventory, units):
    """Frames drawn from the HMMs of `units` in turn, and how many each unit gave."""
    frames, lengths = [], []
    for unit in units:
        states = np.repeat(range(3), rng.geometric(1 - inventory.stay[unit]))
        lengths.append(len(states))
        for state in states:
            parts = []
            for weights, part in zip(inventory.weights, stream_slices(inventory.streams)):
                at = (unit, state, rng.choice(weights.shape[-1], p=weights[unit, state]), part)
                parts.append(rng.normal(inventory.means[at], np.sqrt(inventory.variances[at])))
            frames.append(np.concatenate(parts))
    return np.array(frames, np.float32), np.array(lengths)


def gaussian_scores(inventory, frames):
    """log(weight x density) as [K, T, L, 3, M]."""
    deviations = frames[:, None, None, None].astype(float) - inventory.means
    terms = -0.5 * (deviations**2 / inventory.variances + np.log(2 * np.pi * inventory.variances))
    with np.errstate(divide="ignore"):
        parts = zip(np.log(inventory.weights), stream_slices(inventory.streams))
        return np.array([weights + terms[..., part].sum(axis=-1) for weights, part in parts])


def state_scores(inventory, frames):
    """Log-likelihoods as [T, 3, L]."""
    return logsumexp(gaussian_scores(inventory, frames), axis=-1).sum(axis=0).transpose(0, 2, 1)


def partitions(total, count):
    """Every list of `count` positive lengths that add up to `total`."""
    for cuts in combinations(range(1, total), count - 1):
        yield np.diff([0, *cuts, total])


def paths(inventory, scores, units):
    """The score and the state durations of every path through `units` that uses all the frames."""
    states, owners = np.tile(range(3), len(units)), np.repeat(units, 3)
    stay = inventory.stay[owners, states]
    for lengths in partitions(len(scores), len(states)):
        emitted = scores[np.arange(len(scores)), np.repeat(states, lengths), np.repeat(owners, lengths)]
        yield emitted.sum(dtype=float) + ((lengths - 1) * np.log(stay) + np.log1p(-stay)).sum(), lengths


def best_path(inventory, scores, units):
    """The best score through `units`, and the frames that each of them takes."""
    score, lengths = max(paths(inventory, scores, units), key=lambda path: path[0])
    return score, lengths.reshape(-1, 3).sum(axis=1)
