"""A packed model, and the Python API on top of it."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from sublid.arrays import Floats
from sublid.errors import SublidError
from sublid.features.frontend import Frontend, Piece, open_frontend
from sublid.hearing.answers import Identification, Span
from sublid.hearing.ear import Ear
from sublid.hearing.judge import Judge
from sublid.hearing.sampling import hear_excerpts
from sublid.hearing.stream import Stream
from sublid.hearing.verdict import Verdict
from sublid.io.inputs import Audio, open_input
from sublid.io.ledger import file_state
from sublid.io.live import Converter
from sublid.io.mixing import mixed
from sublid.languages import find_label
from sublid.models.manifest import MANIFEST, damaged, read_manifest
from sublid.models.names import DEFAULT_MODEL
from sublid.models.ready_made import find_model
from sublid.systems.decisions import Decider
from sublid.systems.names import FUSION, main_system
from sublid.systems.parts import Parts
from sublid.systems.scorers.base import tokenizers_of
from sublid.systems.searches import TimedUnits, tokenize, unit_tier
from sublid.systems.tokenizers import Tokenizer
from sublid.systems.windows import Listener

__all__ = ["Identification", "Model", "Span", "Stream"]

_LEAST_MAX_SECONDS = 1


class Model:
    """`languages` is in the order of all score vectors. Files are read when they are first needed."""

    def __init__(self, folder: str | os.PathLike[str] = DEFAULT_MODEL) -> None:
        self.folder = find_model(folder)
        self.manifest, self._state = read_manifest(self.folder), file_state(self.folder / MANIFEST)
        if len(self.manifest.tiers) != 1:
            raise SublidError(f"{folder} has several tiers, which this sublid cannot use; upgrade sublid")
        (tier,) = self.manifest.tiers
        self.languages: list[str] = self.manifest.languages
        self.systems: list[str] = [system.name for system in tier.systems] + [FUSION] * tier.fusion
        self.tokenizers: list[Tokenizer] = tokenizers_of(tier.scorers)
        self.parts = Parts(
            self.folder.joinpath, lambda: self._open_frontend(tier.frontend), lambda: self.languages
        )
        self._scorers = {scorer.name: scorer for scorer in tier.scorers}
        self._detector = next((scorer for scorer in tier.scorers if scorer.detects_unknown), None)
        self._decider = Decider(self.parts, tier.systems, tier.remove_bias)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds only the folder, and a process that gets it many times opens it once."""
        return _unpickled, (self.folder, self._state)

    def identify(
        self,
        audio: Audio,
        sample_rate: int | None = None,
        *,
        system: str | None = None,
        languages: Sequence[str] | None = None,
        priors: Mapping[str, float] | None = None,
        force: bool = False,
        channel: int | None = None,
        timeline: bool = False,
        track: int | None = None,
        raw_format: str | None = None,
        max_seconds: float | None = None,
    ) -> Identification:
        """Names the language of a path, a file's bytes, a binary file or samples. Raises SublidError if unreadable.

        `sample_rate` is that of samples, or of audio in `raw_format` that has no header. `languages` limits the
        choice; `priors` weighs it, with 1 for a language that it leaves out; `force` names the best language
        whenever there is any speech; `channel` and `track` count from 0; `max_seconds` samples a long recording.
        """
        check_max_seconds(max_seconds)
        verdict, frontend = self.verdict(system, languages, priors, force, timeline), self.parts.frontend
        with open_input(
            audio, sample_rate=sample_rate, channel=channel, track=track, raw_format=raw_format
        ) as opened:
            ear = self.ear([self.choose_system(system)], opened.channel)
            if max_seconds and opened.seconds() > max_seconds:
                hear_excerpts(opened, max_seconds, frontend, ear, verdict)
            else:
                verdict.add(ear.hear(opened.blocks(frontend.sample_rate)))
            return replace(verdict.close(), warning=opened.damage)

    def stream(
        self,
        sample_rate: int = 16000,
        *,
        system: str | None = None,
        languages: Sequence[str] | None = None,
        priors: Mapping[str, float] | None = None,
        force: bool = False,
        channel: int | None = None,
        timeline: bool = False,
        raw_format: str | None = None,
    ) -> Stream:
        """For audio that is still coming, with the options of `identify`. Only the final verdict has spans."""
        rate = self.parts.frontend.sample_rate
        return Stream(
            Converter(sample_rate, rate, raw_format),
            self.ear([self.choose_system(system)], channel),
            self.verdict(system, languages, priors, force, timeline),
            rate,
        )

    def tokenize(
        self,
        audio: Audio,
        sample_rate: int | None = None,
        *,
        tokenizer: str | None = None,
        channel: int | None = None,
        track: int | None = None,
        raw_format: str | None = None,
    ) -> dict[str, TimedUnits]:
        """Each tokenizer's units, or one's, as (start, end, unit) in seconds. Channels are mixed."""
        chosen = [each for each in self.tokenizers if tokenizer in (None, each.name)]
        if not chosen:
            known = ", ".join(each.name for each in self.tokenizers) or "none"
            raise SublidError(f"no such tokenizer; the model has {known}")
        frontend = self.parts.frontend
        with open_input(
            audio, sample_rate=sample_rate, channel=channel, track=track, raw_format=raw_format
        ) as opened:
            tiers = self.unit_tiers(frontend.pieces(map(mixed, opened.blocks(frontend.sample_rate))), chosen)
            if opened.damage:
                warnings.warn(f"{opened.name} {opened.damage}".strip(), stacklevel=2)
        return tiers

    def choose_system(self, system: str | None) -> str:
        if system is None:
            return main_system(self.systems)
        if system not in self.systems:
            raise SublidError(f"the model has no system '{system}'; it has {', '.join(self.systems)}")
        return system

    def log_priors(self, languages: Sequence[str] | None, priors: Mapping[str, float] | None) -> Floats:
        """Minus infinity for the languages that are ruled out."""
        priors = {find_label(name, self.languages): weight for name, weight in (priors or {}).items()}
        languages = [find_label(name, self.languages) for name in languages or ()]
        weights = np.array(
            [priors.get(name, 1.0) * (name in (languages or self.languages)) for name in self.languages]
        )
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            raise SublidError("priors must be numbers that are not negative, and one must be above 0")
        return np.log(weights, where=weights > 0, out=np.full(len(weights), -np.inf))

    def ear(self, systems: Sequence[str], channel: int | None = None) -> Ear:
        """For one recording. It computes only the scores that these systems need."""
        systems = [*systems, *filter(None, [self._decider.doubter])]
        names = dict.fromkeys(name for system in systems for name in self._decider.inputs(system))
        listener = Listener(self.parts, [self._scorers[name] for name in names], self._detector)
        return Ear(self.parts.frontend, listener, channel)

    def verdict(
        self,
        system: str | None = None,
        languages: Sequence[str] | None = None,
        priors: Mapping[str, float] | None = None,
        force: bool = False,
        timeline: bool = False,
    ) -> Verdict:
        """For one recording, to which an `ear` supplies the windows."""
        judge = Judge(self._decider, self.choose_system(system), self.log_priors(languages, priors), force)
        return Verdict(judge, self.languages, self.parts.frontend, timeline)

    def unit_tiers(self, pieces: Iterable[Piece], tokenizers: Sequence[Tokenizer]) -> dict[str, TimedUnits]:
        tiers: dict[str, TimedUnits] = {tokenizer.name: [] for tokenizer in tokenizers}
        for piece in pieces:
            for tokenizer, decodings in tokenize(self.parts, [piece], tokenizers).items():
                tiers[tokenizer.name] += unit_tier(self.parts, tokenizer, [piece], decodings)
        return tiers

    def _open_frontend(self, name: str) -> Frontend:
        try:
            return open_frontend(self.manifest.frontends[name], self.folder / name)
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(self.folder, error) from None


@lru_cache(maxsize=4)
def _unpickled(folder: Path, state: str) -> Model:
    return Model(folder)


def check_max_seconds(seconds: float | None) -> None:
    if seconds is not None and not seconds >= _LEAST_MAX_SECONDS:
        raise SublidError(f"the most seconds to hear must be {_LEAST_MAX_SECONDS} or more, not {seconds}")
