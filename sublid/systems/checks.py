"""Compiled loops do not check their indices, so what comes from a model's files is checked here."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from sublid.lm.ngram import NGram
    from sublid.units.inventory import Inventory


def is_sound_inventory(inventory: "Inventory", streams: Sequence[int]) -> bool:
    shape = (len(inventory.names), 3, inventory.weights.shape[-1])
    numbers = (inventory.stay, inventory.weights, inventory.means, inventory.variances)
    return bool(
        inventory.streams.tolist() == list(streams)
        and [array.shape for array in numbers]
        == [shape[:2], (len(streams), *shape), *[(*shape, sum(streams))] * 2]
        and all(array.size and (np.abs(array) < 1e9).all() for array in numbers)
        and 0 <= inventory.penalty < 1e9
        and inventory.variances.min() > 1e-15
        and (inventory.weights.max(axis=-1) > 0).all()
        and 0 < inventory.stay.min() <= inventory.stay.max() < 1
    )


def is_sound_ngram(ngram: "NGram", num_units: int) -> bool:
    """Every link stays inside the tree, and every suffix is a shorter n-gram with the same last unit."""
    size, children = len(ngram.unit), ngram.children
    if not (
        all(array.shape == (size,) for array in (ngram.unit, ngram.suffix, ngram.log_prob, ngram.backoff))
        and all(array.dtype == np.int32 for array in (ngram.unit, ngram.suffix, children))
        and children.shape == (size + 1,)
        and [*children[:2], children[-1]] == [1, num_units + 1, size]
        and (np.diff(children) >= 0).all()
        and (children[:-1] > np.arange(size)).all()
        and 0 <= ngram.suffix.min() <= ngram.suffix.max() < size
        and np.array_equal(ngram.unit[1 : num_units + 1], np.arange(num_units))
        and (np.abs([ngram.log_prob, ngram.backoff]) < 1e3).all()
    ):
        return False
    parent = np.repeat(np.arange(-1, size), np.diff(children, prepend=0))
    longer = slice(num_units + 1, size)
    suffix = ngram.suffix[longer]
    return bool(
        not ngram.suffix[: num_units + 1].any()
        and np.array_equal(ngram.unit[suffix], ngram.unit[longer])
        and np.array_equal(parent[suffix], ngram.suffix[parent[longer]])
    )


def are_sound_phrases(phrases: Sequence[Sequence[int]], num_units: int) -> bool:
    return all(
        2 <= len(phrase) <= 7 and all(unit in range(num_units) for unit in phrase) for phrase in phrases
    )
