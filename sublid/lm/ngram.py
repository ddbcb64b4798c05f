"""Back-off n-grams over units, as automata. There is no start or end symbol."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.kernels import kernel, subroutine


@dataclass(frozen=True)
class NGram:
    """A tree whose nodes are n-grams. Node 0 is the empty history and node u + 1 is unit u.

    For each node: its last `unit`; `log_prob` (natural log) of that unit after the rest; the
    node of its `suffix`; and the `backoff` weight towards that suffix. The children of node i
    are children[i] to children[i + 1], sorted by unit.
    """

    unit: Ints
    log_prob: Floats
    suffix: Ints
    backoff: Floats
    children: Ints

    @property
    def num_units(self) -> int:
        return int(self.children[1]) - 1

    @property
    def is_bigram(self) -> bool:
        """Whether nothing depends on more than the last unit."""
        return bool(self.children[self.num_units + 1] == len(self.unit))

    @cached_property
    def state(self) -> Ints:
        """The history after each node: its longest suffix that has children, or its unigram."""
        state = np.arange(len(self.unit), dtype=np.int32)
        while (leaf := (np.diff(self.children)[state] == 0) & (state > self.num_units)).any():
            state[leaf] = self.suffix[state[leaf]]
        return state

    @cached_property
    def bigrams(self) -> Floats:
        """log p(j | i) as [L, L]."""
        unigrams = slice(1, self.num_units + 1)
        table = self.backoff[unigrams, None] + self.log_prob[unigrams]
        previous = np.repeat(np.arange(self.num_units), np.diff(self.children)[unigrams])
        seen = slice(self.num_units + 1, self.children[self.num_units + 1])
        table[previous, self.unit[seen]] = self.log_prob[seen]
        return table

    def log_probs(self, units: Ints) -> Floats:
        """log p of each unit after those before it: the terms of (3.9), (4.3) and (5.2)."""
        return _log_probs(self.unit, self.log_prob, self.suffix, self.backoff, self.children, units)


@subroutine
def find_child(unit: Ints, children: Ints, node: int, wanted: int) -> int:
    """The child of `node` whose unit is `wanted`, or 0."""
    low, high = children[node], children[node + 1]
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if unit[middle] < wanted else (low, middle)
    return low if low < children[node + 1] and unit[low] == wanted else 0


@kernel
def _log_probs(
    unit: Ints, log_prob: Floats, suffix: Ints, backoff: Floats, children: Ints, units: Ints
) -> Floats:
    terms = np.zeros(len(units))
    node = 0
    for k in range(len(units)):
        child = find_child(unit, children, node, units[k])
        while child == 0:
            if node == 0:
                raise ValueError("a unit is not in the n-gram")
            terms[k] += backoff[node]
            node = suffix[node]
            child = find_child(unit, children, node, units[k])
        terms[k] += log_prob[child]
        node = child
    return terms


def estimate(sequences: Sequence[Ints], num_units: int, order: int, smoothing: str) -> NGram:
    """Estimates an n-gram in which every unit is possible after every history.

    `witten-bell` and `kneser-ney` interpolate. `k-tss` gives seen units their Witten-Bell
    share and backs off for the others only, as k-testable automata do.
    """
    parent, unit, suffix, counts, levels = _count(sequences, num_units, order)
    if smoothing == "kneser-ney":
        contexts = np.bincount(suffix[levels[1] :], minlength=len(counts))
        counts = np.where(contexts > 0, contexts, counts)
    prob, backoff = np.ones(len(unit)), np.ones(len(unit))
    prob[1 : levels[1]] = (counts[1 : levels[1]] + 1) / (counts[1 : levels[1]] + 1).sum()
    for start, stop in zip(levels[1:-1], levels[2:]):
        count, history, lower = counts[start:stop], parent[start:stop], prob[suffix[start:stop]]
        total, kinds = np.bincount(history, count)[history], np.bincount(history)[history]
        if smoothing == "kneser-ney":
            once, twice = (count == 1).sum() + 1, (count == 2).sum() + 1
            discount = once / (once + 2 * twice)
            own, spare = (count - discount) / total, discount * kinds / total
        else:
            own, spare = count / (total + kinds), kinds / (total + kinds)
        if smoothing == "k-tss":
            complete = kinds == num_units
            unseen = np.maximum(1 - np.bincount(history, lower)[history], 1e-12)
            prob[start:stop] = np.where(complete, count / total, own)
            backoff[history] = np.where(complete, 1, spare / unseen)
        else:
            prob[start:stop], backoff[history] = own + spare * lower, spare
    children = np.searchsorted(parent, np.arange(len(unit) + 1)).astype(np.int32)
    return NGram(unit.astype(np.int32), np.log(prob), suffix.astype(np.int32), np.log(backoff), children)


def _count(sequences: Sequence[Ints], num_units: int, order: int) -> tuple[Ints, Ints, Ints, Ints, list[int]]:
    """The tree's parent, unit, suffix and count columns, and the first node of each order."""
    text = np.concatenate([np.zeros(0, np.int64), *sequences])
    position = np.concatenate([np.zeros(0, np.int64), *(np.arange(len(units)) for units in sequences)])
    root = np.array([[-1], [-1], [0], [0]])
    zeros = np.zeros(num_units, np.int64)
    columns = [root, np.stack([zeros, np.arange(num_units), zeros, np.bincount(text, minlength=num_units)])]
    levels = [1, num_units + 1]
    nodes = text + 1
    for length in range(2, order + 1):
        (ends,) = np.nonzero(position >= length - 1)
        keys, example, inverse, counts = np.unique(nodes[ends - 1] * num_units + text[ends], True, True, True)
        columns.append(np.stack([keys // num_units, keys % num_units, nodes[ends[example]], counts]))
        nodes[ends] = levels[-1] + inverse
        levels.append(levels[-1] + len(keys))
    parent, unit, suffix, counts = np.concatenate(columns, axis=1)
    return parent, unit, suffix, counts, levels
