"""Where the recorder's sound comes from: a microphone, a file or standard input, as 16 kHz mono chunks."""

import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import soundfile
import soxr

from sublid.arrays import Floats
from sublid.errors import SublidError
from sublid.io.samples import MAX_RATE, MIN_RATE
from sublid.recording.detector import BLOCK, SAMPLE_RATE

_CHUNKS_A_SECOND = 10


def in_blocks(chunks: Iterable[Floats]) -> Iterator[Floats]:
    """Regroups chunks into one-second blocks and a shorter last one."""
    held = np.zeros(0, np.float32)
    for chunk in chunks:
        *blocks, held = np.split(
            np.concatenate([held, chunk]), range(BLOCK, len(held) + len(chunk) + 1, BLOCK)
        )
        yield from blocks
    if len(held):
        yield held


def standard_input(raw_rate: int | None) -> Iterator[Floats]:
    """A WAV stream, or with `raw_rate` headerless mono 16-bit little-endian samples, read as they arrive."""
    if sys.stdin.isatty():
        raise SublidError("standard input is a terminal. Pipe audio into `--input -`.")
    if raw_rate is not None:
        size = 2 * raw_rate // _CHUNKS_A_SECOND // 2 * 2
        pieces = iter(lambda: sys.stdin.buffer.read(size), b"")
        chunks = (np.frombuffer(piece, "<i2", len(piece) // 2) / np.float32(32768) for piece in pieces)
        yield from _resampled(chunks, raw_rate)
        return
    try:
        with soundfile.SoundFile(sys.stdin.fileno(), closefd=False) as sound:
            yield from _resampled(_mono_chunks(sound), sound.samplerate)
    except soundfile.LibsndfileError as error:
        raise SublidError(
            f"standard input is not a WAV stream ({error.error_string}). For bare samples, give --raw-rate."
        ) from None


def _mono_chunks(sound: Any) -> Iterator[Floats]:
    while len(chunk := sound.read(sound.samplerate // _CHUNKS_A_SECOND, "float32", always_2d=True)):
        if not np.isfinite(chunk).all():
            raise SublidError(
                "standard input holds NaN or infinite samples. Check the program that writes it."
            )
        yield chunk.mean(axis=1)


def _resampled(chunks: Iterable[Floats], rate: int) -> Iterator[Floats]:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise SublidError(f"the input's rate is {rate} Hz. The limits are {MIN_RATE} and {MAX_RATE} Hz.")
    if rate == SAMPLE_RATE:
        yield from chunks
        return
    resampler = soxr.ResampleStream(rate, SAMPLE_RATE, 1)
    yield from map(resampler.resample_chunk, chunks)
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


@contextmanager
def _portaudio() -> Iterator[Any]:
    try:
        import sounddevice
    except (ImportError, OSError) as error:
        raise SublidError(
            f"cannot use a microphone: {error}. Install sounddevice (pip install sounddevice) and PortAudio "
            "(on Debian, libportaudio2), or record from a file with --input."
        ) from None
    try:
        yield sounddevice
    except (sounddevice.PortAudioError, ValueError) as error:
        raise SublidError(f"sound device: {error}. See `sublid record --list-devices`.") from None


def list_devices() -> str:
    with _portaudio() as sounddevice:
        return str(sounddevice.query_devices()) or "no sound devices"


class SoundCard:
    """A microphone and a loudspeaker, each by number, by part of its name, or None for the default."""

    def __init__(self, microphone: str | None, loudspeaker: str | None) -> None:
        self._microphone, self._loudspeaker = (
            int(name) if name and name.isdecimal() else name for name in (microphone, loudspeaker)
        )
        self._input_rate = _working_rate(self._microphone, "input")
        self.overflowed = False

    def capture(self) -> Generator[Floats, None, None]:
        """Opens the microphone until the generator is closed. `overflowed` tells if samples were lost."""
        self.overflowed = False
        with (
            _portaudio() as sounddevice,
            sounddevice.InputStream(
                self._input_rate, device=self._microphone, channels=1, latency="high"
            ) as stream,
        ):
            yield from _resampled(self._chunks(stream), self._input_rate)

    def play(self, samples: Floats) -> None:
        rate = _working_rate(self._loudspeaker, "output")
        if rate != SAMPLE_RATE:
            samples = soxr.resample(samples, SAMPLE_RATE, rate)
        with (
            _portaudio() as sounddevice,
            sounddevice.OutputStream(rate, device=self._loudspeaker, channels=1) as stream,
        ):
            # In pieces, so that Ctrl-C is noticed.
            for start in range(0, len(samples), rate // _CHUNKS_A_SECOND):
                stream.write(samples[start : start + rate // _CHUNKS_A_SECOND])

    def _chunks(self, stream: Any) -> Iterator[Floats]:
        while True:
            chunk, overflowed = stream.read(self._input_rate // _CHUNKS_A_SECOND)
            self.overflowed |= overflowed
            yield chunk[:, 0]


def _working_rate(device: int | str | None, direction: str) -> int:
    """16 kHz if the device takes it, or else the device's own rate."""
    with _portaudio() as sounddevice:
        own_rate = round(sounddevice.query_devices(device, direction)["default_samplerate"])
        try:
            getattr(sounddevice, f"check_{direction}_settings")(device, channels=1, samplerate=SAMPLE_RATE)
        except sounddevice.PortAudioError:
            return own_rate
        return SAMPLE_RATE
