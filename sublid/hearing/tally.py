"""Sorts a recording's scored windows by language as they come, in memory that does not grow with it."""

import copy
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from sublid.arrays import Floats
from sublid.backends.turns import best_path, leaders
from sublid.hearing.judge import Judge
from sublid.systems.windows import Pool, ScoredWindow

_LAG = 8  # a window's class is settled when so many more have come on its channel


@dataclass(frozen=True)
class Share:
    """The speech in one language, or with `answer` None in unknown ones, and the classes of its windows."""

    answer: int | None
    pool: Pool
    classes: list[int]


class Tally:
    """A window's class is a language or the unknown one. `settled` hears of each window with its class."""

    def __init__(self, judge: Judge, settled: Callable[[ScoredWindow, int], None] | None = None) -> None:
        self.judge, self._settled = judge, settled
        self._pools: dict[int, Pool] = {}
        self._waiting: dict[int | None, list[tuple[ScoredWindow, Floats]]] = {}
        self._last: dict[int | None, int] = {}

    def fork(self) -> Self:
        """A copy that goes on by itself, and tells nobody of its windows."""
        other = copy.copy(self)
        other._pools, other._waiting, other._last = dict(self._pools), dict(self._waiting), dict(self._last)
        other._settled = None
        return other

    def add(self, scored: ScoredWindow) -> None:
        channel, row = scored.window.channel, self.judge.opinion(Pool([scored])).with_unknown()
        self._waiting[channel] = [*self._waiting.get(channel, ()), (scored, row)]
        if len(self._waiting[channel]) > _LAG:
            self._settle(channel, 1)

    def settle(self) -> None:
        """What comes next is not the continuation of what has come."""
        for channel in self._waiting:
            self._settle(channel, _LAG)
        self._waiting, self._last = {}, {}

    def _settle(self, channel: int | None, count: int) -> None:
        windows, rows = zip(*self._waiting[channel])
        seconds = np.array([scored.window.weight for scored in windows])
        for scored, found in zip(
            windows[:count], best_path(np.array(rows), seconds, self._last.get(channel)).tolist()
        ):
            self._pools[found] = self._pools.get(found, Pool()) + Pool([scored])
            self._last[channel] = found
            if self._settled:
                self._settled(scored, found)
        self._waiting[channel] = self._waiting[channel][count:]

    def shares(self) -> list[Share]:
        """Of all the windows so far, the largest first. Speech in one language is judged as one pool."""
        self.settle()
        groups = [[found] for found in self._pools]
        if len(groups) > 1:
            rows = np.array([self.judge.opinion(pool).with_unknown() for pool in self._pools.values()])
            groups = _joined(groups, leaders(rows, np.array([pool.weight for pool in self._pools.values()])))
        answers = [self.judge.answer(self.judge.opinion(self._pooled(group))) for group in groups]
        joined = zip(dict.fromkeys(answers), _joined(groups, answers))
        shares = [Share(answer, self._pooled(group), group) for answer, group in joined]
        return sorted(shares, key=lambda share: -share.pool.weight)

    def _pooled(self, classes: list[int]) -> Pool:
        return sum((self._pools[found] for found in classes), Pool())


def _joined(groups: list[list[int]], keys: list[int] | list[int | None]) -> list[list[int]]:
    joined: dict[int | None, list[int]] = defaultdict(list)
    for group, key in zip(groups, keys):
        joined[key] += group
    return list(joined.values())
