"""Phrases: frequent n-grams of units that become units themselves.

The paper (section 2) calls them phone segments.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sublid.arrays import Ints

Phrase = tuple[int, ...]
_BREAK = -1


@dataclass(frozen=True)
class Selection:
    """How many n-grams occurred `threshold` times, and those that still do after relabelling, in order."""

    num_candidates: int
    threshold: int
    phrases: list[Phrase]


def select_phrases(
    sequences: Sequence[Ints],
    names: Sequence[str],
    max_length: int = 5,
    num_candidates: int = 500,
    min_count: int = 5,
    threshold: int = 0,
    barrier: int = -1,
) -> Selection:
    """Selects phrases of 2 to `max_length` units from sequences of indices into `names`.

    A `threshold` of 0 stands for the count of the `num_candidates`-th most frequent n-gram, or `min_count`
    if that is larger. No phrase spans two sequences or holds the unit `barrier`.

    The paper relabels the corpus, removes the first candidate that falls below the threshold, and starts
    again. A candidate's count depends only on the candidates before it, so one pass gives the same result.
    """
    units = _join(sequences)
    units[units == barrier] = _BREAK
    counts, threshold = _count_candidates(
        units, len(names), max_length, threshold or max(min_count, 1), 0 if threshold else num_candidates
    )
    candidates = sorted(
        counts, key=lambda ngram: (len(ngram), counts[ngram], [names[unit] for unit in ngram]), reverse=True
    )
    corpus = _Corpus(units)
    phrases = []
    for candidate in candidates:
        starts = corpus.free_occurrences(candidate)
        if len(starts) >= threshold:
            corpus.take(starts, len(candidate))
            phrases.append(candidate)
    return Selection(len(candidates), threshold, phrases)


def relabel(sequences: Sequence[Ints], phrases: Sequence[Phrase], num_units: int) -> list[Ints]:
    """Replaces each phrase in turn, left to right, by one int32 unit: phrase i by `num_units + i`."""
    units = _join(sequences)
    corpus = _Corpus(units)
    labels = units.copy()
    kept = np.ones(len(units), bool)
    for label, phrase in enumerate(phrases, num_units):
        starts = corpus.free_occurrences(phrase)
        corpus.take(starts, len(phrase))
        labels[starts] = label
        kept[starts[:, None] + np.arange(1, len(phrase))] = False
    labels = labels[kept]
    breaks = np.flatnonzero(labels == _BREAK)
    return [labels[start + 1 : end] for start, end in zip(breaks, breaks[1:])]


def _join(sequences: Sequence[Ints]) -> Ints:
    """All sequences in one array, with a break before and after each."""
    separator = np.array([_BREAK])
    parts = [separator, *(part for sequence in sequences for part in (sequence, separator))]
    return np.concatenate(parts, dtype=np.int32, casting="unsafe")


def _count_candidates(
    units: Ints, num_units: int, max_length: int, threshold: int, num_wanted: int
) -> tuple[dict[Phrase, int], int]:
    """The n-grams that reach the threshold, with their counts, and the threshold.

    If `num_wanted` is not 0, the threshold rises as far as leaves that many. Only frequent n-grams are
    extended, since no n-gram is more frequent than its prefix.
    """
    counts: dict[Phrase, int] = {}
    prefixes: list[Phrase] = [(unit,) for unit in range(num_units)]
    starts = np.flatnonzero(units != _BREAK)
    prefix_at = units[starts].astype(np.int64)
    for offset in range(1, max_length):
        following = units[starts + offset]
        goes_on = following != _BREAK
        starts, code_at = starts[goes_on], (prefix_at * num_units + following)[goes_on]
        codes, code_counts = np.unique(code_at, return_counts=True)
        all_counts = np.concatenate([code_counts, list(counts.values())])
        if 0 < num_wanted <= len(all_counts):
            threshold = max(threshold, int(np.partition(all_counts, -num_wanted)[-num_wanted]))
        codes, code_counts = codes[code_counts >= threshold], code_counts[code_counts >= threshold]
        if not len(codes):
            break
        prefixes = [(*prefixes[code // num_units], code % num_units) for code in codes.tolist()]
        counts.update(zip(prefixes, code_counts.tolist()))
        frequent = np.isin(code_at, codes)
        starts, prefix_at = starts[frequent], np.searchsorted(codes, code_at[frequent])
    return {ngram: count for ngram, count in counts.items() if count >= threshold}, threshold


class _Corpus:
    """Joined sequences, and which of their units already belong to a phrase."""

    def __init__(self, units: Ints) -> None:
        self._units = units
        self._taken = np.zeros(len(units), bool)
        self._starts: dict[Phrase, Ints] = {}

    def free_occurrences(self, phrase: Phrase) -> Ints:
        """Where a left-to-right replacement would find the phrase among the units not yet taken."""
        starts = self._occurrences(phrase)
        for offset in range(len(phrase)):
            starts = starts[~self._taken[starts + offset]]
        if not (np.diff(starts) < len(phrase)).any():
            return starts
        apart = [int(starts[0])]
        for start in starts.tolist():
            if start >= apart[-1] + len(phrase):
                apart.append(start)
        return np.array(apart)

    def take(self, starts: Ints, length: int) -> None:
        self._taken[starts[:, None] + np.arange(length)] = True

    def _occurrences(self, ngram: Phrase) -> Ints:
        if ngram not in self._starts:
            if len(ngram) == 1:
                self._starts[ngram] = np.flatnonzero(self._units == ngram[0])
            else:
                starts = self._occurrences(ngram[:-1])
                self._starts[ngram] = starts[self._units[starts + len(ngram) - 1] == ngram[-1]]
        return self._starts[ngram]
