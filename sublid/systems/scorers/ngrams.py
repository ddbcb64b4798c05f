"""What the scorers that use n-grams share."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.io.store import save_arrays
from sublid.systems.parts import Parts
from sublid.systems.scorers.base import Training
from sublid.systems.tokenizers import Tokenizer

if TYPE_CHECKING:
    from sublid.lm.ngram import NGram

SEARCH_KEYS: tuple[str, ...] = ("lm_weight", "insertion_penalty", "beam")


def write_ngram(
    training: Training,
    name: str,
    sequences: Callable[[], Sequence[Ints]],
    names: Sequence[str],
    keys: str = "lm",
) -> None:
    """Writes the arrays that scoring reads and, beside them, the same model as ARPA text, unless they are there.

    `keys` is the start of the names of the settings for its order and smoothing.
    """
    from sublid.lm.arpa import format_arpa
    from sublid.lm.ngram import estimate

    if not (path := training.path(name)).exists():
        order, smoothing = (getattr(training.settings, f"{keys}_{key}") for key in ("order", "smoothing"))
        ngram = estimate(sequences(), len(names), order, smoothing)
        save_arrays(path, ngram)
        path.with_suffix(".arpa").write_text(format_arpa(ngram, names), encoding="utf-8")


def write_decoded_ngram(training: Training, tokenizer: Tokenizer, language: str) -> None:
    name, names = tokenizer.lm_file("decoded", language), training.parts.unit_names(tokenizer)
    write_ngram(training, name, lambda: training.decoded(tokenizer, language), names)


def spelt_out(names: Sequence[str], phrases: Sequence[Sequence[int]]) -> list[str]:
    """The names of the units, then of the phrases."""
    return [*names, *("+".join(names[unit] for unit in phrase) for phrase in phrases)]


def back_ends(parts: Parts, tokenizer: Tokenizer, kind: str, extra_units: int = 0) -> list["NGram"]:
    """Each language's n-gram over a tokenizer's units."""

    def load() -> list["NGram"]:
        size = len(parts.unit_names(tokenizer)) + extra_units
        return [parts.ngram(tokenizer.lm_file(kind, language), size) for language in parts.languages]

    return parts.once((tokenizer, kind), load)


def log_probs(ngram: "NGram", units: Ints, before: Ints) -> Floats:
    """The log-probability of each of `units`, which follow those `before`."""
    return ngram.log_probs(np.concatenate([before, units]) if len(before) else units)[len(before) :]


def log_likelihood(ngram: "NGram", units: Ints, before: Ints, first: bool) -> float:
    """(3.9) and (5.2), or with a term for the recording's `first` unit (4.3) and the paper's (3)."""
    return float(log_probs(ngram, units, before)[0 if first or len(before) else 1 :].sum())
