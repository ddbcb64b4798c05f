"""The scores of the thesis's chapters 3 to 5: acoustic ones per frame, and language-model ones per unit."""

from functools import partial
from typing import ClassVar

from sublid.arrays import Ints
from sublid.decoding.paths import Decoding
from sublid.systems.parts import Parts
from sublid.systems.scorers.base import Measure, Training, UnitScorer
from sublid.systems.scorers.ngrams import (
    SEARCH_KEYS,
    back_ends,
    log_likelihood,
    write_decoded_ngram,
    write_ngram,
)
from sublid.systems.searches import Search
from sublid.systems.tokenizers import Tokenizer


def _own_ngram_score(parts: Parts, tokenizer: Tokenizer, kind: str, units: Ints, before: Ints) -> Measure:
    """(3.9), under an n-gram of the tokenizer's own language."""
    ngram = parts.ngram(tokenizer.lm_file(kind, tokenizer.language), len(parts.unit_names(tokenizer)))
    return [log_likelihood(ngram, units, before, first=False)], len(units)


class Acoustic(UnitScorer):
    """P_A (3.8): the score of the best free path."""

    def measure(self, parts: Parts, tokenizer: Tokenizer, decoding: Decoding, before: Ints) -> Measure:
        return [decoding.score], int(decoding.ends[-1])


class Joint(Acoustic):
    """P_AL (3.10): the score of the best path under the n-gram of the reference labels (3.7)."""

    option_keys = SEARCH_KEYS
    decodes_freely = False

    def search(self, tokenizer: Tokenizer) -> Search:
        weights = {key: self.options[key] for key in SEARCH_KEYS}
        return Search(tokenizer, tokenizer.lm_file("reference", tokenizer.language), **weights)

    def fit(self, training: Training) -> None:
        for tokenizer in self.tokenizers:
            name, names = (
                tokenizer.lm_file("reference", tokenizer.language),
                training.parts.unit_names(tokenizer),
            )
            write_ngram(training, name, partial(training.reference, tokenizer), names)


class DecoupledLm(UnitScorer):
    """P_LD (3.9): the free path's units under the n-gram of the decoded training speech (3.7)."""

    def fit(self, training: Training) -> None:
        for tokenizer in self.tokenizers:
            write_decoded_ngram(training, tokenizer, tokenizer.language)

    def measure(self, parts: Parts, tokenizer: Tokenizer, decoding: Decoding, before: Ints) -> Measure:
        return _own_ngram_score(parts, tokenizer, "decoded", decoding.units, before)


class JointLm(Joint):
    """P_LJ: (3.9) on the units of P_AL's path, under P_LD's n-gram."""

    option_keys = (*SEARCH_KEYS, "joint_bigram")
    decodes_freely = True

    def fit(self, training: Training) -> None:
        super().fit(training)
        for tokenizer in self.tokenizers:
            write_decoded_ngram(training, tokenizer, tokenizer.language)

    def measure(self, parts: Parts, tokenizer: Tokenizer, decoding: Decoding, before: Ints) -> Measure:
        return _own_ngram_score(parts, tokenizer, self.options["joint_bigram"], decoding.units, before)


class BackEndLm(UnitScorer):
    """SWRLM and PRLM (4.3): one tokenizer's free path under each language's n-gram."""

    scores_first: ClassVar[bool] = True

    def fit(self, training: Training) -> None:
        for tokenizer in self.tokenizers:
            for language in training.parts.languages:
                write_decoded_ngram(training, tokenizer, language)

    def measure(self, parts: Parts, tokenizer: Tokenizer, decoding: Decoding, before: Ints) -> Measure:
        ngrams, units = back_ends(parts, tokenizer, "decoded"), decoding.units
        return [log_likelihood(ngram, units, before, self.scores_first) for ngram in ngrams], len(units)


class ParallelLm(BackEndLm):
    """P-SWRLM and P-PRLM (5.2): the same for each of M tokenizers, without a term for the first unit."""

    scores_first = False
    is_parallel = True
