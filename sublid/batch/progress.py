"""Shows on standard error how far a batch is: a bar on a terminal, and otherwise a line now and then."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
_SECONDS_BETWEEN_LINES = 30


def shown(inputs: Iterable[T], state: str, total: int | None = None, done: int = 0) -> Iterator[T]:
    """Passes on what comes for each input as it reaches `state`. `done` had reached it before."""
    if sys.stderr.isatty():
        tqdm.monitor_interval = 0  # no thread, since workers are forked
        yield from tqdm(inputs, state, total, leave=False, initial=done, unit=" inputs", smoothing=0.02)
        return
    started = last = time.monotonic()
    for count, each in enumerate(inputs, 1):
        if (now := time.monotonic()) - last >= _SECONDS_BETWEEN_LINES:
            line, last = f"{done + count} inputs {state}", now
            if total:
                left = tqdm.format_interval((now - started) * (total - done - count) / count)
                line += f" of {total}, about {left} to go"
            print(line, file=sys.stderr)
        yield each
