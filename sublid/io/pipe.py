"""A caller's binary file, read forwards as its bytes arrive."""

import io
import os
import stat
from typing import IO

from sublid.io.source import AudioError

_TEXT_MODE = "is open in text mode; open it with 'rb', or use sys.stdin.buffer"


class Pipe:
    """It never closes the file, and waits for no more bytes than it must."""

    def __init__(self, file: IO[bytes]) -> None:
        if isinstance(file, io.TextIOBase):
            raise AudioError(_TEXT_MODE)
        if getattr(file, "closed", False):
            raise AudioError("is closed")
        self._file, self._held = file, b""

    def is_device(self) -> bool:
        try:
            return stat.S_ISCHR(os.fstat(self._file.fileno()).st_mode)
        except (AttributeError, OSError):  # a file in memory, or from the network
            return False

    def read(self, size: int) -> bytes:
        """Up to `size` bytes, and none only at the end."""
        return self.take(min(size, len(self._held))) if self._held else self._arrived(size)

    def peek(self, size: int) -> bytes:
        """`size` bytes, or fewer at the end, which stay to be read."""
        parts, count = [self._held], len(self._held)
        while count < size and (data := self._arrived(size - count)):
            parts.append(data)
            count += len(data)
        self._held = b"".join(parts)
        return self._held[:size]

    def take(self, size: int) -> bytes:
        """`size` bytes, or fewer at the end."""
        data = self.peek(size)
        self._held = self._held[size:]
        return data

    def _arrived(self, size: int) -> bytes:
        data = getattr(self._file, "read1", self._file.read)(size)
        if isinstance(data, str):
            raise AudioError(_TEXT_MODE)
        if data is None:
            raise AudioError("is in non-blocking mode")
        return data


def file_name(file: object) -> str:
    name = getattr(file, "name", "")
    return name if isinstance(name, str) else ""
