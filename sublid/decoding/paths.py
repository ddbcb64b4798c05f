"""What a decoder gives. Unlike the decoders, this needs no compiled code, so it is quick to import."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sublid.arrays import Ints


@dataclass(frozen=True)
class Decoding:
    """Units, the frame at which each ends, and the log score of their path."""

    units: Ints
    ends: Ints
    score: float


def join(decodings: Sequence[Decoding]) -> Decoding:
    """The decodings of consecutive pieces as one."""
    offsets = np.cumsum([0, *(decoding.ends[-1] for decoding in decodings)])
    return Decoding(
        np.concatenate([decoding.units for decoding in decodings]),
        np.concatenate([decoding.ends + offset for decoding, offset in zip(decodings, offsets)]).astype(
            np.int32
        ),
        sum(decoding.score for decoding in decodings),
    )
