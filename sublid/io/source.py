"""Where a piece of audio is, and the error for audio that cannot be used."""

from dataclasses import dataclass

from sublid.errors import SublidError

PIPES_REFUSED = "is a shell command; if you trust it, run with --set allow_pipes=true"
RAW_FORMATS = ("s16le", "mulaw", "alaw", "f32le")  # of audio without a header; the first is the default


@dataclass(frozen=True)
class Source:
    """A file, or the part of it from `start` to `end` seconds.

    `channel` counts from 0; None mixes all of them. With `command`, `path` is a Kaldi pipe ending in `|`.
    """

    path: str
    start: float = 0.0
    end: float | None = None
    channel: int | None = None
    command: bool = False


class AudioError(SublidError):
    """Audio that cannot be used. `reason` is the message without the file's name."""

    def __init__(self, reason: str, path: str = "") -> None:
        super().__init__(reason, path)
        self.reason = reason
        self.path = path

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}" if self.path else self.reason
