"""The bytes of an audio file, wherever they are kept, for any number of readers at once."""

import io
import os
import stat
import subprocess
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from sublid.io.audio_archives import entry_bounds, holding_file, split_offset
from sublid.io.pipe import Pipe
from sublid.io.source import PIPES_REFUSED, AudioError, Source
from sublid.io.spool import temporary_room

MAX_PIPE_BYTES = 8 * 2**30


@dataclass(frozen=True)
class Content:
    """`fetch(offset, size)` gives bytes. `path` is set if they are a whole regular file.

    `notes` keeps what a pass over the bytes has found, for the next reader.
    """

    fetch: Callable[[int, int], bytes]
    size: int
    path: Path | None = None
    notes: dict[Any, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.size <= 0:
            raise AudioError("is empty")

    def read(self, offset: int, size: int) -> bytes:
        size = min(size, self.size - offset)
        return self.fetch(offset, size) if size > 0 else b""

    def part(self, start: int, end: int) -> "Content":
        return Content(lambda offset, size: self.fetch(start + offset, size), end - start)


class Reader(io.RawIOBase):
    """A file over the content. It has no name, so that no decoder is misled by an extension."""

    def __init__(self, content: Content) -> None:
        self._content, self._position = content, 0

    def read(self, size: int = -1) -> bytes:
        data = self._content.read(self._position, self._content.size if size < 0 else size)
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._content.size)[whence])
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


@contextmanager
def errors_naming(name: str) -> Iterator[None]:
    """Any failure to read becomes an AudioError with the input's name."""
    try:
        yield
    except AudioError as error:
        raise AudioError(error.reason, name) from None
    except OSError as error:
        raise AudioError(f"cannot be read ({error.strerror or error})", name) from None


def source_content(source: Source, stack: ExitStack, allow_pipes: bool, fifos: bool = False) -> Content:
    """Valid until `stack` closes. `allow_pipes` is about commands; `fifos` admits paths that can be read only once."""
    if source.command:
        if not allow_pipes:
            raise AudioError(PIPES_REFUSED)
        return _command_output(source.path)
    name, entry = split_offset(source.path)
    path = Path(name)
    try:
        status = path.stat()
    except ValueError as error:
        raise AudioError(f"is not a possible file name here ({error})") from None
    if fifos and stat.S_ISFIFO(status.st_mode):
        return file_content(stack.enter_context(path.open("rb")), stack)
    if not stat.S_ISREG(status.st_mode):
        raise AudioError("is not a regular file" + " or a pipe" * fifos)
    descriptor = os.open(path, os.O_RDONLY)
    stack.callback(os.close, descriptor)
    whole = Content(
        lambda offset, size: os.pread(descriptor, size, offset),
        status.st_size,
        path,
        _notes(_version(status)),
    )
    if entry is None:
        return whole
    start, end = entry_bounds(whole.read, entry)
    return whole.part(start, min(end, whole.size))


def memory_content(data: bytes | bytearray | memoryview) -> Content:
    whole = bytes(data)
    return Content(lambda offset, size: whole[offset : offset + size], len(whole))


def file_content(file: IO[bytes], stack: ExitStack) -> Content:
    """From the file's position to its end. One that cannot seek is copied to a nameless temporary file."""
    pipe = Pipe(file)
    if pipe.is_device():
        raise AudioError("is a device, which has no end")
    if not (hasattr(file, "seekable") and file.seekable()):
        file = _copied(pipe, stack)
    start = file.tell()
    file.seek(0, os.SEEK_END)

    def fetch(offset: int, size: int) -> bytes:
        file.seek(start + offset)
        return Pipe(file).take(size)

    return Content(fetch, file.tell() - start)


def _copied(pipe: Pipe, stack: ExitStack) -> IO[bytes]:
    with temporary_room("a pipe's audio"):
        copy = stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
    while data := pipe.read(2**20):
        if copy.tell() + len(data) > MAX_PIPE_BYTES:
            raise AudioError(f"is a pipe of over {MAX_PIPE_BYTES / 2**30:g} GiB; save it to a file first")
        with temporary_room("a pipe's audio"):
            while data:
                data = data[copy.write(data) :]
    copy.seek(0)
    return copy


def file_version(source: Source) -> tuple[int, ...]:
    """Changes when the source's file is replaced or written to. A command's output is taken to be constant."""
    return () if source.command else _version(Path(holding_file(source.path)).stat())


def _version(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=8)
def _notes(version: tuple[int, ...]) -> dict[Any, Any]:
    """Shared by a file's segments, each of which opens it."""
    return {}


@lru_cache(maxsize=2)
def _command_output(command: str) -> Content:
    """Runs a Kaldi pipe into a nameless temporary file, which the recording's next segments use too."""
    with temporary_room("a command's audio"):
        output = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command.removesuffix("|")],
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.PIPE,
    )
    if done.returncode:
        output.close()
        complaint = " ".join(done.stderr.decode(errors="replace").split())[-200:]
        raise AudioError(f"failed with status {done.returncode}: {complaint}".removesuffix(": "))

    def fetch(offset: int, size: int) -> bytes:
        return os.pread(output.fileno(), size, offset)

    weakref.finalize(fetch, output.close)
    return Content(fetch, os.fstat(output.fileno()).st_size)
