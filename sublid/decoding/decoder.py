"""The decoder of every tokenizer: sub-word units, phones or phrases, with or without an n-gram."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.decoding.beam import BeamSearch, Network
from sublid.decoding.paths import Decoding
from sublid.decoding.viterbi import search_loop
from sublid.lm.ngram import NGram
from sublid.units.inventory import STATES, Inventory


@dataclass(frozen=True)
class Grammar:
    """An n-gram over the inventory's units followed by `phrases`, each a tuple of those units.

    `scores_first` says whether the first unit has a language-model term: (3.10) has none.
    """

    ngram: NGram
    phrases: Sequence[Sequence[int]] = ()
    lm_weight: float = 1.0
    insertion_penalty: float = 0.0
    scores_first: bool = False
    beam: float = np.inf

    @property
    def end_beam(self) -> float:
        """How far behind a history may fall: 10.6 at a beam of 200, and without limit at an open one."""
        return 0.75 * max(self.lm_weight, 1) * self.beam**0.5


class Decoder:
    """Exact for a free loop and for bigrams over single units; otherwise a beam search."""

    def __init__(self, inventory: Inventory, grammar: Grammar | None = None) -> None:
        self.inventory, self.grammar = inventory, grammar
        self._first, self._pairs = np.zeros(len(inventory.names)), np.zeros((0, 0))
        self._search: BeamSearch | None = None
        self._transitions = inventory.transitions.copy()
        if grammar is None:
            self._transitions[1, -1] -= inventory.penalty
            return
        ngram, weight = grammar.ngram, grammar.lm_weight
        if ngram.num_units != len(inventory.names) + len(grammar.phrases):
            raise ValueError("the n-gram is not over these units and phrases")
        unigrams = ngram.log_prob[1 : ngram.num_units + 1]
        self._first = weight * grammar.scores_first * unigrams - grammar.insertion_penalty
        if ngram.is_bigram and not len(grammar.phrases):
            self._pairs = weight * ngram.bigrams - grammar.insertion_penalty
            return
        stay, leave = inventory.transitions.reshape(2, -1)
        network = Network(
            *_chains(len(inventory.names), grammar.phrases),
            stay,
            leave,
            self._first,
            ngram.unit,
            weight * ngram.log_prob - grammar.insertion_penalty,
            ngram.suffix,
            weight * ngram.backoff,
            ngram.children,
            ngram.state,
        )
        self._search = BeamSearch(network, grammar.beam, grammar.end_beam)

    def decode(self, state_scores: Floats) -> Decoding:
        """The best path through state scores [T >= 3, 3, L]."""
        if len(state_scores) < STATES:
            raise ValueError(f"a path needs at least {STATES} frames")
        if self._search:
            return Decoding(*self._search(state_scores.reshape(len(state_scores), -1)))
        return Decoding(*search_loop(state_scores, self._transitions, self._first, self._pairs))


def _chains(num_units: int, phrases: Sequence[Sequence[int]]) -> tuple[Ints, Ints, Ints]:
    """Each unit's states as columns of flat state scores, their tails and their number; phrases join units."""
    spellings = [*([unit] for unit in range(num_units)), *phrases]
    lengths = np.array([STATES * len(spelling) for spelling in spellings], np.int32)
    chains, tails = np.zeros((2, len(spellings), lengths.max()), np.uint32)
    numbers: dict[tuple[int, ...], int] = {}
    for chain, tail, length, spelling in zip(chains, tails, lengths, spellings):
        columns = tuple(state * num_units + unit for unit in spelling for state in range(STATES))
        chain[:length] = columns
        tail[:length] = [numbers.setdefault(columns[j:], len(numbers)) for j in range(length)]
    return chains, tails, lengths
