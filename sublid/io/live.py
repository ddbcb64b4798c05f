"""Audio that is still arriving, as the blocks that its file would give."""

import math
import struct
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from sublid.arrays import Floats
from sublid.io import formats
from sublid.io.content import errors_naming
from sublid.io.damage import Damage
from sublid.io.demuxer import NOT_AUDIO, Demuxer
from sublid.io.ogg import LiveLink
from sublid.io.pipe import Pipe, file_name
from sublid.io.raw import SAMPLE_BYTES, Unpacker, check_raw_format
from sublid.io.recording import check_single_track
from sublid.io.samples import (
    Resampler,
    channel_rows,
    check_limits,
    clipped,
    sample_array,
    steadied,
    unit_scale,
)
from sublid.io.source import RAW_FORMATS, AudioError

_READ_BYTES = 2**16
_MAX_WAV_HEADER_BYTES = 2**22
_WAV_EXTENSIBLE = 0xFFFE
# By a WAV header's format tag and bits.
_WAV_ENCODINGS = {
    (1, 8): "u8",
    (1, 16): "s16le",
    (1, 24): "s24le",
    (1, 32): "s32le",
    (3, 32): "f32le",
    (3, 64): "f64le",
    (6, 8): "alaw",
    (7, 8): "mulaw",
}
# FFmpeg would otherwise listen for five seconds before it decodes anything.
_PROMPT = {"analyzeduration": "100000", "fpsprobesize": "0", "max_probe_packets": "1"}
_BLOCK_FRAMES = 256


class Converter:
    """Turns chunks of a stream into float32 [channels, frames] in [-1, 1] at `rate`.

    The joined output is that of `Input.blocks` for the same audio, however the chunks are cut.
    """

    def __init__(self, from_rate: int, rate: int, raw_format: str | None = None) -> None:
        check_raw_format(raw_format, from_rate)
        check_limits(from_rate, 1)
        self._rates, self._unpacker = (from_rate, rate), Unpacker(raw_format or RAW_FORMATS[0])
        self._resampler: Resampler | None = None
        self._channels, self._closed = 1, False

    def push(self, samples: ArrayLike | bytes | bytearray | memoryview) -> Floats:
        """Takes (frames,), (frames, channels), or bytes of mono samples in the raw format. May give no frames."""
        if self._closed:
            raise AudioError("the stream is closed")
        if isinstance(samples, bytes | bytearray | memoryview) and memoryview(samples).itemsize == 1:
            frames = self._unpacker.push(bytes(samples))
        else:
            frames = sample_array(samples)
        channels = frames.shape[1]
        if not frames.size:
            self._channels = self._channels if self._resampler else max(channels, 1)
            return self._nothing()
        if self._resampler and channels != self._channels:
            raise AudioError(f"a chunk has {channels} channel(s), but the stream has {self._channels}")
        check_limits(self._rates[0], channels)
        block = unit_scale(frames, Damage(strict=True))
        self._resampler, self._channels = self._resampler or Resampler(*self._rates, channels), channels
        return clipped(self._resampler.push(block))

    def close(self) -> Floats:
        """The frames that were held back."""
        resampler, self._resampler, self._closed = self._resampler, None, True
        return clipped(resampler.close()) if resampler else self._nothing()

    def _nothing(self) -> Floats:
        return np.zeros((self._channels, 0), np.float32)


def live_blocks(
    file: BinaryIO,
    rate: int,
    sample_rate: int | None = None,
    raw_format: str | None = None,
    channel: int | None = None,
    track: int | None = None,
    damage: Damage | None = None,
) -> Iterator[Floats]:
    """Float32 [channels, frames] in [-1, 1] at `rate`, as a pipe's audio arrives, for as long as it does.

    With `sample_rate`, all that lacks an unmistakable header is mono samples in `raw_format`.
    `damage` is told of what cannot be read.
    """
    check_raw_format(raw_format, sample_rate)
    with errors_naming(file_name(file)):
        pipe = Pipe(file)
        if pipe.is_device() and (sample_rate is None or file.isatty()):
            raise AudioError("is a terminal or another device; pipe audio into it")
        pieces = _pieces(pipe, sample_rate, raw_format, track, damage or Damage(strict=False))
        first = next((piece for piece in pieces if piece[1].size), None)
        if first is None:
            raise AudioError("holds no samples")
        channels = len(first[1])
        rows = channel_rows(channel, channels)
        for block in steadied(chain([first], pieces), rate, channels):
            yield clipped(block[rows])


def _pieces(
    pipe: Pipe, sample_rate: int | None, raw_format: str | None, track: int | None, damage: Damage
) -> Iterator[tuple[int, Floats]]:
    head = pipe.peek(formats.MAGIC_BYTES)
    if not head:
        raise AudioError("is empty")
    if head.startswith(formats.OGG):
        while pipe.peek(1):
            link = LiveLink(pipe)
            yield from _decoded(link, "ogg", track, damage)
            while link.read(_READ_BYTES):
                pass
    elif layout := _wav_layout(pipe):
        yield from _unpacked(pipe, track, damage, *layout)
    elif formats.has_header(head):
        yield from _decoded(pipe, None, track, damage)
    elif sample_rate is not None:
        yield from _unpacked(pipe, track, damage, raw_format or RAW_FORMATS[0], sample_rate, 1, math.inf)
    else:
        yield from _decoded(
            pipe, "mp3" if formats.MP3_SYNC.match(head) else None, track, damage, doubted=True
        )


def _wav_layout(pipe: Pipe) -> tuple[str, int, int, float] | None:
    """The encoding, rate, channel count and size in bytes of a WAV of plain samples, whose header it takes.

    FFmpeg would hold back seconds of them, and stop at the size that a recorder made up.
    """
    head = pipe.peek(12)
    if head[:4] != b"RIFF" or head[8:] != b"WAVE":
        return None
    offset, layout = len(head), None
    while offset < _MAX_WAV_HEADER_BYTES and len(chunk := pipe.peek(offset + 8)[offset:]) == 8:
        name, size = struct.unpack("<4sI", chunk)
        offset += 8
        if name == b"data" and layout:
            pipe.take(offset)
            return *layout, size if 0 < size < formats.STREAMED_BYTES else math.inf
        if name == b"fmt ":
            body = pipe.peek(offset + min(size, 26))[offset:].ljust(26, b"\0")
            tag, channels, rate, frame_bytes, bits, true_tag = struct.unpack("<HHI4xHH8xH", body)
            encoding = _WAV_ENCODINGS.get((true_tag if tag == _WAV_EXTENSIBLE else tag, bits))
            if not encoding or frame_bytes != channels * SAMPLE_BYTES[encoding]:
                break
            layout = encoding, rate, channels
        offset += size + size % 2
    return None


def _unpacked(
    pipe: Pipe, track: int | None, damage: Damage, encoding: str, rate: int, channels: int, size: float
) -> Iterator[tuple[int, Floats]]:
    check_single_track(track)
    check_limits(rate, channels)
    unpacker = Unpacker(encoding, channels)
    while size and (data := pipe.read(int(min(size, _READ_BYTES)))):
        size -= len(data)
        yield rate, unit_scale(unpacker.push(data), damage)


def _decoded(
    file: Any, format_name: str | None, track: int | None, damage: Damage, doubted: bool = False
) -> Iterator[tuple[int, Floats]]:
    with closing(Demuxer(file, damage, format_name, track, **_PROMPT)) as demuxer:
        if doubted and not format_name and demuxer.probe_score <= 25:
            raise AudioError(NOT_AUDIO)
        yield from demuxer.pieces(demuxer.decoded(), _BLOCK_FRAMES)
