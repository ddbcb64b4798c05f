"""Whatever a caller has for audio, as blocks of unmixed channels. Damage costs only what it destroyed."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any, BinaryIO, TypeAlias

from numpy.typing import ArrayLike

from sublid.arrays import Floats
from sublid.io.content import Content, errors_naming, file_content, memory_content, source_content
from sublid.io.damage import Damage
from sublid.io.decoders import open_content
from sublid.io.pipe import file_name
from sublid.io.raw import check_raw_format
from sublid.io.recording import ArrayRecording, Recording, check_part, check_single_track
from sublid.io.samples import MAX_HOURS, channel_rows, check_limits, clipped, resampled, sample_array
from sublid.io.source import AudioError, Source

Audio: TypeAlias = str | os.PathLike[str] | Source | bytes | bytearray | memoryview | BinaryIO | ArrayLike


class Input:
    """Opened audio, which can be read any number of times until `open_input` ends."""

    def __init__(self, reopen: Callable[[], Recording], part: Source, damage: Damage) -> None:
        self._reopen, self._part, self._damage = reopen, part, damage
        self._unread = [reopen()]
        self._channels = self._unread[0].channels
        self._length: float | None = None
        self.name, self.channel = part.path, part.channel

    @property
    def damage(self) -> str | None:
        """Why only part could be read, as far as reading has shown, worded to follow the input's name."""
        return self._damage.reason

    def seconds(self) -> float:
        """The length: from the header where that can be trusted, and otherwise from one cheap pass."""
        if self._length is None:
            with self._recording() as recording:
                length = recording.length()
                check_limits(recording.rate, recording.channels, length)
            self._length = length
        return max(0.0, min(self._length, self._part.end or math.inf) - self._part.start)

    def blocks(self, rate: int, start: float = 0.0, end: float | None = None) -> Iterator[Floats]:
        """Float32 [channels, frames] in [-1, 1] at `rate`, from `start` to `end` seconds or the input's end.

        In a lossy codec, a later start is found to within some hundredths of a second.
        """
        part, empty = self._part, True
        with self._recording() as recording:
            if end != start:
                check_part(start, end)
            first = part.start + start
            last = min(part.end or math.inf, math.inf if end is None else part.start + end)
            if first >= min(last, 3600 * MAX_HOURS):
                return
            blocks = recording.part(first, None if last == math.inf else last, part.channel, False)
            for block in resampled(blocks, recording.rate, rate):
                empty = False
                yield clipped(block)
            if empty and not start:
                raise AudioError(self.damage or "holds no samples")

    @contextmanager
    def _recording(self) -> Iterator[Recording]:
        with (
            errors_naming(self._part.path),
            closing(self._unread.pop() if self._unread else self._reopen()) as recording,
        ):
            yield recording

    def _close(self) -> None:
        while self._unread:
            self._unread.pop().close()
        self._reopen = _closed


def _closed() -> Recording:
    raise AudioError("is closed")


@contextmanager
def open_input(
    audio: Audio,
    *,
    sample_rate: int | None = None,
    channel: int | None = None,
    track: int | None = None,
    raw_format: str | None = None,
) -> Iterator[Input]:
    """Opens a path, a Source, the bytes of a file, a binary file from its position, or an array of samples.

    `sample_rate` is that of an array, or of a file without a header, which then holds mono samples in
    `raw_format`. `channel` and `track` count from 0. A Source's command is run.
    """
    check_raw_format(raw_format, sample_rate)
    given: Any = Source(os.fsdecode(audio)) if isinstance(audio, str | os.PathLike) else audio
    part = given if isinstance(given, Source) else Source(file_name(given) if hasattr(given, "read") else "")
    if channel is not None:
        part = Source(part.path, part.start, part.end, channel)
    damage = Damage(strict=False)
    with ExitStack() as stack:
        with errors_naming(part.path):
            check_part(part.start, part.end)
            content: Content | None
            if isinstance(given, Source):
                content = source_content(given, stack, allow_pipes=True, fifos=True)
            elif isinstance(given, bytes | bytearray | memoryview) and memoryview(given).itemsize == 1:
                content = memory_content(given)
            else:
                content = file_content(given, stack) if hasattr(given, "read") else None
            reopen: Callable[[], Recording]
            if content:
                reopen = partial(open_content, content, part.path, damage, track, sample_rate, raw_format)
            elif sample_rate is None:
                raise AudioError("samples need their sample_rate")
            else:
                check_single_track(track)
                reopen = partial(ArrayRecording, sample_array(given), sample_rate)
            opened = Input(reopen, part, damage)
            stack.callback(opened._close)
            channel_rows(part.channel, opened._channels)
        yield opened
