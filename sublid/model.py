"""A packed model, and the Python API on top of it."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sublid.arrays import Floats
from sublid.backends.calibration import log_softmax
from sublid.backends.linear import Linear
from sublid.backends.timeline import join_spans, smooth
from sublid.errors import SublidError
from sublid.features.cutting import cut_at_pauses
from sublid.features.frontend import Features
from sublid.io.audio import stream_audio, stream_samples
from sublid.io.source import Source
from sublid.io.store import load_json
from sublid.settings import make_settings
from sublid.systems.decisions import Decider
from sublid.systems.linear_scores import linear_score, novelty_margin, rows_of
from sublid.systems.parts import Parts
from sublid.systems.plan import FUSION, Plan, Score, Tokenizer, decoded_tokenizers, tokenizers_of

if TYPE_CHECKING:
    from sublid.systems.unit_scores import UnitScorer

FORMAT, MANIFEST, MARKS = 1, "model.json", "marks.npz"
LEAST_SPEECH = 0.5  # seconds
_CHUNK_SECONDS = 3

Audio = str | os.PathLike[str] | ArrayLike
Tier = list[tuple[float, float, str]]


@dataclass(frozen=True)
class Span:
    start: float
    end: float
    language: str


@dataclass(frozen=True)
class Identification:
    """`scores` holds each language's posterior. `language` is None, with a `reason`, when none is named."""

    language: str | None
    scores: dict[str, float] | None
    speech_seconds: float
    reason: str | None = None
    spans: list[Span] | None = None


