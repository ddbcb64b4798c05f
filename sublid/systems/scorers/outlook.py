"""Two variants of SWRLM that the thesis's chapter 6 proposes."""

from functools import partial

import numpy as np

from sublid.arrays import Ints
from sublid.decoding.paths import Decoding
from sublid.io.store import load_arrays, save_json
from sublid.lm.selection import telling_units
from sublid.systems.parts import Parts
from sublid.systems.scorers.base import Measure, Training, UnitScorer
from sublid.systems.scorers.ngrams import back_ends, log_likelihood, log_probs, spelt_out, write_ngram
from sublid.systems.scorers.thesis import BackEndLm
from sublid.systems.tokenizers import Tokenizer


class SelectedLm(BackEndLm):
    """Only the terms of the units whose frequencies tell the languages apart."""

    def fit(self, training: Training) -> None:
        from sublid.lm.ngram import NGram

        super().fit(training)
        for tokenizer in self.tokenizers:
            paths = (training.path(tokenizer.lm_file("decoded", name)) for name in training.parts.languages)
            ngrams = [load_arrays(path, NGram) for path in paths]
            frequencies = np.exp([ngram.log_prob[1 : ngram.num_units + 1] for ngram in ngrams])
            selected = telling_units(frequencies, training.settings.selected_share)
            save_json(training.path(f"lm/{tokenizer.name}/selected.json"), selected.tolist())

    def measure(self, parts: Parts, tokenizer: Tokenizer, decoding: Decoding, before: Ints) -> Measure:
        ngrams, units = back_ends(parts, tokenizer, "decoded"), decoding.units
        kept = np.isin(units, parts.json(f"lm/{tokenizer.name}/selected.json"))
        return [log_probs(ngram, units, before)[kept].sum() for ngram in ngrams], len(units)


class LexiconLm(UnitScorer):
    """The units are first joined into the phrases of a lexicon that all languages share."""

    def fit(self, training: Training) -> None:
        from sublid.lm.phrases import relabel, select_phrases

        settings = training.settings
        limits = (settings.segment_length, settings.segment_candidates, settings.segment_min_count)
        for tokenizer in self.tokenizers:
            names = training.parts.unit_names(tokenizer)
            decoded = {
                language: training.decoded(tokenizer, language) for language in training.parts.languages
            }
            phrases = select_phrases(
                [units for own in decoded.values() for units in own], names, *limits
            ).phrases
            save_json(training.path(f"lm/{tokenizer.name}/lexicon.json"), phrases)
            for language, own in decoded.items():
                joined = partial(relabel, own, phrases, len(names))
                write_ngram(
                    training, tokenizer.lm_file("lexicon", language), joined, spelt_out(names, phrases)
                )

    def measure(self, parts: Parts, tokenizer: Tokenizer, decoding: Decoding, before: Ints) -> Measure:
        from sublid.lm.phrases import relabel

        size = len(parts.unit_names(tokenizer))
        phrases = parts.phrases(f"lm/{tokenizer.name}/lexicon.json", size)
        earlier, words = relabel([before, decoding.units], phrases, size)
        ngrams = back_ends(parts, tokenizer, "lexicon", len(phrases))
        return [log_likelihood(ngram, words, earlier, first=True) for ngram in ngrams], len(words)
