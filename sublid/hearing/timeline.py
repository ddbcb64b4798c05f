"""The spans of a recording: its windows' stretches of speech, joined across quiet pauses."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sublid.features.frontend import Frontend, Piece
from sublid.features.runs import runs_of
from sublid.hearing.answers import Span
from sublid.hearing.judge import Judge
from sublid.hearing.tally import Share
from sublid.systems.windows import Pool, ScoredWindow

_LONGEST_PAUSE, _LONGEST_SOUND = 5.0, 1.5  # seconds that a span may bridge: in all, and of other sound
_LOUD = 0.05  # of the speech's power


@dataclass(frozen=True)
class _Stretch:
    """`sound` is the seconds of loud non-speech that its channel has had before it."""

    start: float
    end: float
    sound: float


class Timeline:
    """It hears of each piece with its windows, and later of each window's class, in the same order."""

    def __init__(self, frontend: Frontend) -> None:
        self._frontend = frontend
        self._sound: dict[int | None, float] = defaultdict(float)
        self._stretches: dict[int | None, deque[list[_Stretch]]] = defaultdict(deque)
        self._windows: dict[int | None, list[tuple[list[_Stretch], Pool, int]]] = defaultdict(list)

    def add_piece(self, piece: Piece, windows: Sequence[ScoredWindow]) -> None:
        assert piece.samples is not None
        shift, seconds, channel = self._frontend.shift, self._frontend.frame_shift, windows[0].window.channel
        power = piece.samples[: len(piece.speech) * shift].reshape(-1, shift).var(axis=1)
        loud = ~piece.speech & (power > _LOUD * power[piece.speech].mean())
        sound = self._sound[channel] + seconds * np.cumsum(loud)
        self._sound[channel] = float(sound[-1])
        for window in (scored.window for scored in windows):
            first, end = (round(time / seconds) - piece.first for time in (window.start, window.end))
            self._stretches[channel].append(
                [
                    _Stretch((piece.first + start) * seconds, (piece.first + stop) * seconds, sound[start])
                    for start, stop in (first + runs_of(piece.speech[first:end])).tolist()
                ]
            )

    def add_class(self, scored: ScoredWindow, found: int) -> None:
        channel = scored.window.channel
        self._windows[channel].append((self._stretches[channel].popleft(), Pool([scored]), found))

    def spans(self, shares: Sequence[Share], judge: Judge, languages: Sequence[str]) -> list[Span]:
        """In order of their starts. A span's score is that of the windows that it touches."""
        answers, spans = {found: share.answer for share in shares for found in share.classes}, []
        for channel, windows in self._windows.items():
            joined: list[tuple[_Stretch, int | None, dict[int, Pool]]] = []
            for number, (stretches, pool, found) in enumerate(windows):
                for stretch in stretches:
                    pools: dict[int, Pool] = {}
                    if joined and joined[-1][1] == answers[found] and _goes_on(joined[-1][0], stretch):
                        earlier, _, pools = joined.pop()
                        stretch = replace(stretch, start=earlier.start)
                    pools[number] = pool
                    joined.append((stretch, answers[found], pools))
            for stretch, answer, pools in joined:
                score = _score(list(pools.values()), answer, judge)
                language = None if answer is None else languages[answer]
                spans.append(Span(round(stretch.start, 2), round(stretch.end, 2), language, score, channel))
        return sorted(spans, key=lambda span: span.start)


def _score(pools: list[Pool], answer: int | None, judge: Judge) -> float:
    """Unknown speech may be in several languages, so its windows are judged one by one."""
    parts = pools if answer is None else [sum(pools, Pool())]
    scores = [judge.score(judge.opinion(pool), answer) for pool in parts]
    return float(np.average(scores, weights=[pool.weight for pool in parts]))


def _goes_on(earlier: _Stretch, later: _Stretch) -> bool:
    return later.start - earlier.end <= _LONGEST_PAUSE and later.sound - earlier.sound <= _LONGEST_SOUND