class Model:
    """`languages` is in the order of all score vectors. Files are read when they are first needed."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        root = Path(folder).absolute()
        if not (root / MANIFEST).is_file():
            raise SublidError(
                f"{folder} is not a model: it has no {MANIFEST}. A run's model is in exp/NAME/model"
            )
        manifest = load_json(root / MANIFEST)
        try:
            if manifest["format"] != FORMAT:
                raise SublidError(
                    f"{folder} has model format {manifest['format']}, and this sublid reads {FORMAT}; upgrade sublid"
                )
            self.languages: list[str] = manifest["languages"]
            settings = make_settings(manifest["settings"], str(root / MANIFEST))
            plan = Plan(settings, self.languages, manifest["transcribed"])
        except (KeyError, TypeError, AttributeError) as error:
            raise SublidError(f"{root / MANIFEST} is damaged ({error!r})") from None
        self.parts = Parts(root.joinpath, settings, lambda: self.languages)
        self._decider = Decider(self.parts, plan.systems)
        self.systems: list[str] = plan.system_names
        self.tokenizers: list[Tokenizer] = tokenizers_of(plan.scores)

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
    ) -> Identification:
        """Names the language of a file, or of samples at `sample_rate`. Raises SublidError for unreadable audio.

        `languages` limits the choice; `priors` weighs it, with 1 for a language that it leaves out;
        `force` names the best language whenever there is any speech; `channel` counts from 0.
        """
        system, log_priors = self.choose_system(system), self.log_priors(languages, priors)
        allowed = np.flatnonzero(np.isfinite(log_priors))
        names = [self.languages[number] for number in allowed]
        features = self.parts.frontend.extract(self._stream(audio, sample_rate, channel), insist=True)
        seconds = self.parts.frontend.speech_seconds(features)
        if not seconds or (seconds < LEAST_SPEECH and not force):
            return Identification(
                None, None, seconds, "too little speech" if seconds else "no speech", [] if timeline else None
            )
        posteriors = np.exp(
            log_softmax((self.log_posteriors(features, [system])[system] + log_priors)[allowed])
        )
        spans = None
        if timeline:
            times, rows = self._chunks(self._stream(audio, sample_rate, channel), system)
            path = smooth((np.array(rows) + log_priors)[:, allowed]) if rows else np.zeros(0, int)
            spans = [
                Span(round(start, 2), round(end, 2), names[number])
                for start, end, number in join_spans(times, path)
            ]
        unknown = not force and novelty_margin(self.parts, features) > 0
        language = None if unknown else names[int(posteriors.argmax())]
        scores = dict(zip(names, posteriors.tolist()))
        return Identification(language, scores, seconds, "unknown language" if unknown else None, spans)

    def tokenize(
        self,
        audio: Audio,
        sample_rate: int | None = None,
        *,
        tokenizer: str | None = None,
        channel: int | None = None,
    ) -> dict[str, Tier]:
        """Each tokenizer's units, or one's, as (start, end, unit) in seconds."""
        chosen = [each for each in self.tokenizers if tokenizer in (None, each.name)]
        if not chosen:
            known = ", ".join(each.name for each in self.tokenizers) or "none"
            raise SublidError(f"no such tokenizer; the model has {known}")
        return self.tiers(self.parts.frontend.extract(self._stream(audio, sample_rate, channel)), chosen)

    def choose_system(self, system: str | None) -> str:
        if system is None:
            return FUSION if FUSION in self.systems else self.systems[0]
        if system not in self.systems:
            raise SublidError(f"the model has no system '{system}'; it has {', '.join(self.systems)}")
        return system

    def log_priors(self, languages: Sequence[str] | None, priors: Mapping[str, float] | None) -> Floats:
        """Minus infinity for the languages that are ruled out."""
        priors = priors or {}
        for language in (*(languages or ()), *priors):
            if language not in self.languages:
                raise SublidError(
                    f"the model has no language '{language}'; it has {', '.join(self.languages)}"
                )
        weights = np.array(
            [priors.get(name, 1.0) * (name in (languages or self.languages)) for name in self.languages]
        )
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            raise SublidError("priors must be numbers that are not negative, and one must be above 0")
        return np.log(weights, where=weights > 0, out=np.full(len(weights), -np.inf))

    def log_posteriors(self, features: Features, systems: Sequence[str]) -> dict[str, Floats]:
        """[N] for each system, computing only the scores that these need."""
        seconds = self.parts.frontend.speech_seconds(features)
        if not seconds:
            return {system: log_softmax(np.zeros(len(self.languages))) for system in systems}
        scores = dict.fromkeys(score for system in systems for score in self._decider.inputs(system))
        raw = {name: vector[None] for name, vector in self._raw_scores(features, list(scores))}
        return {
            system: self._decider.log_posteriors(system, raw, np.array([seconds]))[0] for system in systems
        }

    def tiers(self, features: Features, tokenizers: Sequence[Tokenizer]) -> dict[str, Tier]:
        from sublid.systems.unit_scores import FREE, unit_tier

        found = self._unit_scorer.decode(
            self.parts.frontend.pieces(features), [(each, FREE) for each in tokenizers]
        )
        return {
            each.name: unit_tier(self.parts, each, found[each, FREE], features.speech) if found else []
            for each in tokenizers
        }

    @cached_property
    def _unit_scorer(self) -> "UnitScorer":
        from sublid.systems.unit_scores import UnitScorer

        return UnitScorer(self.parts)

    def _raw_scores(self, features: Features, scores: list[Score]) -> Iterator[tuple[str, Floats]]:
        for score in (score for score in scores if score.is_linear):
            linear = self.parts.arrays(f"linear/{score.name}.npz", Linear)
            yield score.name, linear_score(linear, rows_of(self.parts, score, features))
        if others := [score for score in scores if not score.is_linear]:
            from sublid.systems.unit_scores import FREE, searches_of

            searches = searches_of(others) + [(tokenizer, FREE) for tokenizer in decoded_tokenizers(others)]
            decodings = self._unit_scorer.decode(self.parts.frontend.pieces(features), searches)
            yield from ((score.name, self._unit_scorer.score(score, decodings)) for score in others)

    def _chunks(
        self, blocks: Iterable[Floats], system: str
    ) -> tuple[list[tuple[float, float]], list[Floats]]:
        """The times of the speech in each short chunk that has any, and the chunk's log posteriors."""
        frontend, position, times, rows = self.parts.frontend, 0, [], []
        for samples in cut_at_pauses(
            blocks, _CHUNK_SECONDS * frontend.sample_rate, frontend.sample_rate // 100
        ):
            features = frontend.extract([samples], insist=True)
            if len(spoken := np.flatnonzero(features.speech)):
                edges = (position + frontend.shift * (spoken[[0, -1]] + (0, 1))) / frontend.sample_rate
                times.append((float(edges[0]), float(edges[1])))
                rows.append(self.log_posteriors(features, [system])[system])
            position += len(samples)
        return times, rows

    def _stream(self, audio: Audio, sample_rate: int | None, channel: int | None) -> Iterator[Floats]:
        rate = self.parts.frontend.sample_rate
        if isinstance(audio, str | os.PathLike):
            return stream_audio(Source(os.fspath(audio), channel=channel), rate)
        if sample_rate is None:
            raise SublidError("samples need their sample_rate")
        return stream_samples(audio, sample_rate, rate, channel)
