"""A packed model, and the Python API on top of it."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sublid.arrays import Floats
from sublid.backends.calibration import log_softmax
from sublid.backends.timeline import join_spans, smooth
from sublid.errors import SublidError
from sublid.features.frontend import Frontend, Piece, open_frontend
from sublid.io.audio import stream_audio, stream_samples
from sublid.io.source import Source
from sublid.languages import find_label
from sublid.models.manifest import damaged, read_manifest
from sublid.models.names import DEFAULT_MODEL
from sublid.models.ready_made import find_model
from sublid.systems.decisions import Decider
from sublid.systems.names import FUSION, main_system
from sublid.systems.parts import Parts
from sublid.systems.scorers.base import tokenizers_of
from sublid.systems.searches import TimedUnits, tokenize, unit_tier
from sublid.systems.tokenizers import Tokenizer
from sublid.systems.windows import UNKNOWN_LANGUAGE, Listener, Pool, reason_for_no_answer

_TIMELINE_SECONDS = 3

Audio = str | os.PathLike[str] | Source | ArrayLike
Glimpse = tuple[tuple[float, float], Floats]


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


def _spans(glimpses: Sequence[Glimpse], names: Sequence[str]) -> list[Span]:
    if not glimpses:
        return []
    times, log_posteriors = zip(*glimpses)
    joined = join_spans(list(times), smooth(np.array(log_posteriors)))
    return [Span(round(start, 2), round(end, 2), names[number]) for start, end, number in joined]


class Model:
    """`languages` is in the order of all score vectors. Files are read when they are first needed."""

    def __init__(self, folder: str | os.PathLike[str] = DEFAULT_MODEL) -> None:
        self.folder = find_model(folder)
        self.manifest = read_manifest(self.folder)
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
        listener, pool, glimpses = self._listener([system]), Pool(), list[Glimpse]()
        glancing = self.parts.frontend.for_recording()
        for piece in self._voiced(self._stream(audio, sample_rate, channel), channel=channel):
            pool.add(listener.score(piece))
            if timeline:
                glimpses += self._glimpses(glancing, piece, system, channel)
        reason = reason_for_no_answer(pool.speech_seconds, pool.novelty, force)
        if reason not in (None, UNKNOWN_LANGUAGE):
            return Identification(None, None, pool.speech_seconds, reason, [] if timeline else None)
        posteriors = np.exp(log_softmax((self.log_posteriors(pool, system) + log_priors)[allowed]))
        scores = dict(zip(names, posteriors.tolist()))
        language = None if reason else names[int(posteriors.argmax())]
        spans = (
            _spans([(times, (row + log_priors)[allowed]) for times, row in glimpses], names)
            if timeline
            else None
        )
        return Identification(language, scores, pool.speech_seconds, reason, spans)

    def tokenize(
        self,
        audio: Audio,
        sample_rate: int | None = None,
        *,
        tokenizer: str | None = None,
        channel: int | None = None,
    ) -> dict[str, TimedUnits]:
        """Each tokenizer's units, or one's, as (start, end, unit) in seconds."""
        chosen = [each for each in self.tokenizers if tokenizer in (None, each.name)]
        if not chosen:
            known = ", ".join(each.name for each in self.tokenizers) or "none"
            raise SublidError(f"no such tokenizer; the model has {known}")
        return self.unit_tiers(self.parts.frontend.pieces(self._stream(audio, sample_rate, channel)), chosen)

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

    def listen(self, blocks: Iterable[Floats], systems: Sequence[str]) -> Pool:
        """What `identify` decides from, for audio at the front end's rate and for several systems at once."""
        return self._listener(systems).pool(self._voiced(blocks))

    def log_posteriors(self, pool: Pool, system: str) -> Floats:
        """[N], under equal priors; uniform without speech."""
        if not pool.speech_seconds:
            return log_softmax(np.zeros(len(self.languages)))
        raw = {name: scores[None] for name, scores in pool.scores.items()}
        return self._decider.log_posteriors(system, raw, np.array([pool.speech_seconds]))[0]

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

    def _listener(self, systems: Sequence[str]) -> Listener:
        """It computes only the scores that these systems need."""
        names = dict.fromkeys(name for system in systems for name in self._decider.inputs(system))
        return Listener(self.parts, [self._scorers[name] for name in names], self._detector)

    def _voiced(self, blocks: Iterable[Floats], channel: int | None = None) -> Iterator[Piece]:
        frontend = self.parts.frontend
        return filter(frontend.has_voice, frontend.pieces(blocks, channel=channel))

    def _glimpses(
        self, frontend: Frontend, piece: Piece, system: str, channel: int | None
    ) -> Iterator[Glimpse]:
        """The times and log posteriors of short windows of a piece, each heard alone, which can place a turn."""
        assert piece.samples is not None
        for short in filter(
            frontend.has_voice, frontend.pieces([piece.samples], _TIMELINE_SECONDS, piece.first, channel)
        ):
            pool = self._listener([system]).pool([short])
            yield (short.windows[0].start, short.windows[-1].end), self.log_posteriors(pool, system)

    def _stream(self, audio: Audio, sample_rate: int | None, channel: int | None) -> Iterator[Floats]:
        rate = self.parts.frontend.sample_rate
        if isinstance(audio, Source):
            return stream_audio(audio, rate, allow_pipes=True)
        if isinstance(audio, str | os.PathLike):
            return stream_audio(Source(os.fspath(audio), channel=channel), rate)
        if sample_rate is None:
            raise SublidError("samples need their sample_rate")
        return stream_samples(audio, sample_rate, rate, channel)
