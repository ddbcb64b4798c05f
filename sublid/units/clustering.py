"""Segment clustering (thesis 3.4.1.2)."""

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.errors import SublidError


def train_codebook(centroids: Floats, num_units: int, seed: int) -> Floats:
    """(3.6): k-means on segment centroids [M, D]; gives the codebook [L, D]."""
    from sklearn.cluster import KMeans

    distinct = len(np.unique(centroids[: 1000 * num_units], axis=0))
    if distinct < num_units:
        raise SublidError(
            f"{distinct} distinct segments cannot make {num_units} units; "
            "lower num_units, raise segment_rate or add speech"
        )
    k_means = KMeans(num_units, n_init=1, max_iter=50, random_state=seed).fit(centroids)
    return k_means.cluster_centers_.astype(np.float32)


def nearest_units(centroids: Floats, codebook: Floats) -> Ints:
    """(3.7): the reference label of each segment."""
    distances = (codebook**2).sum(axis=1) - 2 * centroids @ codebook.T
    return distances.argmin(axis=1).astype(np.int32)
