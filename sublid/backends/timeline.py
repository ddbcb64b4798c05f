"""From the posteriors of consecutive short chunks to spans of one language."""

import numpy as np

from sublid.arrays import Floats, Ints

_SWITCH_COST = 5.0  # nats
_STRONGEST = 4.5  # nats that one chunk can hold against a language, so that it cannot switch alone
_LONGEST_GAP = 5.0  # seconds without speech that a span may bridge


def smooth(log_posteriors: Floats) -> Ints:
    """The language of each chunk [n, N] on the best path, where every change has a cost."""
    evidence = np.maximum(log_posteriors - log_posteriors.max(axis=1, keepdims=True), -_STRONGEST)
    totals = evidence.copy()
    for t in range(1, len(totals)):
        totals[t] += np.maximum(totals[t - 1], totals[t - 1].max() - _SWITCH_COST)
    path = totals.argmax(axis=1)
    for t in range(len(totals) - 2, -1, -1):
        if totals[t, path[t + 1]] >= totals[t].max() - _SWITCH_COST:
            path[t] = path[t + 1]
    return path


def join_spans(times: list[tuple[float, float]], path: Ints) -> list[tuple[float, float, int]]:
    """Chunks' (start, end) and languages as the fewest spans."""
    spans: list[tuple[float, float, int]] = []
    for (start, end), language in zip(times, path.tolist()):
        if spans and spans[-1][2] == language and start - spans[-1][1] <= _LONGEST_GAP:
            start = spans.pop()[0]
        spans.append((start, end, language))
    return spans
