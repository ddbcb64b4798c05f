"""Bare samples: headerless audio, and what follows a WAV header."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from sublid.arrays import Floats, Ints, Numeric
from sublid.io.content import Content
from sublid.io.damage import Damage
from sublid.io.recording import Recording
from sublid.io.samples import unit_scale
from sublid.io.source import RAW_FORMATS, AudioError

SAMPLE_BYTES = {"u8": 1, "mulaw": 1, "alaw": 1, "s16le": 2, "s24le": 3, "s32le": 4, "f32le": 4, "f64le": 8}
_NUMPY_KINDS = {"u": "u", "s": "i", "f": "f"}


def check_raw_format(raw_format: str | None, sample_rate: int | None) -> None:
    if raw_format not in (None, *RAW_FORMATS):
        raise AudioError(f"the raw format must be one of {', '.join(RAW_FORMATS)}, not {raw_format!r}")
    if raw_format and sample_rate is None:
        raise AudioError("a raw format needs a sample rate too (--raw-rate, or sample_rate in Python)")


class Unpacker:
    """Turns bytes, cut anywhere, into (frames, channels)."""

    def __init__(self, encoding: str, channels: int = 1) -> None:
        self._encoding, self._channels, self._held = encoding, channels, b""

    def push(self, data: bytes) -> Numeric:
        data, width = self._held + data, SAMPLE_BYTES[self._encoding]
        whole = len(data) - len(data) % (width * self._channels)
        codes, self._held = np.frombuffer(data, np.uint8, whole), data[whole:]
        values: Numeric
        if self._encoding in ("mulaw", "alaw"):
            values = _g711(self._encoding)[codes]
        elif self._encoding == "s24le":
            values = np.pad(codes.reshape(-1, 3), ((0, 0), (1, 0))).view("<i4")
        else:
            values = codes.view(f"<{_NUMPY_KINDS[self._encoding[0]]}{width}")
        return values.reshape(-1, self._channels)


@cache
def _g711(law: str) -> Ints:
    """The 16-bit sample of each byte: a sign, three bits of exponent and four of mantissa, some inverted."""
    code = np.arange(256) ^ (0xFF if law == "mulaw" else 0xD5)
    exponent, mantissa = code >> 4 & 7, code & 15
    if law == "mulaw":
        size = ((8 * mantissa + 132) << exponent) - 132
    else:
        size = np.where(exponent, (8 * mantissa + 132) << exponent, 16 * mantissa + 8)
    return np.where(code & 128, -size, size).astype(np.int16)


class RawRecording(Recording):
    """Mono samples and nothing else."""

    channels, exact = 1, True

    def __init__(self, content: Content, encoding: str, rate: int, damage: Damage) -> None:
        self._content, self._encoding, self._damage, self.rate = content, encoding, damage, rate
        self.seconds = content.size // SAMPLE_BYTES[encoding] / max(rate, 1)

    def blocks(self, first: int, size: int) -> Iterator[Floats]:
        unpacker, width = Unpacker(self._encoding), SAMPLE_BYTES[self._encoding]
        for offset in range(first * width, self._content.size, size * width):
            yield unit_scale(unpacker.push(self._content.read(offset, size * width)), self._damage)

    def length(self) -> float:
        return self.seconds
