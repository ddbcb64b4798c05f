"""The paper's three scores. Its phone segments are called phrases here."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.decoding.paths import Decoding
from sublid.errors import SublidError
from sublid.io.store import save_json
from sublid.systems.parts import Parts
from sublid.systems.scorers.base import Heard, Measure, Training, UnitScorer
from sublid.systems.scorers.ngrams import SEARCH_KEYS, log_likelihood, spelt_out, write_ngram
from sublid.systems.searches import Search
from sublid.systems.tokenizers import Tokenizer


def _file(tokenizer: Tokenizer, name: str) -> str:
    return f"phonotactics/{tokenizer.name}/{name}"


class Phonotactic(UnitScorer):
    """PD+PhM, the paper's (2) and (3): the free path's phones under the text's k-TSS model, per phone."""

    folder = "phonotactics"

    def fit(self, training: Training) -> None:
        for tokenizer in self.tokenizers:
            text, names = training.text(tokenizer)
            write_ngram(training, _file(tokenizer, "phones.npz"), text.copy, names, "phonotactic")

    def measure(self, parts: Parts, tokenizer: Tokenizer, decoding: Decoding, before: Ints) -> Measure:
        ngram = parts.ngram(_file(tokenizer, "phones.npz"), len(parts.unit_names(tokenizer)))
        return [log_likelihood(ngram, decoding.units, before, first=True)], len(decoding.units)


class Constrained(Phonotactic):
    """PDPhM, the paper's (4) and (5): the normalised score of the best path under that model, per phone.

    The normaliser stands for P(O), so all the languages share it.
    """

    option_keys = (*SEARCH_KEYS, "normaliser")
    decodes_freely = False

    def search(self, tokenizer: Tokenizer) -> Search:
        return self._search(tokenizer, _file(tokenizer, "phones.npz"), "")

    def _search(self, tokenizer: Tokenizer, ngram: str, phrases: str) -> Search:
        weights = {key: self.options[key] for key in SEARCH_KEYS}
        loops = self.tokenizers if self.options["normaliser"] == "shared" else (tokenizer,)
        return Search(tokenizer, ngram, phrases, **weights, scores_first=True, normalisers=loops)

    def phones(self, parts: Parts, decodings: Mapping[Search, Decoding]) -> dict[Tokenizer, Ints]:
        found: dict[Tokenizer, Ints] = {}
        for search in self.searches():
            size = len(parts.unit_names(search.tokenizer))
            spellings = [
                *((unit,) for unit in range(size)),
                *(parts.phrases(search.phrases, size) if search.phrases else ()),
            ]
            found[search.tokenizer] = np.concatenate(
                [spellings[unit] for unit in decodings[search].units], dtype=np.int32
            )
        return found

    def measure(self, parts: Parts, tokenizer: Tokenizer, decoding: Decoding, before: Ints) -> Measure:
        return [decoding.score], len(decoding.units)


class ConstrainedPhrases(Constrained):
    """PDPhM over phones and phrases (the paper's section 2). `string_length` says what a string's length counts."""

    option_keys = (*Constrained.option_keys, "string_length")

    def search(self, tokenizer: Tokenizer) -> Search:
        return self._search(tokenizer, _file(tokenizer, "segments.npz"), _file(tokenizer, "segments.json"))

    def fit(self, training: Training) -> None:
        from sublid.lm.phrases import relabel, select_phrases

        settings = training.settings
        limits = (settings.segment_length, settings.segment_candidates, settings.segment_min_count)
        for tokenizer in self.tokenizers:
            language, (text, names) = tokenizer.language, training.text(tokenizer)
            threshold = settings.segment_thresholds.get(language, "0")
            if not threshold.isdecimal():
                raise SublidError(f"segment_thresholds.{language} = {threshold}: expected a whole number")
            found = select_phrases(text, names, *limits, int(threshold), barrier=0)
            if not (phrases := found.phrases):
                raise SublidError(
                    f"no phone sequence of '{language}' occurs {found.threshold} times, so there are no "
                    f"segments; add text with texts.{language}, or lower segment_min_count or segment_thresholds"
                )
            counts = {
                "threshold": found.threshold,
                "candidates": found.num_candidates,
                "segments": len(phrases),
            }
            save_json(training.path(_file(tokenizer, "segments.json")), phrases)
            save_json(training.path(_file(tokenizer, "summary.json")), counts)
            joined = partial(relabel, text, phrases, len(names))
            write_ngram(
                training, _file(tokenizer, "segments.npz"), joined, spelt_out(names, phrases), "phonotactic"
            )

    def measure(self, parts: Parts, tokenizer: Tokenizer, decoding: Decoding, before: Ints) -> Measure:
        if self.options["string_length"] == "units":
            return [decoding.score], len(decoding.units)
        size = len(parts.unit_names(tokenizer))
        phrases = parts.phrases(_file(tokenizer, "segments.json"), size)
        return [decoding.score], sum(
            len(phrases[unit - size]) if unit >= size else 1 for unit in decoding.units.tolist()
        )

    def tallies(self, heard: Heard) -> Floats:
        """For each tokenizer, how many of the decoded units are phrases, and how many there are."""
        decoded = (
            (heard.decodings[s].units, len(heard.parts.unit_names(s.tokenizer))) for s in self.searches()
        )
        return np.array([[(units >= size).sum(), len(units)] for units, size in decoded], np.float64)

    def facts(self, parts: Parts, tallies: Floats) -> dict[str, dict[str, Any]]:
        facts = {}
        for tokenizer, (phrases, units) in zip(self.tokenizers, tallies.round().tolist()):
            if not phrases:
                raise SublidError(
                    f"the decoder of '{tokenizer.language}' never chose a phone segment; raise beam or add text"
                )
            counts = parts.json(_file(tokenizer, "summary.json"))
            facts[tokenizer.language] = counts | {"decoded_segment_share": phrases / units}
        return facts
