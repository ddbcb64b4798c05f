"""Cuts the speech of a recording into the windows that the encoder sees."""

import numpy as np

from sublid.arrays import Bools, Ints

# In frames of 20 ms.
_TARGET_LENGTH = 500
_CONTEXT = 5
_CUT_REACH = 50


def speech_windows(speech: Bools) -> list[Ints]:
    """The frame numbers of each window, in order, from speech flags [T] every 20 ms.

    Speech keeps 0.1 s of context on either side, and the rest of each pause is dropped. What remains is
    shared evenly among the fewest windows of at most 10 s. Each cut then moves to the deepest pause
    within a second, if there is one.
    """
    if not speech.any():
        return []
    nearby = np.convolve(speech, np.ones(2 * _CONTEXT + 1))[_CONTEXT:-_CONTEXT]
    kept = np.flatnonzero(nearby)
    count = -(-len(kept) // _TARGET_LENGTH)
    offsets = np.array(sorted(range(-_CUT_REACH, _CUT_REACH + 1), key=abs))
    even_cuts = np.arange(1, count) * len(kept) // count
    return np.split(kept, [cut + offsets[nearby[kept[cut + offsets]].argmin()] for cut in even_cuts])
