"""Each of the papers' scores on nine frames, against values worked by hand.

Unit A has its mean at 0 and unit B at 1, with the variance that makes a frame x cost pi (x - mean)². Every
transition has probability 1/2. The frames are three of A, three of B, and three that lean slightly to A.
"""

from dataclasses import replace
from math import log, pi
from types import SimpleNamespace

import numpy as np
import pytest

from sublid.config.settings import Settings
from sublid.features.frontend import Frontend
from sublid.io.store import load_arrays, save_arrays, save_json
from sublid.lm.ngram import estimate
from sublid.systems.parts import Parts
from sublid.systems.scorers.base import make_scorer
from sublid.systems.scorers.table import SCORERS
from sublid.systems.tokenizers import Tokenizer
from sublid.systems.windows import Listener
from sublid.units.inventory import Inventory

A, B, AB = 0, 1, 2
FRAMES = np.array([0, 0, 0, 1, 1, 1, 0.45, 0.45, 0.45], np.float32)
TRANSITIONS = 9 * log(1 / 2)
AS_A, AS_B = -3 * pi * 0.45**2, -3 * pi * 0.55**2  # the last three frames

# Unigrams add one to each count. Witten-Bell gives a history's seen units count / (total + kinds).
# Decoded x: p(A) = 4/7, p(B|A) = 2/3 + 1/3 * 3/7, p(A|B) = 2/3 + 1/3 * 4/7.
# Decoded y: p(A) = 2/3, p(B|A) = 1/5 + 2/5 * 1/3, and B is never a history, so p(A|B) = p(A).
DECODED = {"x": [A, B, A, B, A], "y": [A, A, A, B]}
X_TERMS, Y_TERMS = np.log([4 / 7, 17 / 21, 6 / 7]), np.log([2 / 3, 1 / 3, 2 / 3])
# Interpolated, p(B|A) = 1/2 + 1/2 * 2/3 and p(A|B) = 1/3 * 1/3. As k-TSS, p(A) = 1/3, p(B|A) = 1/2, p(A|B) = 1/3.
# Either way a return to A costs more than AS_A - AS_B, so the constrained path is A, then a long B.
REFERENCE = [A, B, B, B]

EXPECTED = {
    ("pswr-a", "ppr-a"): [(TRANSITIONS + AS_A) / 9],
    ("pswr-al", "ppr-al"): [(TRANSITIONS + AS_B + log(5 / 6)) / 9],
    ("pswr-ld", "ppr-ld"): [X_TERMS[1:].sum() / 3],
    ("pswr-lj", "ppr-lj"): [X_TERMS[1] / 2],
    ("swrlm", "prlm"): [X_TERMS.sum() / 3, Y_TERMS.sum() / 3],
    ("p-swrlm", "p-prlm"): [X_TERMS[1:].sum() / 3, Y_TERMS[1:].sum() / 3],
    ("pd-phm",): [log(1 / 3 * 1 / 2 * 1 / 3) / 3],
    # The best free path over B's six frames is B, A.
    ("pdphm",): [(AS_B - AS_A + log(1 / 3 * 1 / 2)) / 2],
}


class Samples(Frontend):
    """Each sample is a frame of speech."""

    sample_rate, shift, streams = 100, 1, [1]

    def analyse(self, samples):
        return samples[:, None], np.ones(len(samples), bool), None


@pytest.fixture
def training(tmp_path):
    return SimpleNamespace(
        settings=Settings(phonotactic_order=2),
        parts=Parts(tmp_path.joinpath, lambda: Samples({"telephone": False}, tmp_path), lambda: ("x", "y")),
        path=tmp_path.joinpath,
        decoded=lambda tokenizer, language: [np.array(DECODED[language])],
        reference=lambda tokenizer: [np.array(REFERENCE)],
        text=lambda tokenizer: ([np.array(REFERENCE)], ["A", "B"]),
    )


def make(training, name, languages="x", **options):
    tokenizers = [Tokenizer(SCORERS[name].kind, language, 10, 2) for language in languages]
    for tokenizer in tokenizers:
        means = np.arange(2.0)[:, None, None, None] * np.ones((2, 3, 1, 1))
        variances, weights = np.full_like(means, 1 / (2 * pi)), np.ones((1, 2, 3, 1))
        inventory = Inventory(
            np.array(["A", "B"]), np.full((2, 3), 0.5), weights, means, variances, np.array([1])
        )
        save_arrays(training.path(tokenizer.inventory_file), inventory)
    return make_scorer(name, tokenizers).configured(Settings(**options))


def score(training, scorer, repeats=1):
    pieces = [piece for _ in range(repeats) for piece in training.parts.frontend.pieces([FRAMES])]
    return Listener(training.parts, [scorer]).pool(pieces).scores[scorer.name]


