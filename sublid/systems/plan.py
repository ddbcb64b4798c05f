"""What a run builds: its systems, the scores that they need, and the tokenizers behind those."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from urllib.parse import quote

from sublid.errors import SublidError
from sublid.settings import Settings

SUBWORD, PHONE, POOLED = "units", "phones", ""
FUSION = "fusion"
MOST_TOKENIZERS = 8  # above this many languages, `auto` keeps to the pooled inventory

# A score's name: its kind of unit, which tokenizers it reads, and how it is computed.
SCORES = {
    "pswr-a": (SUBWORD, "each", "acoustic"),
    "pswr-al": (SUBWORD, "each", "joint"),
    "pswr-ld": (SUBWORD, "each", "decoupled-lm"),
    "pswr-lj": (SUBWORD, "each", "joint-lm"),
    "swrlm": (SUBWORD, "one", "lm"),
    "p-swrlm": (SUBWORD, "channels", "parallel-lm"),
    "ppr-a": (PHONE, "each", "acoustic"),
    "ppr-al": (PHONE, "each", "joint"),
    "ppr-ld": (PHONE, "each", "decoupled-lm"),
    "ppr-lj": (PHONE, "each", "joint-lm"),
    "prlm": (PHONE, "one", "lm"),
    "p-prlm": (PHONE, "channels", "parallel-lm"),
    "pd-phm": (PHONE, "each", "phonotactic"),
    "pdphm": (PHONE, "each", "constrained"),
    "pdphm-s": (PHONE, "each", "constrained-segments"),
    "swrlm-selected": (SUBWORD, "one", "selected"),
    "swrlm-lexicon": (SUBWORD, "one", "lexicon"),
    "linear-units": (SUBWORD, "pooled", "unit-statistics"),
    "linear-encoder": (SUBWORD, "none", "encoder"),
}
LINEAR_METHODS = ("unit-statistics", "encoder")
CLASSIFIERS = ("gc-ed", "gc-wed", "gc-md", "mlp")
GROUPS = {
    "subword": ("pswr-a", "pswr-al", "pswr-ld", "pswr-lj", "swrlm", "p-swrlm"),
    "phone": ("ppr-a", "ppr-al", "ppr-ld", "ppr-lj", "prlm", "p-prlm"),
    "paper": ("pd-phm", "pdphm", "pdphm-s"),
}


@cache
def file_name(label: str) -> str:
    """A user's label as part of one file name."""
    return quote(label, safe="")


@dataclass(frozen=True, order=True)
class Tokenizer:
    """The name of an inventory: sub-word units of a language (or POOLED) at R and L, or its phones."""

    kind: str
    language: str
    segment_rate: float = 0.0
    num_units: int = 0

    @cached_property
    def name(self) -> str:
        stem = f"{self.kind}-{file_name(self.language)}" if self.language else "pooled"
        return stem if self.kind == PHONE else f"{stem}-R{self.segment_rate:g}-L{self.num_units}"


@dataclass(frozen=True)
class Score:
    """A vector of N numbers for an item, or M times N for M channels."""

    name: str
    method: str
    tokenizers: tuple[Tokenizer, ...]

    @property
    def is_linear(self) -> bool:
        return self.method in LINEAR_METHODS


@dataclass(frozen=True)
class System:
    """A score and its classifier; an empty classifier is the maximum-likelihood one."""

    name: str
    score: Score
    classifier: str


def split_system_name(name: str) -> tuple[str, str]:
    """A system's or group's name without its classifier, and the classifier."""
    classifier = next((suffix for suffix in CLASSIFIERS if name.endswith(f"-{suffix}")), "")
    stem = name.removesuffix(f"-{classifier}") if classifier else name
    known = [*SCORES, *GROUPS, *(() if classifier else ("auto", FUSION))]
    if stem not in known:
        nearest = difflib.get_close_matches(stem, known, n=1, cutoff=0)[0]
        raise SublidError(f"systems: unknown system '{name}'; did you mean '{nearest}'?")
    return stem, classifier


def tokenizers_of(scores: Iterable[Score], *methods: str) -> list[Tokenizer]:
    """The tokenizers of the scores that use one of `methods`, or of all scores."""
    return sorted({t for score in scores if not methods or score.method in methods for t in score.tokenizers})


