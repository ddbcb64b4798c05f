"""How a piece of speech departs from the pooled units, state by state."""

import numpy as np

from sublid.arrays import Floats
from sublid.units.inventory import Inventory, expand

_SOFTNESS = 0.4  # scales the state scores, so that a frame counts towards several states
_RELEVANCE = 4.0  # frames' worth of doubt about a state that is seldom seen
_SPREAD_WEIGHT = 0.5


class UnitStatistics:
    """Treats each state's mixture as one Gaussian, so that the size does not grow with the mixtures."""

    def __init__(self, inventory: Inventory) -> None:
        weights = np.repeat(np.moveaxis(inventory.weights, 0, -1), inventory.streams, axis=-1)
        means = (weights * inventory.means).sum(axis=2)
        variances = (weights * (inventory.variances + inventory.means**2)).sum(axis=2) - means**2
        self._inventory = inventory
        self._means, self._variances = (
            np.vstack(array.swapaxes(0, 1)).astype(np.float32) for array in (means, variances)
        )

    def supervector(self, frames: Floats) -> Floats:
        """[3 L 2 D]: the standardised offsets of each state's mean and variance in frames [T, D]."""
        inventory, means, variances = self._inventory, self._means, self._variances
        scores = inventory.state_scores(expand(frames, inventory.streams)).reshape(len(frames), -1)
        posteriors = np.exp(np.maximum(_SOFTNESS * (scores - scores.max(axis=1, keepdims=True)), -30))
        posteriors /= posteriors.sum(axis=1, keepdims=True)
        counts, sums, squares = (
            posteriors.sum(axis=0)[:, None],
            posteriors.T @ frames,
            posteriors.T @ frames**2,
        )
        shift = (sums - counts * means) / np.sqrt(variances)
        spread = (squares - 2 * means * sums + counts * means**2) / variances - counts
        return (np.hstack([shift, _SPREAD_WEIGHT * spread]) / np.sqrt(counts + _RELEVANCE)).ravel()