@pytest.mark.parametrize(
    ("name", "expected"), [(name, row) for names, row in EXPECTED.items() for name in names]
)
def test_a_score_is_the_one_worked_by_hand(training, name, expected):
    scorer = make(training, name)
    scorer.fit(training)
    assert score(training, scorer) == pytest.approx(expected, abs=1e-4)


def test_parallel_scores_are_stacked_tokenizer_by_tokenizer(training):
    scorer = make(training, "p-swrlm", "xy")
    scorer.fit(training)
    assert score(training, scorer) == pytest.approx(2 * EXPECTED["p-swrlm", "p-prlm"])


def test_the_n_gram_runs_on_across_the_pieces_of_a_long_recording(training):
    scorer = make(training, "pswr-ld")
    scorer.fit(training)
    across = log(1 / 3 * 4 / 7)  # p(A|A)
    assert score(training, scorer, 2) == pytest.approx([(2 * X_TERMS[1:].sum() + across) / 6])


def test_the_weight_and_penalty_enter_the_joint_path(training):
    scorer = make(training, "pswr-al", lm_weight=0.25, insertion_penalty=0.1)
    scorer.fit(training)
    assert score(training, scorer) == pytest.approx(
        [(TRANSITIONS + AS_A + log(5 / 6 / 9) / 4 - 0.3) / 9], abs=1e-4
    )


def test_an_older_model_scores_the_joint_path_with_the_reference_bigram(training):
    scorer = make(training, "pswr-lj", joint_bigram="reference")
    scorer.fit(training)
    assert score(training, scorer) == pytest.approx([log(5 / 6) / 2])


@pytest.mark.parametrize("normaliser", ["shared", "own"])
def test_the_normaliser_is_the_best_of_all_languages_loops(training, normaliser):
    """Language y has both its units at 0: as good as x's for the first three frames, and worse for the rest."""
    scorer = make(training, "pdphm", "xy", normaliser=normaliser)
    scorer.fit(training)
    path = training.path(scorer.tokenizers[1].inventory_file)
    inventory = load_arrays(path, Inventory)
    save_arrays(path, replace(inventory, means=0 * inventory.means))
    # y's best string is one B, of probability 2/3, and x's loop is better by three frames that cost pi.
    expected = [*EXPECTED["pdphm",], log(2 / 3) - 3 * pi * (normaliser == "shared")]
    assert score(training, scorer) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("penalty", "units"), [(0.9, [A, B, A]), (1.0, [A, B])])
def test_free_decoding_pays_the_inventorys_penalty_for_each_unit(training, penalty, units):
    scorer = make(training, "ppr-a")
    path = training.path(scorer.tokenizers[0].inventory_file)
    save_arrays(path, replace(load_arrays(path, Inventory), penalty=penalty))
    last = AS_A if len(units) == 3 else AS_B  # they differ by 0.94
    assert score(training, scorer) == pytest.approx(
        [(TRANSITIONS + last - penalty * len(units)) / 9], abs=1e-4
    )


def write_phrase_models(training, phrases, *ngrams):
    """One phrase, AB, and unigrams with p(A) = 2/7 and p(AB) = 4/7."""
    save_json(training.path(phrases), [[A, B]])
    for name in ngrams:
        save_arrays(training.path(name), estimate([np.array([AB, AB, AB, A])], 3, 1, "k-tss"))


@pytest.mark.parametrize(("string_length", "length"), [("phones", 2), ("units", 1)])
def test_one_phrase_is_the_best_constrained_path(training, string_length, length):
    scorer = make(training, "pdphm-s", string_length=string_length)
    write_phrase_models(training, "phonotactics/phones-x/segments.json", "phonotactics/phones-x/segments.npz")
    assert score(training, scorer) == pytest.approx([(AS_B - AS_A + log(4 / 7)) / length], abs=1e-4)


def test_a_lexicon_joins_the_free_path_into_phrases(training):
    scorer = make(training, "swrlm-lexicon")
    (tokenizer,) = scorer.tokenizers
    write_phrase_models(
        training, f"lm/{tokenizer.name}/lexicon.json", *(tokenizer.lm_file("lexicon", n) for n in "xy")
    )
    assert score(training, scorer) == pytest.approx(2 * [log(4 / 7 * 2 / 7) / 2])


def test_only_the_selected_units_count(training):
    scorer = make(training, "swrlm-selected")
    scorer.fit(training)
    # B's frequencies, 3/7 and 1/3, differ by a larger factor than A's.
    assert score(training, scorer) == pytest.approx([X_TERMS[1] / 3, Y_TERMS[1] / 3])
