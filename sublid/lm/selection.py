"""The units that tell languages apart: the sub-word twins of mono-phones (thesis chapter 6)."""

import numpy as np

from sublid.arrays import Floats, Ints


def telling_units(frequencies: Floats, share: float) -> Ints:
    """The `share` of units that hold most of the mutual information between unit and language.

    `frequencies` [N, L] has each language's unigram probabilities, all above zero.
    """
    information = (frequencies * np.log(frequencies / frequencies.mean(axis=0))).mean(axis=0)
    return np.sort(np.argsort(-information, kind="stable")[: max(round(share * len(information)), 1)])
