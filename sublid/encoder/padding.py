"""A few frames that stand in for Whisper's padding.

Whisper was trained on audio padded to 30 s and relies on the padding: a few dozen fixed positions in it
soak up about half of the decoder's attention. Without them, frames of speech are taken over for that job.
Padding hardly depends on the speech before it and falls into groups of near-copies, so one stored frame
of each group, counted in attention once for each member, does nearly the same work.

Deep encoders also gather what they know of the language in some of those positions, and large-v3-turbo's
decoder reads it nowhere else. They look like any other padding, so only its attention tells which they are.
"""

from dataclasses import dataclass

import numpy as np

from sublid.arrays import Floats, Ints

_NUM_GROUPS = 16
_NUM_ATTENDED, _NUM_DEEP_GROUPS = 48, 32
_LAYERS_COMPARED = 8


@dataclass(frozen=True)
class Padding:
    """K frames of padding, as they enter the encoder's first layers. After those they listen to the speech."""

    states: Floats  # [layers, K, D]
    counts: Ints  # [K]: how many frames each stands for


def summarize_padding(states: Floats) -> Padding:
    """Picks the most typical frame of each of Ward's clusters, from the layers' inputs [L, frames, D].

    Which frames draw attention is settled early, and only among all of them, so they listen only in the
    last third of the layers.
    """
    typical, counts = _typical(states, _NUM_GROUPS)
    return Padding(states[: round(len(states) * 2 / 3) + 1, typical], counts)


def summarize_deep_padding(states: Floats, attention: Floats) -> Padding:
    """Keeps the frames with most of the decoder's attention [frames] as they are, and groups the rest.

    They listen in the last three quarters of the layers.
    """
    order = np.argsort(-attention, kind="stable")
    attended, rest = order[:_NUM_ATTENDED], order[_NUM_ATTENDED:]
    typical, counts = _typical(states[1 :: max(len(states) // _LAYERS_COMPARED, 1), rest], _NUM_DEEP_GROUPS)
    return Padding(
        states[: len(states) // 4 + 1, np.r_[attended, rest[typical]]],
        np.r_[np.ones(len(attended), dtype=int), counts],
    )


def _typical(states: Floats, num_groups: int) -> tuple[Ints, Ints]:
    """The most typical frame of each cluster, and the clusters' sizes."""
    from scipy.cluster.hierarchy import fcluster, linkage

    paths = np.hstack(list(states / np.linalg.norm(states, axis=2, keepdims=True)))
    labels = fcluster(linkage(paths, "ward"), num_groups, "maxclust")
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    typical = [
        group[np.square(paths[group] - paths[group].mean(axis=0)).sum(axis=1).argmin()] for group in groups
    ]
    return np.array(typical), np.array([len(group) for group in groups])
