"""Splits and folds keep speakers apart and languages balanced."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sublid.corpus.folds import speaker_folds
from sublid.corpus.splits import split_by_speaker
from sublid.corpus.utterance import SPLITS, Utterance
from sublid.errors import SublidError
from sublid.io.source import Source


def clips(language, sizes, split="", prefix=None):
    """`sizes[n]` clips from speaker n."""
    speakers = [f"{prefix or language + split}{n}" for n, size in enumerate(sizes) for _ in range(size)]
    keys = [f"{language}-{split}-{speaker}-{at}" for at, speaker in enumerate(speakers)]
    return [Utterance(key, Source(key), language, speaker, split) for key, speaker in zip(keys, speakers)]


def sizes_of(utterances):
    return Counter((u.language, u.split) for u in utterances)


def shared_speakers(utterances):
    splits = defaultdict(set)
    for utterance in utterances:
        splits[utterance.speaker].add(utterance.split)
    return {speaker for speaker, own in splits.items() if len(own) > 1}


def test_shares_hold_though_a_few_speakers_have_most_clips():
    corpus = clips("en", [300, 200, 100] + [4] * 100) + clips("es", [2] * 50)
    result, warnings = split_by_speaker(corpus, 0.125, 0.2, seed=0)
    assert [sizes_of(result)[language, split] for language in ("en", "es") for split in SPLITS] == [
        *(700, 100, 200),
        *(70, 10, 20),
    ]
    assert not warnings and not shared_speakers(result)
    assert split_by_speaker(corpus[::-1], 0.125, 0.2, seed=0)[0][::-1] == result
    assert split_by_speaker(corpus, 0.125, 0.2, seed=1)[0] != result


@given(
    st.lists(st.lists(st.integers(0, 30), min_size=1, max_size=8), min_size=2, max_size=4), st.integers(0, 9)
)
def test_every_language_is_in_every_split_and_a_shared_voice_is_reported(languages, seed):
    corpus = [u for n, sizes in enumerate(languages) for u in clips(f"l{n}", [*sizes, 3], prefix="s")]
    result, warnings = split_by_speaker(corpus, 0.15, 0.2, seed)
    assert len(sizes_of(result)) == 3 * len(languages)
    assert [replace(u, split="") for u in result] == corpus
    assert not shared_speakers(result) or any("shares voices" in warning for warning in warnings)


@given(st.lists(st.integers(1, 99), min_size=3, max_size=9), st.booleans())
def test_three_speakers_are_enough_to_keep_voices_apart(sizes, bilingual):
    corpus = clips("en", sizes) + clips("es", sizes[::-1], prefix="en" if bilingual else None)
    result, _ = split_by_speaker(corpus, 0.15, 0.2, seed=0)
    assert len(sizes_of(result)) == 6 and not shared_speakers(result)


def test_one_speaker_is_split_by_recording_and_two_keep_the_test_voice_apart():
    result, warnings = split_by_speaker(clips("en", [10]) + clips("es", [10, 10]), 0.1, 0.2, seed=0)
    assert [sizes_of(result)["en", split] for split in SPLITS] == [7, 1, 2]
    assert "too few speakers in en: test" in warnings[0] and "overstate" in warnings[0]
    assert [sizes_of(result)["es", split] for split in SPLITS] == [8, 2, 10]
    assert len({u.speaker for u in result if (u.language, u.split) == ("es", "test")}) == 1


def test_unknown_speakers_are_split_by_recording_not_by_segment():
    def corpus(folder):
        keys = [(language, n) for language in ("en", "es") for n in range(30)]
        return [Utterance(f"{name}{n}", Source(f"{folder}/{name}{n // 3}", n), name) for name, n in keys]

    result, (warning,) = split_by_speaker(corpus("a"), 0.1, 0.2, seed=0)
    assert len({(u.audio.path, u.split) for u in result}) == 20 and sizes_of(result)["en", "test"] == 6
    assert "unknown in en, es" in warning and "overstate" in warning
    assert [u.split for u in split_by_speaker(corpus("moved"), 0.1, 0.2, seed=0)[0]] == [
        u.split for u in result
    ]


@pytest.mark.parametrize("rest", ["train", ""])
@pytest.mark.parametrize("dev_share, num_dev", [(0.2, 2), (0.0, 0)])
def test_a_given_test_set_is_kept_and_dev_comes_from_the_rest(rest, dev_share, num_dev):
    test = clips("en", [5], "test") + clips("es", [1], "test")
    result, warnings = split_by_speaker(
        test + clips("en", [1] * 10, rest) + clips("es", [1] * 10, rest), dev_share, 0.2, 0
    )
    assert [u for u in result if u.split == "test"] == test
    assert sizes_of(result)["en", "dev"] == sizes_of(result)["es", "dev"] == num_dev and not warnings


def test_given_splits_are_untouched_and_a_missing_test_set_is_carved():
    whole = [u for split in SPLITS for u in clips("en", [1] * 3, split)]
    result, (warning,) = split_by_speaker(whole + clips("es", [1] * 10, "train"), 0.1, 0.2, seed=0)
    assert result[:9] == whole and sizes_of(result)["es", "test"] == 2
    assert "no test set for es" in warning


def test_unsplit_rows_follow_a_speaker_who_is_placed_in_another_language():
    placed = clips("en", [1] * 5, "train") + clips("en", [1], "test", "bob")
    result, _ = split_by_speaker(
        placed + clips("es", [2], prefix="bob") + clips("es", [1] * 8, prefix="entrain"), 0.1, 0.2, 0
    )
    assert not shared_speakers(result) and sizes_of(result)["es", "test"] == 2


@pytest.mark.parametrize(
    "corpus, message",
    [
        (clips("en", [5, 5, 5]), "only one language"),
        (clips("en", [5, 5, 5]) + clips("es", [2]), "es has too few recordings"),
        (clips("en", [5, 5, 5]) + clips("es", [2], "test"), "no training speech for es"),
        (
            clips("en", [2], "train", "ann") + clips("es", [2], "test", "ann") + clips("es", [2], "train"),
            "'ann0' is in both train .* and test",
        ),
    ],
)
def test_refusals(corpus, message):
    with pytest.raises(SublidError, match=message):
        split_by_speaker(corpus, 0.1, 0.2, seed=0)


def test_folds_are_balanced_by_language_and_disjoint_by_speaker():
    corpus = clips("en", [10] * 2 + [1] * 30) + clips("es", [2] * 10)
    speakers, labels = [u.speaker for u in corpus], [u.language for u in corpus]
    folds = speaker_folds(speakers, labels, 5, seed=0)
    assert Counter(zip(labels, folds.tolist())) == {
        (language, fold): size for language, size in (("en", 10), ("es", 4)) for fold in range(5)
    }
    assert len(set(zip(speakers, folds))) == len(set(speakers))
    assert not np.array_equal(folds, speaker_folds(speakers, labels, 5, seed=1))


@given(st.lists(st.tuples(st.sampled_from(["", *"abcdefg"]), st.integers(0, 2)), min_size=3, max_size=30))
def test_no_fold_is_empty_and_no_fold_takes_a_whole_language(items):
    speakers, labels = zip(*(items * 2))
    folds = speaker_folds(speakers, np.array(labels), 5, seed=0)
    assert set(folds) == set(range(5))
    assert all(len(set(folds[np.array(labels) == label])) > 1 for label in labels)


def test_one_language_is_split_only_where_it_may_be_alone():
    corpus = clips("hsb", [2] * 10)
    with pytest.raises(SublidError, match="--recipe extend"):
        split_by_speaker(corpus, 0.25, 0.2, seed=0)
    result, _ = split_by_speaker(corpus, 0.25, 0.2, seed=0, may_be_alone=True)
    assert [sum(u.split == split for u in result) for split in ("train", "dev", "test")] == [12, 4, 4]
