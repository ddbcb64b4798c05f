"""The decoders and forced alignment against brute force."""

from dataclasses import replace
from itertools import compress, product

import numpy as np
import pytest
from hmm_oracles import best_path, random_inventory, sample_frames, state_scores
from hypothesis import given
from hypothesis import strategies as st

from sublid.config.settings import Settings
from sublid.decoding.decoder import Decoder, Grammar
from sublid.decoding.paths import Decoding, join
from sublid.decoding.viterbi import best_free_scores
from sublid.lm.ngram import estimate
from sublid.units.alignment import align, align_evenly, can_align
from sublid.units.inventory import expand

seeds = st.integers(0, 10**6)
SMOOTHINGS = ["witten-bell", "kneser-ney", "k-tss"]


def brute_force(inventory, scores, grammar=None):
    """Tries every string of units and phrases, with every duration of every state."""
    spellings = [(unit,) for unit in range(len(inventory.names))] + list(grammar.phrases if grammar else [])
    acoustic, found = {}, []
    for length in range(1, len(scores) // 3 + 1):
        for string in product(range(len(spellings)), repeat=length):
            units = sum((spellings[symbol] for symbol in string), ())
            if 3 * len(units) > len(scores):
                continue
            if units not in acoustic:
                acoustic[units] = best_path(inventory, scores, units)
            score, lengths = acoustic[units]
            if grammar:
                terms = grammar.ngram.log_probs(np.array(string))[0 if grammar.scores_first else 1 :]
                score += grammar.lm_weight * terms.sum() - grammar.insertion_penalty * length
            last = np.cumsum([len(spellings[symbol]) for symbol in string]) - 1
            found.append(Decoding(np.array(string), lengths.cumsum()[last], score))
    return sorted(found, key=lambda decoding: -decoding.score)


def assert_is_best(decoding, candidates):
    assert decoding.score == pytest.approx(candidates[0].score, abs=1e-6)
    ties = [(list(c.units), list(c.ends)) for c in candidates if c.score > decoding.score - 1e-6]
    assert (list(decoding.units), list(decoding.ends)) in ties


def random_case(seed, num_units, num_frames):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(num_frames, 3, num_units)) * rng.choice([0.1, 1, 10])
    return rng, random_inventory(rng, num_units), scores.astype(np.float32)


def random_ngram(rng, num_units, order, smoothing):
    favour = rng.dirichlet(np.ones(num_units))
    text = [rng.choice(num_units, rng.integers(30), p=favour) for _ in range(3)]
    return estimate(text, num_units, order, smoothing)


@given(seeds, st.sampled_from([(3,), (2, 1, 4)]), st.integers(1, 5), st.sampled_from([1, 7, 300]))
def test_state_scores_are_mixture_densities(seed, streams, num_gaussians, num_frames):
    rng = np.random.default_rng(seed)
    inventory = random_inventory(rng, rng.integers(1, 12), num_gaussians, streams)
    inventory.weights[:, 0, :, 1:] = 0
    frames = 3 * rng.normal(size=(num_frames, sum(streams))).astype(np.float32)
    found = inventory.state_scores(expand(frames, inventory.streams))
    np.testing.assert_allclose(found, state_scores(inventory, frames), atol=2e-4)


@given(seeds, st.integers(1, 3), st.integers(3, 10))
def test_the_free_loop_equals_brute_force(seed, num_units, num_frames):
    _, inventory, scores = random_case(seed, num_units, num_frames)
    assert_is_best(Decoder(inventory).decode(scores), brute_force(inventory, scores))


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@pytest.mark.parametrize("order", [1, 2, 3, 5])
@pytest.mark.parametrize("phrases", [(), ((0, 1), (1, 1), (1, 0, 1))])
def test_joint_decoding_equals_brute_force(phrases, order, smoothing):
    for seed, (weight, penalty, scores_first) in enumerate(product([1, 4], [0, 2, -9], [False, True])):
        rng, inventory, scores = random_case([seed, order], 2, [3, 6, 9, 10, 7][seed % 5])
        ngram = random_ngram(rng, 2 + len(phrases), order, smoothing)
        grammar = Grammar(ngram, phrases, weight, penalty, scores_first)
        assert_is_best(Decoder(inventory, grammar).decode(scores), brute_force(inventory, scores, grammar))


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@pytest.mark.parametrize("seed", range(5))
def test_long_histories_are_decoded_exactly(seed, smoothing):
    """With three frames a unit the only choice is the string, so long ones can all be tried."""
    rng, inventory, scores = random_case(seed, 3, 21)
    scores[np.arange(21)[:, None] % 3 != np.arange(3)] = -1e4
    ngram = random_ngram(rng, 3, 5, smoothing)
    acoustic = scores[np.arange(21), np.arange(21) % 3].reshape(7, 3, 3).sum(axis=1, dtype=float)
    acoustic += np.log1p(-inventory.stay).sum(axis=1)
    strings = np.array(list(product(range(3), repeat=7)))
    totals = [acoustic[range(7), string].sum() + 3 * ngram.log_probs(string).sum() for string in strings]
    found = Decoder(inventory, Grammar(ngram, lm_weight=3, scores_first=True)).decode(scores)
    assert found.score == pytest.approx(max(totals))
    assert list(found.units) == list(strings[np.argmax(totals)])


