"""`sublid identify --live`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from sublid.commands.shared import STANDARD_INPUT
from sublid.io.damage import Damage
from sublid.io.live import live_blocks
from sublid.model import Identification, Model

_READING = ("sample_rate", "raw_format", "track")


def updates(model: Model, path: str, options: dict[str, Any]) -> Iterator[tuple[Identification, bool]]:
    """Each new verdict, and whether it is the final one. Ctrl-C ends the audio, and a second one the command."""
    rate, damage, stopped = model.parts.frontend.sample_rate, Damage(strict=False), False
    stream = model.stream(rate, **{key: options[key] for key in options.keys() - {*_READING, "max_seconds"}})

    def stop(*_: object) -> None:
        nonlocal stopped
        stopped = True
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with ExitStack() as stack:
        file = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(Path(path).open("rb"))
        signal.signal(signal.SIGINT, stop)
        heard = 0.0
        for block in live_blocks(file, rate, damage=damage, **{key: options[key] for key in _READING}):
            # A file comes in large blocks, and gets as many updates as a microphone would.
            for first in range(0, block.shape[1], rate):
                if (found := stream.push(block[:, first : first + rate].T)).speech_seconds != heard:
                    heard = found.speech_seconds
                    yield found, False
            if stopped:
                break
    yield replace(stream.close(), warning=damage.reason), True
