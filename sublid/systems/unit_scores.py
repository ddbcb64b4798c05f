"""Tokenization, and the papers' scores, for sub-word units and phones alike."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from sublid.arrays import Bools, Floats, Ints
from sublid.decoding.decoder import Decoder, Decoding, Grammar, join
from sublid.decoding.viterbi import best_free_score
from sublid.features.frontend import Piece
from sublid.lm.ngram import NGram
from sublid.systems.parts import Parts, lm_file, phonotactic_file
from sublid.systems.plan import Score, Tokenizer
from sublid.units.inventory import expand

Search = tuple[Tokenizer, str]
FREE = "free"
# The search that a method needs besides free decoding.
SEARCHES = {
    "joint": "joint",
    "joint-lm": "joint",
    "constrained": "constrained",
    "constrained-segments": "constrained-segments",
}


def lm_score(ngram: NGram, units: Ints, first: bool) -> float:
    """(3.9) and (5.2), or with the `first` unit's term (4.3) and the paper's (3); per decoded unit."""
    return float(ngram.log_probs(units)[0 if first else 1 :].sum()) / len(units)


def searches_of(scores: Iterable[Score]) -> list[Search]:
    return sorted(
        {
            (t, SEARCHES[score.method])
            for score in scores
            if score.method in SEARCHES
            for t in score.tokenizers
        }
    )


def unit_tier(
    parts: Parts, tokenizer: Tokenizer, decoding: Decoding, speech: Bools
) -> list[tuple[float, float, str]]:
    """Decoded units with their names and times in seconds."""
    names = parts.inventory(tokenizer).names[decoding.units].tolist()
    return [(*span, name) for span, name in zip(parts.frontend.spans(speech, decoding.ends), names)]


class UnitScorer:
    """`segment_use` counts the units that each phone-segment decoder gave, by whether they were segments."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.segment_use: Counter[tuple[str, bool]] = Counter()
        self._decoders: dict[Search, Decoder] = {}
        self._back_ends: dict[tuple[Tokenizer, str], list[NGram]] = {}

    def decode(self, pieces: Iterable[Piece], searches: Sequence[Search]) -> dict[Search, Decoding]:
        """(3.8) and (3.10). A constrained search's score has the paper's acoustic normalisation (3.2)."""
        found: dict[Search, list[Decoding]] = defaultdict(list)
        for piece in pieces if searches else ():
            expanded, scored = expand(piece.frames, np.array(self.parts.frontend.streams)), None
            for tokenizer, kind in sorted(searches):
                decoder = self._decoder(tokenizer, kind)
                if tokenizer != scored:
                    state_scores, scored = decoder.inventory.state_scores(expanded), tokenizer
                decoding = decoder.decode(state_scores)
                if kind.startswith("constrained"):
                    free = best_free_score(state_scores, decoder.inventory.transitions, decoding.ends)
                    penalties = self.parts.settings.insertion_penalty * len(decoding.units)
                    decoding = Decoding(decoding.units, decoding.ends, decoding.score + penalties - free)
                found[tokenizer, kind].append(decoding)
        return {search: join(decodings) for search, decodings in found.items()}

    def score(self, score: Score, decodings: Mapping[Search, Decoding]) -> Floats:
        """A number for each language; for M channels, M times N of them, channel by channel."""
        kind = SEARCHES.get(score.method, FREE)
        return np.hstack([self._score(score.method, t, decodings[t, kind]) for t in score.tokenizers]).astype(
            np.float64
        )

    def _score(self, method: str, tokenizer: Tokenizer, decoding: Decoding) -> float | list[float]:
        parts, units, size = self.parts, decoding.units, self._size(tokenizer)
        match method:
            case "acoustic" | "joint":  # P_A and P_AL, per frame
                return decoding.score / int(decoding.ends[-1])
            case "decoupled-lm" | "joint-lm":  # P_LD and P_LJ
                kind = "decoded" if method == "decoupled-lm" else "reference"
                return lm_score(
                    parts.ngram(lm_file(tokenizer, kind, tokenizer.language), size), units, first=False
                )
            case "lm" | "parallel-lm":  # (4.3) and (5.2)
                return [
                    lm_score(ngram, units, method == "lm")
                    for ngram in self._ngrams(tokenizer, "decoded", size)
                ]
            case "phonotactic":  # the paper's (2)
                return lm_score(parts.ngram(phonotactic_file(tokenizer, False), size), units, first=True)
            case "constrained":  # the paper's (5)
                return decoding.score / len(units)
            case "constrained-segments":
                return decoding.score / self._string_length(tokenizer, units)
            case "selected":
                kept = np.isin(units, parts.json(f"lm/{tokenizer.name}/selected.json"))
                ngrams = self._ngrams(tokenizer, "decoded", size)
                return [ngram.log_probs(units)[kept].sum() / len(units) for ngram in ngrams]
        from sublid.lm.phrases import relabel

        lexicon = parts.segments(f"lm/{tokenizer.name}/lexicon.json", size)
        (words,) = relabel([units], lexicon, size)
        return [
            lm_score(ngram, words, first=True)
            for ngram in self._ngrams(tokenizer, "lexicon", size + len(lexicon))
        ]

    def _size(self, tokenizer: Tokenizer) -> int:
        return len(self._decoder(tokenizer, FREE).inventory.names)

    def _ngrams(self, tokenizer: Tokenizer, kind: str, size: int) -> list[NGram]:
        if (tokenizer, kind) not in self._back_ends:
            names = [lm_file(tokenizer, kind, language) for language in self.parts.languages]
            self._back_ends[tokenizer, kind] = [self.parts.ngram(name, size) for name in names]
        return self._back_ends[tokenizer, kind]

    def _segments(self, tokenizer: Tokenizer) -> list[tuple[int, ...]]:
        return self.parts.segments(f"phonotactics/{tokenizer.name}/segments.json", self._size(tokenizer))

    def _string_length(self, tokenizer: Tokenizer, units: Ints) -> int:
        segments, numbers = self._segments(tokenizer), units - self._size(tokenizer)
        self.segment_use.update((tokenizer.language, flag) for flag in (numbers >= 0).tolist())
        if self.parts.settings.string_length == "units":
            return len(units)
        return sum(len(segments[number]) if number >= 0 else 1 for number in numbers)

    def _decoder(self, tokenizer: Tokenizer, kind: str) -> Decoder:
        if (tokenizer, kind) not in self._decoders:
            grammar = None if kind == FREE else self._grammar(tokenizer, kind)
            self._decoders[tokenizer, kind] = Decoder(self.parts.inventory(tokenizer), grammar)
        return self._decoders[tokenizer, kind]

    def _grammar(self, tokenizer: Tokenizer, kind: str) -> Grammar:
        settings, joined = self.parts.settings, kind == "constrained-segments"
        name = (
            lm_file(tokenizer, "reference", tokenizer.language)
            if kind == "joint"
            else phonotactic_file(tokenizer, joined)
        )
        segments = self._segments(tokenizer) if joined else []
        weights = (settings.lm_weight, settings.insertion_penalty)
        return Grammar(
            self.parts.ngram(name, self._size(tokenizer) + len(segments)),
            segments,
            *weights,
            scores_first=kind != "joint",
            beam=settings.beam,
        )
