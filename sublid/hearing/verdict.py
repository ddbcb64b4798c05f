"""The verdict on one recording, with its shares and timeline, all read from the same windows."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np

from sublid.backends.calibration import log_softmax
from sublid.features.frontend import Frontend
from sublid.hearing.answers import UNKNOWN, Identification
from sublid.hearing.ear import Heard
from sublid.hearing.judge import Judge, Opinion
from sublid.hearing.tally import Tally
from sublid.hearing.timeline import Timeline
from sublid.systems.windows import UNKNOWN_LANGUAGE, reason_for_no_answer


class Verdict:
    """Gives spans only with `timeline`, since those need memory for every window."""

    def __init__(self, judge: Judge, languages: Sequence[str], frontend: Frontend, timeline: bool) -> None:
        self._judge, self._languages = judge, languages
        self._timeline = Timeline(frontend) if timeline else None
        self.tally = Tally(judge, self._timeline.add_class if self._timeline else None)
        self.speech_seconds = 0.0

    def fork(self) -> Self:
        """A copy that goes on by itself, without a timeline."""
        other = copy.copy(self)
        other._timeline, other.tally = None, self.tally.fork()
        return other

    def add(self, heard: Heard) -> None:
        for piece, windows in heard:
            if self._timeline:
                self._timeline.add_piece(piece, windows)
            for scored in windows:
                self.speech_seconds += scored.window.speech_seconds
                self.tally.add(scored)

    def leading(self) -> Opinion:
        """On the speech of the largest share, which names the recording's language. It is uniform without speech."""
        if not (shares := self.tally.shares()):
            return Opinion(log_softmax(np.zeros(len(self._languages))), -np.inf)
        return self._judge.opinion(shares[0].pool)

    def close(self) -> Identification:
        """The scores of speech in several languages are those of each part, weighted by its share."""
        judge, languages, seconds = self._judge, self._languages, round(self.speech_seconds, 3)
        if reason := reason_for_no_answer(seconds, 0, judge.force):
            return Identification(None, None, seconds, reason, [] if self._timeline else None)
        shares = self.tally.shares()
        weights = np.array([share.pool.weight for share in shares])
        scored = [share for share in shares if share.answer is not None] or shares
        posteriors = np.average(
            [judge.posteriors(judge.opinion(share.pool)) for share in scored],
            axis=0,
            weights=[share.pool.weight for share in scored],
        )
        parts: dict[str, float] = {}
        for share, weight in zip(shares, (weights / weights.sum()).tolist()):
            name = UNKNOWN if share.answer is None else languages[share.answer]
            parts[name] = parts.get(name, 0) + weight  # a model may have a language called unknown
        answer, allowed = shares[0].answer, np.flatnonzero(np.isfinite(judge.log_priors))
        return Identification(
            None if answer is None else languages[answer],
            {languages[number]: float(posteriors[number]) for number in allowed.tolist()},
            seconds,
            UNKNOWN_LANGUAGE if answer is None else None,
            self._timeline.spans(shares, judge, languages) if self._timeline else None,
            parts,
        )
