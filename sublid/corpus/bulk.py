"""Work that makes millions of small objects, all of which stay."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEVER = 1 << 30


@contextmanager
def in_bulk() -> Iterator[None]:
    """Seeks reference cycles only among new objects, and not among all of a corpus's rows again and again."""
    thresholds = gc.get_threshold()
    gc.set_threshold(thresholds[0], _NEVER, _NEVER)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
