"""No speaker and no sound is on two sides of a split, however it is named."""

import os
import shutil
from dataclasses import replace
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_splits import clips

from sublid.corpus.caps import in_turns
from sublid.corpus.folds import speaker_folds
from sublid.corpus.leaks import check_apart, number_voices, shared_speakers
from sublid.corpus.overlaps import number_stretches
from sublid.corpus.splits import split_by_speaker
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.io.source import Source

SPELLINGS = [
    ("Ann", "ann"),
    ("José", "JOSE\u0301"),
    (" a\u00a0b", "a b\u200b "),
    ("Straße", "STRASSE"),
    ("Ａ", "a"),
]
REST = clips("en", [1] * 4) + clips("es", [1] * 4)


def part(path, start=0, end=None, split="", speaker="", channel=None, language="en"):
    return Utterance(
        f"{path} {start} {end}", Source(str(path), start, end, channel), language, speaker, split
    )


def overlap(one, other):
    channels = {one.channel, other.channel}
    together = max(one.start, other.start) < min(one.end or 99, other.end or 99)
    return one.path == other.path and together and (None in channels or len(channels) == 1)


@pytest.mark.parametrize("first, second", SPELLINGS)
def test_spellings_of_a_name_are_one_speaker(first, second):
    speakers = [
        name.replace(name.strip(), f"{n}{name.strip()}") for n in range(8) for name in (first, second)
    ]
    corpus = [part(at, speaker=speaker) for at, speaker in enumerate(speakers)]
    splits = [u.split for u in split_by_speaker(corpus + REST, 0.2, 0.3, 0)[0][:16]]
    folds = speaker_folds(speakers, [0] * 16, 5, 0).tolist()
    assert splits[::2] == splits[1::2] and folds[::2] == folds[1::2]
    turns = list(in_turns(range(16), lambda at: (speakers[at], str(at)), 0, 0))
    assert len({at // 2 for at in turns[:8]}) == 8
    with pytest.raises(SublidError, match="speaker .* is in both train .* and test"):
        split_by_speaker(
            [part("a", 0, 1, "train", first), part("b", 0, 1, "test", second), *REST], 0.2, 0.3, 0
        )


@pytest.mark.parametrize("another_path", [os.link, os.symlink, shutil.copy])
def test_one_file_under_two_paths(tmp_path, another_path):
    (tmp_path / "a").write_bytes(b"sound")
    (tmp_path / "c").write_bytes(b"Sound")
    another_path(tmp_path / "a", tmp_path / "b")
    whole = part(tmp_path / "a", split="train")
    with pytest.raises(SublidError, match="same audio .* from 0 s to its end.* from 1 s to 2 s"):
        split_by_speaker([whole, part(tmp_path / "b", 1, 2, "test"), *REST], 0.2, 0.2, 0)
    check_apart([whole, part(tmp_path / "c", 1, 2, "test")])


def test_neighbours_and_channels_may_be_in_two_splits():
    check_apart([part("a", 0, 1.01, "train"), part("a", 1, 2, "test")])
    check_apart([part("a", split="train", channel=0), part("a", split="test", channel=1)])


ROWS = st.tuples(
    st.sampled_from("ab"),
    st.integers(0, 20),
    st.sampled_from([1, 2, 5, None]),
    st.sampled_from(["", "", "", "", "train", "dev", "test"]),
    st.sampled_from(["", *"pqrstuPQ"]),
    st.sampled_from([None, 0, 1]),
    st.sampled_from(["en", "es"]),
)


@settings(max_examples=200, derandomize=True)
@given(st.lists(ROWS, min_size=1, max_size=9), st.integers(0, 9))
def test_overlapping_audio_is_kept_together_or_refused(rows, seed):
    corpus = [part(path, start, size and start + size, *rest) for path, start, size, *rest in rows]
    pairs = [
        (i, j) for i, j in combinations(range(len(rows)), 2) if overlap(corpus[i].audio, corpus[j].audio)
    ]
    speakers = [u.speaker for u in corpus]
    folds = speaker_folds(
        speakers, [u.language for u in corpus], 5, seed, number_stretches([u.audio for u in corpus])
    )
    assert all(folds[i] == folds[j] for i, j in pairs)
    try:
        result, warnings = split_by_speaker(corpus + REST, 0.2, 0.3, seed)
    except SublidError as error:
        assert "in both" in str(error) and any(u.split for u in corpus)
        return
    assert all(result[i].split == result[j].split for i, j in pairs)
    assert not shared_speakers(result) or any("shares voices" in warning for warning in warnings)


def test_the_fallback_for_one_speaker_parts_no_overlap_and_can_be_excused():
    corpus = [
        part("a", 10 * (n // 2) + n % 2, 10 * (n // 2) + 5, speaker="Ann", language="eu") for n in range(20)
    ]
    result, _ = split_by_speaker(corpus + REST, 0.2, 0.3, 0)
    assert [u.split for u in result[:20:2]] == [u.split for u in result[1:20:2]]
    assert shared_speakers(result) == ["ann"]
    check_apart(result, excused=["ann"])
    with pytest.raises(SublidError, match="speaker 'Ann'"):
        check_apart(result)
    with pytest.raises(SublidError, match="same audio"):
        check_apart(
            [*result, replace(corpus[0], split="dev" if result[0].split != "dev" else "test")], ["ann"]
        )
    with pytest.raises(SublidError, match="overlap count as one"):
        split_by_speaker([part("a", n, n + 2, language="eu") for n in range(9)] + REST, 0.2, 0.3, 0)


def test_voices_join_names_overlaps_and_unknown_speakers_of_a_recording():
    named = [part("a", 0, 2, speaker="p"), part("a", 1, 3, speaker="q"), part("b", speaker="Q")]
    others = [part("a", 3, 4, speaker="r"), part("c", 0, 1), part("c", 5, 6), part("d")]
    assert number_voices(named + others) == [0, 0, 0, 3, 4, 4, 6]
