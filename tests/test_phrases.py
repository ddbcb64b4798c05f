"""Phrase selection against hand-worked cases and the paper's procedure taken literally."""

from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sublid.lm.phrases import Selection, relabel, select_phrases

NAMES = "cadb_"  # not in alphabetical order, so that ties by index and by name differ


def encode(text):
    return [np.array([NAMES.index(letter) for letter in word]) for word in text.split()]


def spell(selection):
    return ["".join(NAMES[unit] for unit in phrase) for phrase in selection.phrases]


def test_hand_worked_ties_and_removals():
    # Counts: abc 2, bcd 2; bc 4, ab 3, cd 3, da 2. In order: bcd abc (a tie) bc cd ab (a tie) da.
    # bcd takes "abcd" and "bcd", which leaves abc once: removed. That frees "abc" for bc, which
    # with "bc" occurs twice and stays. cd and ab are left once each: removed. da stays.
    sequences = encode("abcd bcd abc bc ab cd dada")
    selection = select_phrases(sequences, NAMES, max_length=3, threshold=2)
    assert (selection.num_candidates, selection.threshold) == (6, 2)
    assert spell(selection) == ["bcd", "bc", "da"]
    relabelled = relabel(sequences, selection.phrases, 5)
    assert [units.tolist() for units in relabelled] == [[1, 5], [5], [1, 6], [6], [1, 3], [0, 2], [7, 7]]


def test_only_the_first_failure_is_removed_at_a_time():
    # In order: dbc (3), bcd (2), abc (2). The last two are both left once, but removing bcd alone
    # gives abc its second occurrence back.
    sequences = encode("dbcd dbc dbc abcd abc")
    assert spell(select_phrases(sequences, NAMES, max_length=3, threshold=2)) == ["dbc", "abc"]


def test_a_run_counts_overlaps_as_a_candidate_but_not_as_a_phrase():
    assert select_phrases(encode("aaaa"), NAMES, max_length=2, threshold=3) == Selection(1, 3, [])
    assert relabel(encode("aaaaa"), [(1, 1)], 5)[0].tolist() == [5, 5, 1]


def test_derived_threshold_and_barrier():
    sequences = encode("ab_ab_ab_ab cd_cd_cd da_da")
    selection = select_phrases(sequences, NAMES, num_candidates=2, min_count=1, barrier=4)
    assert (selection.threshold, spell(selection)) == (3, ["ab", "cd"])
    assert spell(select_phrases(sequences, NAMES, num_candidates=2, min_count=4, barrier=4)) == ["ab"]


def test_no_text_gives_no_phrases():
    assert select_phrases([], NAMES) == Selection(0, 5, [])
    assert relabel([], [(0, 1)], 5) == []


def slow_relabel(sequences, phrases):
    texts = ["".join(map(chr, sequence)) for sequence in sequences]
    for label, phrase in enumerate(phrases, len(NAMES)):
        texts = [text.replace("".join(map(chr, phrase)), chr(label)) for text in texts]
    return [list(map(ord, text)) for text in texts]


def slow_select(sequences, max_length, num_candidates, min_count, threshold, barrier):
    counts = Counter(
        tuple(sequence[start : start + length])
        for sequence in sequences
        for length in range(2, max_length + 1)
        for start in range(len(sequence) - length + 1)
        if barrier not in sequence[start : start + length]
    )
    ranked = sorted(counts.values(), reverse=True)
    threshold = threshold or max([min_count, *ranked[num_candidates - 1 : num_candidates]])
    phrases = [ngram for ngram in counts if counts[ngram] >= threshold]
    phrases.sort(key=lambda ngram: " ".join(NAMES[unit] for unit in ngram), reverse=True)
    phrases.sort(key=lambda ngram: (-len(ngram), -counts[ngram]))
    num_candidates = len(phrases)
    while True:
        used = Counter(unit for sequence in slow_relabel(sequences, phrases) for unit in sequence)
        failing = [index for index in range(len(phrases)) if used[len(NAMES) + index] < threshold]
        if not failing:
            return Selection(num_candidates, threshold, phrases)
        del phrases[failing[0]]


@settings(max_examples=200)
@given(
    st.lists(st.lists(st.sampled_from([0, 0, 1, 1, 2, 3, 4]), max_size=30), min_size=1, max_size=8),
    st.tuples(
        st.integers(1, 5), st.integers(1, 20), st.integers(1, 3), st.integers(0, 3), st.sampled_from([-1, 4])
    ),
)
def test_equals_the_papers_loop(sequences, options):
    arrays = [np.array(sequence, int) for sequence in sequences]
    selection = select_phrases(arrays, NAMES, *options)
    assert selection == slow_select(sequences, *options)
    relabelled = relabel(arrays, selection.phrases, len(NAMES))
    assert [units.tolist() for units in relabelled] == slow_relabel(sequences, selection.phrases)
