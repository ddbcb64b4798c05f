"""Shows on standard error how far some work is: a bar on a terminal, and otherwise a line now and then."""

import sys
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

T = TypeVar("T")
_SECONDS_BETWEEN_LINES = 30


def shown(items: Iterable[T], label: str, total: int | None = None, done: int = 0) -> Iterator[T]:
    """Passes on the items, and counts them after `label`. `done` of the `total` came before these."""
    if sys.stderr.isatty():
        from tqdm import tqdm

        tqdm.monitor_interval = 0  # no thread, since workers are forked
        yield from tqdm(items, label, total, leave=False, initial=done, smoothing=0.02)
        return
    started = last = time.monotonic()
    for count, each in enumerate(items, 1):
        if (now := time.monotonic()) - last >= _SECONDS_BETWEEN_LINES:
            line, last = f"{label}: {done + count}", now
            if total:
                left = timedelta(seconds=round((now - started) * (total - done - count) / count))
                line += f" of {total}, about {left} to go"
            print(line, file=sys.stderr)
        yield each
