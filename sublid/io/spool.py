"""Random access to audio that can only be decoded from its start."""

import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from sublid.arrays import Floats
from sublid.errors import SublidError
from sublid.io.recording import Recording
from sublid.io.source import AudioError

_SAMPLE_BYTES = 4


@contextmanager
def temporary_room(what: str) -> Iterator[None]:
    """A failure to write a temporary file is no fault of the audio's."""
    try:
        yield
    except OSError as error:
        raise SublidError(
            f"cannot keep {what} in {tempfile.gettempdir()} ({error.strerror}); "
            "set TMPDIR to a folder with more room"
        ) from None


class Spool(Recording):
    """Keeps the float32 samples of `decode()`, as far as they were asked for, in a nameless temporary file."""

    channels, seconds, exact = 1, 0.0, True

    def __init__(self, decode: Callable[[], Iterator[Floats]], rate: int) -> None:
        self.rate = rate
        self._decode, self._lock = decode, threading.Lock()
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._blocks, self._length = decode(), 0
        self._fault: str | None = None

    def blocks(self, first: int, size: int) -> Iterator[Floats]:
        while True:
            with self._lock:
                self._extend(first + size)
                count = min(size, self._length - first)
                if count <= 0:
                    break
                content = os.pread(self._file.fileno(), count * _SAMPLE_BYTES, first * _SAMPLE_BYTES)
            yield np.frombuffer(content, np.float32)[None].copy()
            first += count
        if self._fault:
            raise AudioError(self._fault)

    def _extend(self, length: int) -> None:
        try:
            while self._length < length and (block := next(self._blocks, None)) is not None:
                self._append(block)
        except AudioError as error:
            self._fault = error.reason
        except BaseException:  # the decoder has ended or lost a block, and the recording has not
            self._blocks, self._length = self._decode(), 0
            raise

    def _append(self, block: Floats) -> None:
        rest, offset = memoryview(block.tobytes()), self._length * _SAMPLE_BYTES
        with temporary_room("decoded audio"):
            while rest:
                written = os.pwrite(self._file.fileno(), rest, offset)
                rest, offset = rest[written:], offset + written
        self._length += len(block)