def decoded_tokenizers(scores: Iterable[Score]) -> list[Tokenizer]:
    """The tokenizers whose free decoding some score reads."""
    methods = ("acoustic", "decoupled-lm", "lm", "parallel-lm", "phonotactic", "selected", "lexicon")
    return tokenizers_of(scores, *methods)


class Plan:
    """Derives the systems from the settings, the languages to identify and those that have phones."""

    def __init__(self, settings: Settings, languages: Sequence[str], transcribed: Sequence[str]) -> None:
        self._settings = settings
        self.languages, self.transcribed = tuple(languages), tuple(transcribed)

    @cached_property
    def fuses(self) -> bool:
        return bool({"auto", FUSION} & set(self._settings.systems))

    @cached_property
    def systems(self) -> tuple[System, ...]:
        """A group stands for those of its systems that the corpus has the labels for."""
        systems = {}
        for stem, classifier in map(split_system_name, self._settings.systems):
            for name in self._members(stem):
                score = self._score(name)
                if isinstance(score, Score):
                    full_name = f"{name}-{classifier}" if classifier else name
                    systems[full_name] = System(full_name, score, classifier)
                elif stem == name:
                    raise SublidError(f"systems: {name} {score}")
        if not systems:
            raise SublidError(
                "systems: none of those named can be built from this corpus; add one, such as auto"
            )
        return tuple(systems.values())

    @cached_property
    def system_names(self) -> list[str]:
        """With fusion last, if there is one."""
        return [system.name for system in self.systems] + [FUSION] * self.fuses

    @cached_property
    def scores(self) -> tuple[Score, ...]:
        return tuple(dict.fromkeys(system.score for system in self.systems))

    @cached_property
    def subword_tokenizers(self) -> tuple[Tokenizer, ...]:
        return tuple(tokenizer for tokenizer in tokenizers_of(self.scores) if tokenizer.kind == SUBWORD)

    @cached_property
    def phone_tokenizers(self) -> tuple[Tokenizer, ...]:
        return tuple(tokenizer for tokenizer in tokenizers_of(self.scores) if tokenizer.kind == PHONE)

    @cached_property
    def segment_rates(self) -> tuple[float, ...]:
        return tuple(sorted({tokenizer.segment_rate for tokenizer in self.subword_tokenizers}))

    @cached_property
    def decoded_tokenizers(self) -> tuple[Tokenizer, ...]:
        return tuple(decoded_tokenizers(self.scores))

    def _members(self, stem: str) -> tuple[str, ...]:
        if stem == "auto":
            subword = GROUPS["subword"] if len(self.languages) <= MOST_TOKENIZERS else ("swrlm",)
            return (*subword, "linear-units", "linear-encoder")
        return () if stem == FUSION else GROUPS.get(stem, (stem,))

    def _score(self, name: str) -> Score | str:
        """The score, or what it lacks."""
        settings = self._settings
        kind, reads, method = SCORES[name]
        if method == "encoder" and settings.frontend != "encoder":
            return "needs frontend = encoder"
        known = (*self.languages, *settings.outside_languages)
        for language in (*settings.channel_languages, settings.tokenizer_language):
            if language not in (*known, POOLED):
                raise SublidError(
                    f"'{language}' is to train a tokenizer, but the run's languages are {', '.join(known)}; "
                    "name it in outside_languages if it is not to be identified"
                )
        available = self.transcribed if kind == PHONE else (POOLED, *known)
        languages = {
            "each": self.languages,
            "one": (settings.tokenizer_language,) if settings.tokenizer_language else available[:1],
            "channels": settings.channel_languages or [language for language in available if language],
            "pooled": (POOLED,),
            "none": (),
        }[reads]
        if kind == PHONE:
            missing = [language for language in languages if language not in available]
            if missing or not languages:
                return f"needs transcripts or phone labels for {', '.join(missing) or 'some language'}"
            return Score(name, method, tuple(Tokenizer(PHONE, language) for language in languages))
        rates = (settings.channel_rates if reads == "channels" else ()) or (settings.segment_rate,)
        sizes = (settings.channel_sizes if reads == "channels" else ()) or (settings.num_units,)
        tokenizers = (
            Tokenizer(SUBWORD, each, rate, size) for each in languages for rate in rates for size in sizes
        )
        return Score(name, method, tuple(tokenizers))


def wants_phones(settings: Settings) -> bool:
    stems = (split_system_name(name)[0] for name in settings.systems)
    return any(
        SCORES[name][0] == PHONE for stem in stems for name in GROUPS.get(stem, (stem,)) if name in SCORES
    )
