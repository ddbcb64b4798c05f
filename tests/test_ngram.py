"""N-gram estimation and ARPA text."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sublid.lm.arpa import format_arpa
from sublid.lm.ngram import estimate

smoothings = st.sampled_from(["witten-bell", "kneser-ney", "k-tss"])
texts = st.lists(st.lists(st.integers(0, 2), max_size=25), max_size=4)


def make(text, order, smoothing):
    return estimate([np.array(line, np.int32) for line in text], 3, order, smoothing)


def probability(ngram, *units):
    return np.exp(ngram.log_probs(np.array(units))[-1])


def strings(longest):
    return (string for length in range(longest + 1) for string in product(range(3), repeat=length))


@given(texts, st.integers(1, 5), smoothings)
def test_every_history_sums_to_one_and_forbids_nothing(text, order, smoothing):
    ngram = make(text, order, smoothing)
    for history in strings(order - 1):
        probabilities = [probability(ngram, *history, unit) for unit in range(3)]
        assert sum(probabilities) == pytest.approx(1, abs=1e-9) and min(probabilities) > 0


@pytest.mark.parametrize(
    ("smoothing", "unigrams", "after_a"),
    [
        # In "a b a b a a", a is followed 3 times, by 2 kinds of unit: 2/5 is left for the unigram.
        ("witten-bell", [5 / 9, 3 / 9, 1 / 9], [1 / 5 + 2 / 9, 2 / 5 + 2 / 15, 2 / 45]),
        ("k-tss", [5 / 9, 3 / 9, 1 / 9], [1 / 5, 2 / 5, 2 / 5]),
        # a follows 2 kinds of unit and b 1. One bigram occurs once and two twice: the discount is 2/8.
        ("kneser-ney", [3 / 6, 2 / 6, 1 / 6], [1 / 4 + 1 / 12, 7 / 12 + 1 / 18, 1 / 36]),
    ],
)
def test_hand_worked_bigrams(smoothing, unigrams, after_a):
    ngram = make([[0, 1, 0, 1, 0, 0]], 2, smoothing)
    assert [probability(ngram, unit) for unit in range(3)] == pytest.approx(unigrams)
    assert [probability(ngram, 0, unit) for unit in range(3)] == pytest.approx(after_a)
    assert np.exp(ngram.bigrams[[0, 2]]) == pytest.approx(np.array([after_a, unigrams]))


def test_a_hand_worked_trigram():
    # "a b" is followed twice, always by a; so is b, which gives p(a | b) = 2/3 + 1/3 x 5/9 = 23/27.
    assert probability(make([[0, 1, 0, 1, 0, 0]], 3, "witten-bell"), 0, 1, 0) == pytest.approx(
        2 / 3 + 23 / 81
    )


def test_no_n_gram_spans_two_sequences():
    assert np.exp(make([[0], [1], [0], [1]], 2, "k-tss").bigrams[0]) == pytest.approx([3 / 7, 3 / 7, 1 / 7])


def test_a_unit_outside_the_model_is_an_error():
    with pytest.raises(ValueError, match="not in the n-gram"):
        probability(make([[0, 1]], 2, "k-tss"), 0, 3)


def arpa_log_probability(entries, words):
    if words in entries:
        return entries[words][0]
    return entries.get(words[:-1], (0, 0))[1] + arpa_log_probability(entries, words[1:])


@given(texts, st.integers(1, 4), smoothings)
def test_the_arpa_text_gives_the_same_probabilities(text, order, smoothing):
    ngram, names = make(text, order, smoothing), ["a", "tʃ", "a+b"]
    lines = format_arpa(ngram, names).splitlines()
    rows = [line.split("\t") + ["0"] for line in lines if "\t" in line]
    entries = {tuple(row[1].split()): (float(row[0]), float(row[2])) for row in rows}
    sizes = np.bincount([len(words) for words in entries])
    assert [line for line in lines if "=" in line] == [f"ngram {n}={sizes[n]}" for n in range(1, len(sizes))]
    for string in filter(None, strings(order)):
        written = arpa_log_probability(entries, tuple(names[unit] for unit in string))
        assert 10**written == pytest.approx(probability(ngram, *string), rel=1e-5)
