"""Decodes a piece of speech in each of the ways that scorers ask for, for sub-word units and phones alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np

from sublid.arrays import Floats
from sublid.decoding.paths import Decoding
from sublid.features.frontend import Piece, SpeechFrames
from sublid.systems.parts import Parts
from sublid.systems.tokenizers import Tokenizer

if TYPE_CHECKING:
    from sublid.decoding.decoder import Decoder

TimedUnits = list[tuple[float, float, str]]


@dataclass(frozen=True, order=True)
class Search:
    """A tokenizer's free loop (3.8) or, given the file of an `ngram`, its loop under that (3.10).

    The n-gram may also be over the `phrases` of another file. With `normalisers`, the path's score loses its
    penalties and, for each unit, the best score of any of their free loops over its frames (the paper's 3.2).
    """

    tokenizer: Tokenizer
    ngram: str = ""
    phrases: str = ""
    lm_weight: float = 1.0
    insertion_penalty: float = 0.0
    beam: float = np.inf
    scores_first: bool = False
    normalisers: tuple[Tokenizer, ...] = ()


def _decoder(parts: Parts, search: Search) -> "Decoder":
    from sublid.decoding.decoder import Decoder, Grammar

    inventory = parts.inventory(search.tokenizer)
    if not search.ngram:
        return Decoder(inventory)
    phrases = parts.phrases(search.phrases, len(inventory.names)) if search.phrases else []
    ngram = parts.ngram(search.ngram, len(inventory.names) + len(phrases))
    weights = search.lm_weight, search.insertion_penalty
    return Decoder(inventory, Grammar(ngram, phrases, *weights, search.scores_first, search.beam))


def decode(parts: Parts, speech: SpeechFrames, searches: Iterable[Search]) -> dict[Search, Decoding]:
    """Each tokenizer's Gaussians are scored once, for all its searches."""
    from sublid.decoding.viterbi import best_free_scores
    from sublid.units.inventory import expand

    searches, found = sorted(searches), {}
    tiles = expand(speech.frames, np.array(parts.frontend.streams))

    @lru_cache(max((len(search.normalisers) or 1 for search in searches), default=1))
    def state_scores(tokenizer: Tokenizer) -> Floats:
        return parts.inventory(tokenizer).state_scores(tiles)

    for search in searches:
        decoding = parts.once(search, partial(_decoder, parts, search)).decode(state_scores(search.tokenizer))
        if search.normalisers:
            loops = [
                best_free_scores(state_scores(each), parts.inventory(each).transitions, decoding.ends)
                for each in search.normalisers
            ]
            penalties = search.insertion_penalty * len(decoding.units)
            decoding = replace(
                decoding, score=decoding.score + penalties - float(np.max(loops, axis=0).sum())
            )
        found[search] = decoding
    return found


def tokenize(
    parts: Parts, pieces: Iterable[Piece], tokenizers: Sequence[Tokenizer]
) -> dict[Tokenizer, list[Decoding]]:
    """Each tokenizer's free decoding of each piece that has speech."""
    searches = [Search(tokenizer) for tokenizer in tokenizers]
    speech = (parts.frontend.prepare(piece.frames, piece.speech) for piece in pieces if piece.windows)
    found = [decode(parts, frames, searches) for frames in speech]
    return {search.tokenizer: [decodings[search] for decodings in found] for search in searches}


def unit_tier(
    parts: Parts, tokenizer: Tokenizer, pieces: Sequence[Piece], decodings: Sequence[Decoding]
) -> TimedUnits:
    """Decoded units with their names and times in seconds."""
    names = parts.unit_names(tokenizer)
    return [
        (*span, names[unit])
        for piece, decoding in zip((piece for piece in pieces if piece.windows), decodings)
        for span, unit in zip(parts.frontend.spans([piece], decoding.ends), decoding.units.tolist())
    ]
