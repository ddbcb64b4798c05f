"""Synthetic speech with the times of its phones, from the espeak-ng library."""

import ctypes
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sublid.arrays import Floats
from sublid.errors import SublidError
from sublid.phones.espeak import require_voice
from sublid.phones.ipa import split_phoneme

# From espeak-ng's speak_lib.h.
_SYNCHRONOUS_OUTPUT = 2
_IPA_PHONEME_EVENTS = 0x0003
_DO_NOT_EXIT = 0x8000
_UTF8_TEXT = 1
_RATE, _PITCH = 1, 3
_END_OF_EVENTS, _PHONEME_EVENT = 0, 7


class _Event(ctypes.Structure):
    _fields_ = [
        ("type", ctypes.c_int),
        ("unique_identifier", ctypes.c_uint),
        ("text_position", ctypes.c_int),
        ("length", ctypes.c_int),
        ("audio_position", ctypes.c_int),
        ("sample", ctypes.c_int),
        ("user_data", ctypes.c_void_p),
        ("name", ctypes.c_char * 8),
    ]


_Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.POINTER(_Event))


@dataclass(frozen=True)
class Speech:
    """Float32 samples in [-1, 1], and (start, end, phone) in seconds; pauses are the gaps between phones.

    There is one label for each of the synthesiser's phonemes, so a cluster such as ɑːɹ is not taken apart.
    """

    samples: Floats
    sample_rate: int
    phones: list[tuple[float, float, str]]


class Synthesiser:
    """A new synthesiser gives the same samples for the same series of calls."""

    def __init__(self) -> None:
        import espeakng_loader

        # The library keeps its state in globals, hence a private copy; the link keeps the data's path
        # within the library's 160 bytes.
        self._folder = tempfile.TemporaryDirectory()
        Path(self._folder.name, "espeak-ng-data").symlink_to(espeakng_loader.get_data_path())
        self._library = ctypes.CDLL(shutil.copy(espeakng_loader.get_library_path(), self._folder.name))
        self._native_rate = self._library.espeak_Initialize(
            _SYNCHRONOUS_OUTPUT, 1000, self._folder.name.encode(), _IPA_PHONEME_EVENTS | _DO_NOT_EXIT
        )
        if self._native_rate <= 0:
            raise SublidError("espeak-ng did not start. Reinstall the espeakng-loader package.")
        self._library.espeak_ng_SetRandSeed(ctypes.c_long(1))

    def speak(
        self,
        text: str,
        language: str,
        variant: str = "",
        words_per_minute: int = 175,
        pitch: int = 50,
        sample_rate: int = 16000,
    ) -> Speech:
        """`variant` is one of espeak-ng's speakers (m1 to m8, f1 to f5, ...); `pitch` is 0 to 100."""
        import soxr

        voice = require_voice(language) + (f"+{variant}" if variant else "")
        if self._library.espeak_SetVoiceByName(voice.encode()):
            raise SublidError(f"espeak-ng cannot load the voice {voice!r}. Choose another.")
        self._library.espeak_SetParameter(_RATE, words_per_minute, 0)
        self._library.espeak_SetParameter(_PITCH, pitch, 0)
        samples, onsets = self._synthesise(text)
        onsets = _without_glides(onsets, samples, self._native_rate)
        ends = [start for start, _ in onsets[1:]] + [len(samples) / self._native_rate]
        phones = [(start, end, phone) for (start, phone), end in zip(onsets, ends) if phone and end > start]
        return Speech(soxr.resample(samples, self._native_rate, sample_rate).clip(-1, 1), sample_rate, phones)

    def _synthesise(self, text: str) -> tuple[Floats, list[tuple[float, str]]]:
        """Samples at the library's own rate, and when each phone or pause ("") starts, in seconds."""
        chunks: list[bytes] = []
        onsets: list[tuple[float, str]] = []

        @_Callback
        def collect(samples: int | None, count: int, events: Any) -> int:
            if samples:
                chunks.append(ctypes.string_at(samples, 2 * count))
            for event in events:
                if event.type == _END_OF_EVENTS:
                    break
                if event.type == _PHONEME_EVENT:
                    name = event.name.decode(errors="ignore")
                    onsets.append((event.audio_position / 1000, "".join(split_phoneme(name))))
            return 0

        self._library.espeak_SetSynthCallback(collect)
        encoded = text.encode()
        self._library.espeak_Synth(
            encoded, ctypes.c_size_t(len(encoded) + 1), 0, 1, 0, _UTF8_TEXT, None, None
        )
        return np.frombuffer(b"".join(chunks), np.int16).astype(np.float32) / 32768, onsets


def _without_glides(onsets: list[tuple[float, str]], samples: Floats, rate: int) -> list[tuple[float, str]]:
    """The glide between two vowels is as nameless as a pause, but loud. It is left to the first vowel."""
    pieces = np.split(samples, [round(start * rate) for start, _ in onsets])[1:]
    return [
        (start, phone)
        for (start, phone), piece in zip(onsets, pieces)
        if phone or not len(piece) or piece.std() < 0.5 * samples.std()
    ]
