"""How well a phone recognizer transcribes."""

from collections.abc import Iterable

import numpy as np

from sublid.arrays import Ints


def edit_distance(reference: Ints, decoded: Ints) -> int:
    """The fewest substitutions, deletions and insertions between two sequences."""
    steps = np.arange(len(decoded) + 1)
    row = steps
    for phone in reference:
        row = np.concatenate([row[:1] + 1, np.minimum(row[1:] + 1, row[:-1] + (decoded != phone))])
        row = np.minimum.accumulate(row - steps) + steps
    return int(row[-1])


def phone_accuracy(pairs: Iterable[tuple[Ints, Ints]]) -> float | None:
    """(N - S - D - I) / N over pairs of reference and decoded phones, leaving out silence (0)."""
    spoken = [(reference[reference != 0], decoded[decoded != 0]) for reference, decoded in pairs]
    total = sum(len(reference) for reference, _ in spoken)
    return 1 - sum(edit_distance(*pair) for pair in spoken) / total if total else None
