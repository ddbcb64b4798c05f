"""The one path from speech to scores: pieces go in, scored windows come out, and a pool adds them up."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.decoding.paths import Decoding
from sublid.features.frontend import Piece, Window
from sublid.features.splitting import parts_of
from sublid.systems.parts import Parts
from sublid.systems.scorers.base import Evidence, Heard, Scorer
from sublid.systems.searches import Search, decode

LEAST_SPEECH = 0.5  # seconds
NO_SPEECH, TOO_LITTLE_SPEECH, UNKNOWN_LANGUAGE = "no speech", "too little speech", "unknown language"
_CONTEXT_UNITS = 48  # enough for the longest n-gram over the longest phrases


@dataclass(frozen=True)
class ScoredWindow:
    """`evidence` is by scorer. `novelty` is above 0 for speech unlike every known language."""

    window: Window
    evidence: Mapping[str, Evidence]
    novelty: float


class Listener:
    """Scores the consecutive pieces of one recording. The `detector` is the scorer that judges novelty."""

    def __init__(self, parts: Parts, scorers: Sequence[Scorer], detector: Scorer | None = None) -> None:
        self._parts, self._scorers, self._detector = parts, scorers, detector
        self.searches = {search for scorer in scorers for search in scorer.searches()}
        self._before: dict[Search, Ints] = {}
        self.decodings: Mapping[Search, Decoding] = {}  # of the latest piece

    def score(self, piece: Piece, known: Mapping[Search, Decoding] | None = None) -> Iterator[ScoredWindow]:
        """`known` holds decodings of the piece that have been made already."""
        if not piece.windows:
            return
        heard = Heard(self._parts, piece, dict(known or {}), self._before)
        if missing := self.searches - heard.decodings.keys():
            heard.decodings.update(decode(self._parts, heard.speech, missing))
        evidence = {scorer.name: scorer.evidence(heard) for scorer in self._scorers}
        self.decodings = heard.decodings
        self._before = {search: found.units[-_CONTEXT_UNITS:] for search, found in heard.decodings.items()}
        for number, window in enumerate(piece.windows):
            novelty = self._detector.novelty(self._parts, window) if self._detector else -np.inf
            yield ScoredWindow(window, {name: own[number] for name, own in evidence.items()}, novelty)

    def score_in_parts(self, piece: Piece) -> list[ScoredWindow]:
        """As `score`, with a long window cut into parts that are heard alone, so that turns can be found.

        Their evidence is moved alike until it adds up to the piece's, which is what the model was fitted for.
        """
        fresh, wholes = Listener(self._parts, self._scorers, self._detector), list(self.score(piece))
        if len(parts := parts_of(self._parts.frontend, piece)) == 1:
            return wholes
        alone = [scored for part in parts for scored in fresh.score(part)]
        windows, sums = [scored.window for scored in alone], Pool(alone).evidence
        rests = {name: (own - sums[name]).shared_among(windows) for name, own in wholes[0].evidence.items()}
        return [
            replace(scored, evidence={name: own + rests[name][n] for name, own in scored.evidence.items()})
            for n, scored in enumerate(alone)
        ]

    def pool(self, pieces: Iterable[Piece]) -> "Pool":
        return Pool(window for piece in pieces for window in self.score(piece))


class Pool:
    """The sum of any number of scored windows, in constant memory."""

    def __init__(self, windows: Iterable[ScoredWindow] = ()) -> None:
        self.evidence: dict[str, Evidence] = {}
        self._seconds = self.weight = self._novelty = 0.0
        self.add(windows)

    def add(self, windows: Iterable[ScoredWindow]) -> None:
        for scored in windows:
            seconds, weight = scored.window.speech_seconds, scored.window.weight
            self._take(scored.evidence, seconds, weight, weight * scored.novelty)

    def __add__(self, other: "Pool") -> "Pool":
        pool = Pool()
        for part in (self, other):
            pool._take(part.evidence, part._seconds, part.weight, part._novelty)
        return pool

    def _take(self, evidence: Mapping[str, Evidence], seconds: float, weight: float, novelty: float) -> None:
        self._seconds += seconds
        self.weight += weight
        self._novelty += novelty
        for name, own in evidence.items():
            self.evidence[name] = self.evidence[name] + own if name in self.evidence else own

    @property
    def speech_seconds(self) -> float:
        return round(self._seconds, 3)

    @property
    def novelty(self) -> float:
        return self._novelty / self.weight if self.weight else -np.inf

    @property
    def scores(self) -> dict[str, Floats]:
        return {name: evidence.score for name, evidence in self.evidence.items()}


def reason_for_no_answer(speech_seconds: float, novelty: float, force: bool = False) -> str | None:
    """Why no language is named, or None if one is. `identify`, `evaluate` and the stages all ask here."""
    if not speech_seconds:
        return NO_SPEECH
    if force:
        return None
    if speech_seconds < LEAST_SPEECH:
        return TOO_LITTLE_SPEECH
    return UNKNOWN_LANGUAGE if novelty > 0 else None
