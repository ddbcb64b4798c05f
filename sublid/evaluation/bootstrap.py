"""Intervals from a Bayesian bootstrap over speakers, whose utterances are not independent trials."""

import numpy as np
from numpy.typing import ArrayLike

from sublid.arrays import Floats, Ints

_DRAWS, _BLOCK = 4000, 100


def intervals(
    values: Floats, weights: Floats, speakers: Ints, least: ArrayLike, most: ArrayLike
) -> list[list[float]]:
    """The 95% interval, to six places, of the weighted mean of each column of values [n, K].

    `speakers` [n] numbers them from 0. A draw gives each speaker an exponential weight. A few speakers, or
    speakers without errors, cannot show how different the next may be, so each draw adds an imagined one,
    whose values are `least` in half the draws and `most` in the rest. It has the size of the speaker of an
    average trial. With one trial a speaker and values of 0 or 1, this is the mid-p binomial interval.
    """
    sizes = np.bincount(speakers, weights)
    sums = np.stack([sizes, *(np.bincount(speakers, weights * column) for column in values.T)], axis=1)
    rng = np.random.default_rng(0)
    totals = np.concatenate(
        [rng.standard_exponential((_BLOCK, len(sizes))) @ sums for _ in range(_DRAWS // _BLOCK)]
    )
    imagined = rng.standard_exponential((_DRAWS, 1)) * (sizes @ sizes / sizes.sum())
    extremes = np.where(np.arange(_DRAWS)[:, None] % 2, most, least)
    means = (totals[:, 1:] + imagined * extremes) / (totals[:, :1] + imagined)
    low, high = np.quantile(means, [0.025, 0.975], axis=0)
    seen = sums[:, 1:].sum(axis=0) / sizes.sum()
    return (np.transpose([np.minimum(low, seen), np.maximum(high, seen)]).round(6) + 0.0).tolist()
