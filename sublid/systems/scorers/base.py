"""What a scorer is: it says what it needs, fits, and scores."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from sublid.arrays import Bools, Floats, Ints
from sublid.config.settings import Settings
from sublid.decoding.paths import Decoding
from sublid.errors import SublidError
from sublid.features.frontend import Piece, SpeechFrames, Window
from sublid.io.rows import StoredRows
from sublid.systems.parts import Parts
from sublid.systems.scorers.table import SCORERS
from sublid.systems.searches import Search
from sublid.systems.tokenizers import Tokenizer

Measure = tuple[Sequence[float], float]
_NO_UNITS = np.zeros(0, np.int32)


@dataclass(frozen=True)
class Evidence:
    """Sums over some speech. Their ratio is a score vector: N numbers, or M times N for M parallel branches.

    Adding the evidence of a recording's windows gives the recording's. `tallies` are counts for the results.
    """

    total: Floats
    weight: Floats | float
    tallies: Floats | float = 0.0

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.total + other.total, self.weight + other.weight, self.tallies + other.tallies)

    def __sub__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.total - other.total, self.weight - other.weight, self.tallies - other.tallies)

    @property
    def score(self) -> Floats:
        return self.total / self.weight

    def shared_among(self, windows: Sequence[Window]) -> list["Evidence"]:
        """The evidence of a whole piece, divided among its windows by their speech."""
        shares = [window.speech_seconds / sum(each.speech_seconds for each in windows) for window in windows]
        return [Evidence(share * self.total, share * self.weight, share * self.tallies) for share in shares]


@dataclass
class Heard:
    """A piece as scorers get it: with its decodings, and the units that each search gave just before it."""

    parts: Parts
    piece: Piece
    decodings: dict[Search, Decoding]
    before: Mapping[Search, Ints]

    @cached_property
    def speech(self) -> SpeechFrames:
        return self.parts.frontend.prepare(self.piece.frames, self.piece.speech)


@dataclass(frozen=True)
class Rows:
    """Training vectors [n, P], and each one's language, speaker fold, seconds of speech and speaker, if known.

    Those of whole utterances are `unchanged`, and those of crops and copies are not.
    """

    vectors: StoredRows
    labels: Ints
    folds: Ints
    seconds: Floats
    speakers: np.ndarray
    unchanged: Bools


class Training(Protocol):
    """The training speech, as a scorer may ask for it."""

    settings: Settings
    parts: Parts

    def path(self, name: str) -> Path:
        """Where to write the file that `parts` will find under `name`."""

    def decoded(self, tokenizer: Tokenizer, language: str) -> list[Ints]:
        """The freely decoded units of each of a language's utterances."""

    def reference(self, tokenizer: Tokenizer) -> list[Ints]:
        """The reference labels of the tokenizer's own language: its clusters, or its aligned phones."""

    def text(self, tokenizer: Tokenizer) -> tuple[list[Ints], list[str]]:
        """The phones of each sentence of the tokenizer's text, and the phones' names."""

    def rows(self, scorer: "VectorScorer") -> Rows:
        """All of the scorer's vectors."""

    def hold_out(self, scorer: "VectorScorer", scores: Floats) -> None:
        """Keeps cross-validated scores of those rows, which stand in for the scorer's own on its training speech."""

    def warn(self, message: str) -> None:
        """Says something that the results will repeat."""


@dataclass(frozen=True)
class Scorer(ABC):
    """`options` holds the values of `option_keys`, the settings that scoring needs. A model stores them."""

    name: str
    tokenizers: tuple[Tokenizer, ...]
    options: Mapping[str, Any] = field(default_factory=dict, compare=False)

    folder: ClassVar[str] = (
        "lm"  # where its files go, and so the step that fits it: lm, phonotactics or linear
    )
    option_keys: ClassVar[tuple[str, ...]] = ()
    decodes_freely: ClassVar[bool] = False  # whether fitting or scoring reads its tokenizers' free decoding
    has_bias: ClassVar[bool] = True
    is_parallel: ClassVar[bool] = False  # whether it gives N scores for each tokenizer
    detects_unknown: ClassVar[bool] = False

    def configured(self, settings: Settings) -> Self:
        return replace(self, options={key: getattr(settings, key) for key in self.option_keys})

    def searches(self) -> Sequence[Search]:
        """The decodings that `evidence` reads."""
        return ()

    def split(self) -> Sequence[Self]:
        """Parts of it that can be fitted apart."""
        return [self]

    def fit(self, training: Training) -> None:  # noqa: B027
        """Writes its files. Another scorer may have written one of them already."""

    @abstractmethod
    def evidence(self, heard: Heard) -> list[Evidence]:
        """For each window of the piece."""

    def novelty(self, parts: Parts, window: Window) -> float:
        """With `detects_unknown`: above 0 if the window is unlike every known language."""
        raise NotImplementedError

    def phones(self, parts: Parts, decodings: Mapping[Search, Decoding]) -> dict[Tokenizer, Ints]:
        """The phones that any searches of its own found, whose accuracy the results give."""
        return {}

    def facts(self, parts: Parts, tallies: Floats) -> dict[str, dict[str, Any]]:
        """For the results, by a tokenizer's language, from the tallies of all the scored speech."""
        return {}


class VectorScorer(Scorer):
    """A scorer that is trained on vectors of all languages at once, and so has no bias."""

    folder, has_bias = "linear", False

    @abstractmethod
    def vectors(self, heard: Heard) -> Iterator[tuple[float, Floats]]:
        """The piece's vectors, each with its seconds of speech."""


class UnitScorer(Scorer):
    """A scorer that measures one decoding by each of its tokenizers, and divides by its length."""

    decodes_freely = True

    def search(self, tokenizer: Tokenizer) -> Search:
        return Search(tokenizer)

    @cached_property
    def _searches(self) -> list[Search]:
        return [self.search(tokenizer) for tokenizer in self.tokenizers]

    def searches(self) -> Sequence[Search]:
        return self._searches

    def split(self) -> Sequence[Self]:
        return [replace(self, tokenizers=(tokenizer,)) for tokenizer in self.tokenizers]

    @abstractmethod
    def measure(self, parts: Parts, tokenizer: Tokenizer, decoding: Decoding, before: Ints) -> Measure:
        """Log-likelihoods, of the tokenizer's language or of each, and the length to divide them by.

        `before` holds the last units of the recording's previous piece, if there is one.
        """

    def tallies(self, heard: Heard) -> Floats | float:
        return 0.0

    def evidence(self, heard: Heard) -> list[Evidence]:
        totals: list[float] = []
        lengths: list[float] = []
        for search in self._searches:
            before = heard.before.get(search, _NO_UNITS)
            own, length = self.measure(heard.parts, search.tokenizer, heard.decodings[search], before)
            totals += own
            lengths += [length] * len(own)
        whole = Evidence(np.array(totals, np.float64), np.array(lengths, np.float64), self.tallies(heard))
        return whole.shared_among(heard.piece.windows)


def make_scorer(
    name: str, tokenizers: Iterable[Tokenizer], options: Mapping[str, Any] | None = None
) -> Scorer:
    if name not in SCORERS:
        raise SublidError(f"this sublid has no scorer '{name}'; upgrade it")
    kind: type[Scorer] = resolve_name(SCORERS[name].code)
    return kind(name, tuple(tokenizers), options or {})


def tokenizers_of(scorers: Iterable[Scorer]) -> list[Tokenizer]:
    return sorted({tokenizer for scorer in scorers for tokenizer in scorer.tokenizers})