@given(seeds, st.sampled_from([0.0, 0.5, 5, 20]), st.integers(3, 80))
def test_any_beam_gives_a_whole_path_no_better_than_the_best(seed, beam, num_frames):
    rng, inventory, scores = random_case(seed, 4, num_frames)
    grammar = Grammar(random_ngram(rng, 6, 4, "k-tss"), [(0, 1), (2, 3, 1, 0)], 2.0, 1.0)
    pruned = Decoder(inventory, replace(grammar, beam=beam)).decode(scores)
    assert pruned.ends[-1] == num_frames and np.diff(pruned.ends, prepend=0).min() >= 3
    assert -1e6 < pruned.score <= Decoder(inventory, grammar).decode(scores).score + 1e-9


@pytest.mark.parametrize("seed", range(3))
def test_the_default_beam_finds_the_exact_path_of_speech_from_the_model(seed):
    rng = np.random.default_rng(seed)
    inventory, phrases = random_inventory(rng, 6, streams=(4,)), [(0, 1), (2, 0, 1), (3, 1), (4, 4, 5)]
    frames, _ = sample_frames(rng, inventory, rng.integers(6, size=150))
    scores, grammar = state_scores(inventory, frames), Grammar(random_ngram(rng, 10, 5, "k-tss"), phrases)
    exact, pruned = (
        Decoder(inventory, replace(grammar, beam=b)).decode(scores.astype(np.float32))
        for b in (np.inf, Settings().beam)
    )
    assert_is_best(pruned, [exact])


def test_a_large_n_gram_with_no_weight_gives_the_free_path():
    rng, inventory, scores = random_case(0, 12, 40)
    ngram = estimate([rng.integers(12, size=20_000)], 12, 5, "witten-bell")
    unweighted = Decoder(inventory, Grammar(ngram, lm_weight=0))
    for part in (scores, scores[:9], scores[5:]):
        assert_is_best(unweighted.decode(part), [Decoder(inventory).decode(part)])


def test_the_best_free_scores_of_spans_are_those_of_their_loops():
    _, inventory, scores = random_case(0, 3, 17)
    expected = [brute_force(inventory, span)[0].score for span in np.split(scores, [3, 11])]
    assert best_free_scores(scores, inventory.transitions, np.array([3, 11, 17])) == pytest.approx(expected)


def test_joined_pieces_count_frames_from_the_first():
    whole = join(
        [Decoding(np.array([4, 1]), np.array([3, 7]), -2), Decoding(np.array([2]), np.array([5]), -3)]
    )
    assert (list(whole.units), list(whole.ends), whole.score) == ([4, 1, 2], [3, 7, 12], -5)


@given(seeds, st.sampled_from(["r", "o", "or", "ro", "rr", "oro", "ror", "roro", "ororo"]), st.integers(0, 5))
def test_forced_alignment_equals_brute_force(seed, pattern, spare):
    rng = np.random.default_rng(seed)
    inventory, optional = random_inventory(rng, 5, streams=(2, 1)), np.array([c == "o" for c in pattern])
    units, least = rng.permutation(5)[: len(pattern)], 3 * max(pattern.count("r"), 1)
    assert can_align(least, optional) and not can_align(least - 1, optional)
    frames = rng.normal(size=(least + spare, 3)).astype(np.float32)
    scores, candidates = state_scores(inventory, frames), []
    for used in product(*([False, True] if skippable else [True] for skippable in optional)):
        if 0 < 3 * sum(used) <= len(frames):
            lengths = np.zeros(len(units), int)
            score, lengths[list(used)] = best_path(inventory, scores, list(compress(units, used)))
            candidates.append((score, list(lengths)))
    assert list(align(inventory, frames, units, optional)) == max(candidates)[1]


def test_alignment_finds_the_true_lengths_in_a_long_utterance():
    rng = np.random.default_rng(0)
    inventory = random_inventory(rng, 8, streams=(60,))
    units, optional = np.arange(200) % 8, np.arange(200) % 5 == 0
    spoken = ~optional | (rng.random(200) < 0.5)
    expected = np.zeros(200, int)
    frames, expected[spoken] = sample_frames(rng, inventory, units[spoken])
    assert list(align(inventory, frames, units, optional)) == list(expected)
    greedy = align(inventory, frames[::-1], units, optional, beam=0.0)
    assert greedy.sum() == len(frames) and greedy[~optional].min() >= 3


def test_frames_that_do_not_fit_are_refused_before_any_kernel_reads_them():
    inventory, frames = random_inventory(np.random.default_rng(0), 2), np.zeros((6, 3), np.float32)
    units, optional = np.array([0, 1]), np.zeros(2, bool)
    for problem, call in {
        "2 dimensions do not fit": lambda: expand(frames[:, :2], inventory.streams),
        "do not fit models": lambda: inventory.state_scores(expand(frames, np.array([2, 1]))),
        "too few": lambda: align(inventory, frames[:5], units, optional),
        "must be finite": lambda: expand(frames + np.nan, inventory.streams),
        "must be in the inventory": lambda: align(inventory, frames, units + 1, optional),
        "at least 3 frames": lambda: Decoder(inventory).decode(np.zeros((2, 3, 2), np.float32)),
    }.items():
        with pytest.raises(ValueError, match=problem):
            call()


def test_a_flat_start_gives_quiet_ends_to_optional_units():
    loud = np.repeat([False, True, False], [4, 12, 5])
    assert list(align_evenly(loud, np.array([True, False, True, False, True]))) == [4, 6, 0, 6, 5]
    assert list(align_evenly(loud, np.zeros(3, bool))) == [7, 7, 7]
