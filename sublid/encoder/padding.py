"""A few frames that stand in for Whisper's padding.

Whisper was trained on audio padded to 30 s and relies on the padding: a few dozen fixed positions in it
soak up about half of the decoder's attention. Without them, frames of speech are taken over for that job.
Padding hardly depends on the speech before it and falls into groups of near-copies, so one stored frame
of each group, counted in attention once for each member, does nearly the same work.
"""

from dataclasses import dataclass

import numpy as np

from sublid.arrays import Floats, Ints

_NUM_GROUPS = 16


@dataclass(frozen=True)
class Padding:
    """K frames of padding, as they enter each of the encoder's L layers."""

    states: Floats  # [L, K, D]
    counts: Ints  # [K]: how many frames each stands for


def summarize_padding(states: Floats) -> Padding:
    """Picks the most typical frame of each of Ward's clusters, from the layers' inputs [L, frames, D]."""
    from scipy.cluster.hierarchy import fcluster, linkage

    paths = np.hstack(list(states / np.linalg.norm(states, axis=2, keepdims=True)))
    labels = fcluster(linkage(paths, "ward"), _NUM_GROUPS, "maxclust")
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    typical = [
        group[np.square(paths[group] - paths[group].mean(axis=0)).sum(axis=1).argmin()] for group in groups
    ]
    return Padding(states[:, typical], np.array([len(group) for group in groups]))
