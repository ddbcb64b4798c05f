"""Every combination of a parallel system's branches, which the thesis (5.3) calls channels."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from sublid.arrays import Bools, Floats, Ints
from sublid.backends.bias import sum_branches
from sublid.backends.gaussian import fit_gaussian
from sublid.errors import SublidError

MOST_BRANCHES = 12


def study_branches(
    names: Sequence[str],
    scores: Floats,
    labels: Ints,
    fitted: Bools,
    tested: Mapping[str, Bools],
    shrinkage: float,
) -> list[dict[str, Any]]:
    """The accuracy on each of the `tested` sets of rows, for both classifiers, from stacked scores [n, M N]."""
    if len(names) > MOST_BRANCHES:
        raise SublidError(
            f"channel_study takes at most {MOST_BRANCHES} channels, not {len(names)}; set channel_languages"
        )
    by_branch = scores.reshape(len(scores), len(names), -1)
    num_languages, rows = by_branch.shape[2], []
    for count in range(1, len(names) + 1):
        for chosen in combinations(range(len(names)), count):
            stacked = by_branch[:, chosen].reshape(len(scores), -1)
            gaussian = fit_gaussian(stacked[fitted], labels[fitted], num_languages, "md", shrinkage)
            for classifier, decided in (
                ("mlc", sum_branches(stacked, num_languages)),
                ("gc-md", gaussian.scores(stacked)),
            ):
                right = (decided.argmax(axis=1) == labels) & stacked.any(axis=1)
                accuracies = {name: float(np.mean(right[part])) for name, part in tested.items()}
                rows.append(
                    {
                        "channels": [names[branch] for branch in chosen],
                        "classifier": classifier,
                        **accuracies,
                    }
                )
    return rows
