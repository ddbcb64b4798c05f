"""Decoded or aligned units in a folder: for each tokenizer, `units`, `ends` and perhaps `scores`."""

from collections.abc import Sequence

import numpy as np

from sublid.arrays import Ints
from sublid.decoding.paths import Decoding, join
from sublid.features.frontend import Piece
from sublid.items import Item
from sublid.stages.archives import Archives, archive
from sublid.systems.tokenizers import Tokenizer
from sublid.workflow.job import Job

SYMBOLS = "units.txt"


def write_units(archives: Archives, tokenizer: Tokenizer, key: str, units: Ints, ends: Ints) -> None:
    archives[f"{tokenizer.name}/units"][key] = units
    archives[f"{tokenizer.name}/ends"][key] = ends


def write_decodings(
    archives: Archives, tokenizer: Tokenizer, key: str, decodings: Sequence[Decoding]
) -> None:
    """The decodings of an item's pieces, joined, with a score for each piece."""
    joined = join(decodings)
    write_units(archives, tokenizer, key, joined.units, joined.ends)
    archives[f"{tokenizer.name}/scores"][key] = np.array([decoding.score for decoding in decodings])


def read_decodings(job: Job, tokenizer: Tokenizer, item: Item, pieces: Sequence[Piece]) -> list[Decoding]:
    """Undoes `write_decodings`, for the item's pieces that have speech."""
    units, ends, scores = (
        archive(job, "tokens", f"{tokenizer.name}/{name}")[item.id] for name in ("units", "ends", "scores")
    )
    if len(pieces) == 1:
        return [Decoding(units, ends, float(scores[0]))]
    starts = np.cumsum([0, *(int(piece.speech.sum()) for piece in pieces)])
    cuts = np.searchsorted(ends, starts, "right")
    return [
        Decoding(units[first:last], ends[first:last] - start, score)
        for first, last, start, score in zip(cuts, cuts[1:], starts.tolist(), scores.tolist())
    ]
