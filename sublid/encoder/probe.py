"""A second opinion on whether a window is speech, read from what Whisper base has computed of it anyway.

benchmarks/fit_probe.py fits it. It catches laughter, animals and instruments that pass the speech detector.
"""

from functools import cache
from pathlib import Path

import numpy as np

from sublid.arrays import Floats
from sublid.backends.linear import Linear
from sublid.encoder.origin import PINNED
from sublid.io.store import load_arrays

PROBE = Path(__file__).with_name("probe.npz")
_REVISION = PINNED["base"].revision
LEAST_SCORE = -0.2  # speech scores about 0.5, and other sound about -0.5


def is_speech(revision: str | None, row: Floats) -> bool:
    """From a window's pooled row. Only the pinned base network can say no."""
    if revision != _REVISION:
        return True
    probe = _probe()
    return bool(probe.scores(row[np.newaxis, : len(probe.mean)])[0, 1] > LEAST_SCORE)


@cache
def _probe() -> Linear:
    return load_arrays(PROBE, Linear)
