"""The bootstrap over speakers, whose utterances are not independent trials."""

import numpy as np

from sublid.arrays import Floats, Ints

_RESAMPLES, _BLOCK = 1000, 50


def resampled_means(values: Floats, weights: Floats, speakers: Ints) -> Floats:
    """Weighted means [1000, K] of values [n, K], over speakers drawn with replacement.

    `speakers` [n] numbers them from 0. Every call with as many speakers makes the same draws,
    so the difference of two columns is paired.
    """
    count = speakers.max() + 1
    sums = np.stack([np.bincount(speakers, weights * column) for column in (1, *values.T)], axis=1)
    rng, totals = np.random.default_rng(0), []
    for _ in range(_RESAMPLES // _BLOCK):
        drawn = rng.integers(count, size=(_BLOCK, count))
        totals.append(np.array([np.bincount(row, minlength=count) for row in drawn], np.float64) @ sums)
    total = np.concatenate(totals)
    return total[:, 1:] / total[:, :1]


def intervals(resampled: Floats) -> list[list[float]]:
    """The central 95% of each column of [1000, K], to six places."""
    return (np.quantile(resampled, [0.025, 0.975], axis=0).T.round(6) + 0.0).tolist()
