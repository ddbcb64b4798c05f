"""Zissman's bias removal and the maximum-likelihood classifier (thesis 3.8 and 5.2.3.1)."""

import numpy as np

from sublid.arrays import Floats, Ints


def estimate_bias(scores: Floats, labels: Ints) -> Floats:
    """(3.13): the mean over languages of each language's mean score vector, from scores [n, D]."""
    return np.mean([scores[labels == label].mean(axis=0) for label in np.unique(labels)], axis=0)


def sum_branches(scores: Floats, num_languages: int) -> Floats:
    """(5.3): stacked scores [n, M N] as [n, N]. The largest names the language: (3.11), (3.14), (4.4)."""
    return scores.reshape(len(scores), scores.shape[1] // num_languages, num_languages).sum(axis=1)
