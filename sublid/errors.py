"""The errors that users are meant to read, and how a command shows them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class SublidError(Exception):
    """Bad input or settings. The message says what is wrong, where, and what to do."""


@contextmanager
def reported() -> Iterator[None]:
    """Ends a command with one message, not a traceback, on a user's error or Ctrl-C."""
    try:
        yield
    except BrokenPipeError:
        sys.stderr.close()
        sys.exit(141)
    except (SublidError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)
