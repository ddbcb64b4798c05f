"""Speaker-disjoint folds for cross-validation."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from sublid.arrays import Ints
from sublid.corpus.ids import digest
from sublid.corpus.overlaps import linked
from sublid.corpus.speakers import one_spelling


def speaker_folds(
    speakers: Sequence[str],
    labels: ArrayLike,
    num_folds: int,
    seed: int,
    stretches: Sequence[int] | None = None,
) -> Ints:
    """Each item's fold, (items,) from 0, with every label spread evenly over the folds.

    A speaker's items share a fold. Items are placed one by one instead where the speaker is unknown (""),
    where their label would lie in one fold, and everywhere if there are fewer speakers than folds.
    Even then, items share a fold if they have one number in `stretches`, as from `number_stretches`.
    """
    classes = np.unique(np.asarray(labels), return_inverse=True)[1]
    speakers, audio = one_spelling(speakers), range(len(speakers)) if stretches is None else stretches
    alone = np.array([not speaker for speaker in speakers], bool)
    if len(set(linked([speaker or None for speaker in speakers], audio))) < num_folds:
        alone[:] = True
    while True:
        names = [
            digest(seed, at, "") if alone[at] else digest(seed, name) for at, name in enumerate(speakers)
        ]
        groups = np.unique([names[first] for first in linked(names, audio)], return_inverse=True)[1]
        folds = _balanced(groups, classes, num_folds)
        spread = np.bincount(np.unique(classes * num_folds + folds) // num_folds)
        confined = (spread[classes] == 1) & ~alone
        if not confined.any():
            return folds
        alone |= confined


def _balanced(groups: Ints, classes: Ints, num_folds: int) -> Ints:
    """Puts each group, largest first, in the fold that has least of its classes, and then least in all."""
    shares = np.zeros((groups.max(initial=-1) + 1, classes.max(initial=0) + 1))
    np.add.at(shares, (groups, classes), 1 / np.bincount(classes)[classes])
    loads = np.zeros((num_folds, shares.shape[1]))
    fold_of = np.zeros(len(shares), np.int64)
    for group in np.argsort(-shares.sum(axis=1).round(9), kind="stable"):
        fold_of[group] = np.lexsort((loads.sum(axis=1).round(9), (loads @ shares[group]).round(12)))[0]
        loads[fold_of[group]] += shares[group]
    return fold_of[groups]
