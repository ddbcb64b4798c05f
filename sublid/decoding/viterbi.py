"""Exact Viterbi search through a loop of units, free or with a cost for each pair."""

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.kernels import kernel
from sublid.units.inventory import STATES

NONE = -1e30


@kernel
def search_loop(
    scores: Floats, transitions: Floats, first: Floats, pairs: Floats
) -> tuple[Ints, Ints, float]:
    """The best units, their end frames and the path's score, for state scores [T >= 3, 3, L].

    `first` [L] is added for the first unit and `pairs` [L, L] for each unit after another.
    With `first` zero and `pairs` empty this is (3.8); with a bigram in `pairs` it is (3.10).
    """
    num_frames, _, num_units = scores.shape
    best, entered = np.full((STATES, num_units), NONE), np.zeros((STATES, num_units), np.int64)
    left = np.empty((num_frames, num_units))
    starts = np.empty((num_frames, num_units), np.int32)
    entry = first.copy()
    spread = pairs.max() - pairs.min() if len(pairs) else 0.0
    for t in range(num_frames):
        for j in range(STATES - 1, 0, -1):
            for u in range(num_units):
                stay, enter = best[j, u] + transitions[0, j, u], best[j - 1, u] + transitions[1, j - 1, u]
                entered[j, u] = entered[j - 1, u] if enter > stay else entered[j, u]
                best[j, u] = max(stay, enter) + scores[t, j, u]
        for u in range(num_units):
            stay = best[0, u] + transitions[0, 0, u]
            entered[0, u] = t if entry[u] > stay else entered[0, u]
            best[0, u] = max(stay, entry[u]) + scores[t, 0, u]
        top = NONE
        for u in range(num_units):
            left[t, u] = best[STATES - 1, u] + transitions[1, STATES - 1, u]
            starts[t, u] = entered[STATES - 1, u]
            top = max(top, left[t, u])
        entry[:] = NONE if len(pairs) else top
        for u in range(len(pairs)):
            score = left[t, u]
            if score >= top - spread:  # no pair's cost could make up for a wider gap
                for v in range(num_units):
                    entry[v] = max(entry[v], score + pairs[u, v])
    units, ends = np.empty(num_frames // STATES, np.int32), np.empty(num_frames // STATES, np.int32)
    k, end = len(units), num_frames
    while end > 0:
        k -= 1
        follows = len(pairs) > 0 and end < num_frames
        units[k] = np.argmax(left[end - 1] + pairs[:, units[k + 1]]) if follows else np.argmax(left[end - 1])
        ends[k] = end
        end = starts[end - 1, units[k]]
    return units[k:], ends[k:], left[num_frames - 1].max()


@kernel
def best_free_scores(scores: Floats, transitions: Floats, ends: Ints) -> Floats:
    """For each of consecutive spans, the score of the best free path through exactly its frames."""
    best, start = np.empty(len(ends)), 0
    for span, end in enumerate(ends):
        best[span] = search_loop(scores[start:end], transitions, np.zeros(scores.shape[2]), np.zeros((0, 0)))[
            2
        ]
        start = end
    return best
