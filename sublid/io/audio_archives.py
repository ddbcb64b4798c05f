"""Recordings inside a Kaldi archive, which a wav.scp names as FILE:OFFSET."""

import os
import re
from collections.abc import Callable

from sublid.io.source import AudioError

_ENTRY = re.compile(r"(.+):([0-9]{1,18})", re.S)
_AUDIO = b"AUDIO"


def split_offset(path: str) -> tuple[str, int | None]:
    """The file that holds the audio, and the offset if it is an archive. A file's own name comes first."""
    entry = _ENTRY.fullmatch(path) if ":" in path else None
    return (entry[1], int(entry[2])) if entry and not os.path.lexists(path) else (path, None)


def holding_file(path: str) -> str:
    return split_offset(path)[0]


def entry_bounds(read: Callable[[int, int], bytes], offset: int) -> tuple[int, int]:
    """The first byte of the audio file at `offset`, and the byte after its last.

    Kaldi stores a WAV file as it is. ESPnet writes AUDIO, the width of the size, the size, then any audio file.
    """
    head = read(offset, 16)
    if head.startswith(b"RIFF"):
        return offset, offset + 8 + int.from_bytes(head[4:8], "little")
    if head.startswith(_AUDIO) and len(head) > len(_AUDIO):
        size_at = len(_AUDIO) + 1
        audio_at = size_at + head[len(_AUDIO)]
        return offset + audio_at, offset + audio_at + int.from_bytes(head[size_at:audio_at], "little")
    raise AudioError(
        f"has no audio at byte {offset}; use the wav.scp that was written with this archive of recordings"
    )
