"""Finds where the language changes, from the log-posteriors of consecutive windows."""

import numpy as np

from sublid.arrays import Floats, Ints

# In nats.
_SWITCH_COST = 3.0
_STRONGEST = 6.0  # that a short window can hold against a language
_APART, _APART_WHEN_LONG = 3.0, 2.0
_RARITY = 1.0

_SHORT_SECONDS, _LONG_SECONDS = 4.0, 40.0
_USUAL_SHARE = 0.25
_LEAST_SECONDS = 1.5


def best_path(log_posteriors: Floats, seconds: Floats, before: int | None = None) -> Ints:
    """The class of each window [n, K] on the best path, where every change has a cost.

    A window counts by the root of its `seconds` [n]. `before` is the class of the window before these, if there is one.
    """
    totals = np.maximum(log_posteriors - log_posteriors.max(axis=1, keepdims=True), -_STRONGEST)
    totals *= np.sqrt(seconds / _SHORT_SECONDS)[:, None]
    if before is not None:
        totals[0, before] += _SWITCH_COST
    for t in range(1, len(totals)):
        totals[t] += np.maximum(totals[t - 1], totals[t - 1].max() - _SWITCH_COST)
    path = totals.argmax(axis=1)
    for t in range(len(totals) - 2, -1, -1):
        if totals[t, path[t + 1]] >= totals[t].max() - _SWITCH_COST:
            path[t] = path[t + 1]
    return path


def leaders(log_posteriors: Floats, seconds: Floats) -> list[int]:
    """For each group of windows [G, K], the group in whose language it is: its own, or a longer one.

    A group is in another language only if it and the longer one each rule out the other's. Relatives that
    a model confuses do not. Little speech has to be surer, and so has a small share of a recording.
    """
    tops, found = log_posteriors.argmax(axis=1), list(range(len(seconds)))
    against = log_posteriors.max(axis=1, keepdims=True) - log_posteriors[:, tops]
    distances = np.minimum(against, against.T)
    needed = np.interp(np.log(seconds), np.log([_SHORT_SECONDS, _LONG_SECONDS]), [_APART, _APART_WHEN_LONG])
    needed += _RARITY * np.log(np.maximum(_USUAL_SHARE * seconds.sum() / seconds, 1))
    first, *others = np.argsort(-seconds, kind="stable").tolist()
    kept = [first]
    for group in others:
        nearest = kept[int(distances[group, kept].argmin())]
        if seconds[group] < _LEAST_SECONDS or distances[group, nearest] < needed[group]:
            found[group] = kept[int(against[group, kept].argmin())]
        else:
            kept.append(group)
    return found
