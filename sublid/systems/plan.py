"""What a run builds: its systems, the scorers that they need, and the tokenizers behind those."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from sublid.config.settings import Settings
from sublid.errors import SublidError
from sublid.features.frontend import frontend_class
from sublid.frontends import FRONTENDS
from sublid.systems.decisions import GIVEN, System
from sublid.systems.names import AUTO, FUSION, GROUPS, split_system_name
from sublid.systems.scorers.base import Scorer, make_scorer, tokenizers_of
from sublid.systems.scorers.table import SCORERS
from sublid.systems.tokenizers import PHONE, POOLED, SUBWORD, Tokenizer

MOST_TOKENIZERS = 8  # above this many languages, `auto` keeps to the pooled inventory


class Plan:
    """Derives the systems from the settings, the corpus's languages and those that have phones.

    `languages`, which the run identifies, are the corpus's and any `labels` of the front end's own.
    """

    def __init__(self, settings: Settings, languages: Sequence[str], transcribed: Sequence[str]) -> None:
        self._settings = settings
        self.corpus_languages, self.transcribed = tuple(languages), tuple(transcribed)
        names_languages = FRONTENDS[settings.frontend].names_languages
        self.labels = tuple(frontend_class(settings.frontend).ready_made_labels() if names_languages else ())
        self.languages = tuple(sorted({*self.labels, *languages})) if self.labels else tuple(languages)

    @cached_property
    def fuses(self) -> bool:
        return not self.labels and bool({AUTO, FUSION} & set(self._settings.systems))

    @cached_property
    def systems(self) -> tuple[System, ...]:
        if self.labels:
            self._check_settings_for_labels()
        systems = {system.name: system for system, _ in self._buildable((SUBWORD, PHONE))}
        if not systems:
            raise SublidError(
                "systems: none of those named can be built from this corpus; add one, such as auto"
            )
        return tuple(systems.values())

    @cached_property
    def fitted_systems(self) -> tuple[System, ...]:
        """Those that need a bias, a classifier and a calibration."""
        return tuple(system for system in self.systems if system.classifier != GIVEN)

    @cached_property
    def fitted_scorers(self) -> tuple[Scorer, ...]:
        names = {system.scorer for system in self.fitted_systems}
        return tuple(scorer for scorer in self.scorers if scorer.name in names)

    @cached_property
    def system_names(self) -> list[str]:
        """With fusion last, if there is one."""
        return [system.name for system in self.systems] + [FUSION] * self.fuses

    @cached_property
    def scorers(self) -> tuple[Scorer, ...]:
        return tuple({scorer.name: scorer for _, scorer in self._buildable((SUBWORD, PHONE))}.values())

    @cached_property
    def subword_tokenizers(self) -> list[Tokenizer]:
        """These do not depend on which languages have phones."""
        return tokenizers_of(scorer for _, scorer in self._buildable((SUBWORD,)))

    @cached_property
    def phone_tokenizers(self) -> list[Tokenizer]:
        return [tokenizer for tokenizer in tokenizers_of(self.scorers) if tokenizer.kind == PHONE]

    @cached_property
    def segment_rates(self) -> list[float]:
        return sorted({tokenizer.segment_rate for tokenizer in self.subword_tokenizers})

    @cached_property
    def decoded_tokenizers(self) -> list[Tokenizer]:
        """Those whose free decoding some scorer reads."""
        return tokenizers_of(scorer for scorer in self.scorers if scorer.decodes_freely)

    def _check_settings_for_labels(self) -> None:
        settings = self._settings
        allowed = [AUTO, *(name for name, row in SCORERS.items() if row.reads == "labels")]
        if others := [name for name in settings.systems if name not in allowed]:
            raise SublidError(
                f"systems: {others[0]} cannot be built on frontend = {settings.frontend}, which takes only "
                f"{', '.join(allowed)}; to train on the corpus's languages alone, use --recipe folders"
            )
        if settings.outside_languages:
            raise SublidError(
                f"outside_languages: frontend = {settings.frontend} has no tokenizer for them to train; "
                "choose among the corpus's languages with `languages`"
            )

    def _buildable(self, kinds: Sequence[str]) -> Iterator[tuple[System, Scorer]]:
        """A group stands for those of its systems that the corpus has the labels for."""
        for stem, classifier in map(split_system_name, self._settings.systems):
            for name in (name for name in self._members(stem) if SCORERS[name].kind in kinds):
                tokenizers = self._tokenizers(name)
                if not isinstance(tokenizers, str):
                    full_name = f"{name}-{classifier}" if classifier else name
                    given = SCORERS[name].reads == "labels"
                    yield (
                        System(full_name, name, GIVEN if given else classifier),
                        make_scorer(name, tokenizers),
                    )
                elif stem == name:
                    raise SublidError(f"systems: {name} {tokenizers}")

    def _members(self, stem: str) -> tuple[str, ...]:
        if stem == AUTO and self.labels:
            return ("extended",)
        if stem == AUTO and FRONTENDS[self._settings.frontend].embeds:
            return ("swrlm", "linear-encoder")
        if stem == AUTO:
            subword = GROUPS["subword"] if len(self.languages) <= MOST_TOKENIZERS else ("swrlm",)
            return (*subword, "linear-units")
        return () if stem == FUSION else GROUPS.get(stem, (stem,))

    def _tokenizers(self, name: str) -> tuple[Tokenizer, ...] | str:
        """A scorer's tokenizers, or what it lacks."""
        settings, (_, kind, reads) = self._settings, SCORERS[name]
        if reads == "embeddings" and not FRONTENDS[settings.frontend].embeds:
            kinds = " or ".join(
                key for key, row in FRONTENDS.items() if row.embeds and not row.names_languages
            )
            return f"needs frontend = {kinds}"
        if reads == "labels":
            kinds = " or ".join(key for key, row in FRONTENDS.items() if row.names_languages)
            return () if self.labels else f"needs frontend = {kinds}, as in --recipe extend"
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
            "parallel": settings.channel_languages or [language for language in available if language],
            "pooled": (POOLED,),
            "embeddings": (),
        }[reads]
        if kind == PHONE:
            missing = [language for language in languages if language not in available]
            if missing or not languages:
                return f"needs transcripts or phone labels for {', '.join(missing) or 'some language'}"
            return tuple(Tokenizer(PHONE, language) for language in languages)
        rates = (settings.channel_rates if reads == "parallel" else ()) or (settings.segment_rate,)
        sizes = (settings.channel_sizes if reads == "parallel" else ()) or (settings.num_units,)
        return tuple(
            Tokenizer(SUBWORD, each, rate, size) for each in languages for rate in rates for size in sizes
        )
