"""Decoding with libsndfile, which hands over to FFmpeg where it cannot go on."""

import os
import re
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from typing import Any

from sublid.arrays import Floats
from sublid.io.content import Content, Reader
from sublid.io.damage import Damage
from sublid.io.ffmpeg import FfmpegRecording
from sublid.io.formats import STREAMED_BYTES
from sublid.io.recording import Recording
from sublid.io.samples import after_frames, steadied, unit_scale

# In other codecs a sample depends on those before it, or a seek lands only near its target. FLAC counts as PCM.
_EXACT_SUBTYPES = ("PCM_", "FLOAT", "DOUBLE", "ULAW", "ALAW")


@cache
def _sequential() -> Any:
    import soundfile

    class Sequential(soundfile.SoundFile):
        """Does not seek after each read, which fails in a FLAC stream of unstated length."""

        def seekable(self) -> bool:
            return False

        def can_seek(self) -> bool:
            return bool(super().seekable())

    return Sequential


def open_sndfile(content: Content, damage: Damage, stated_frames: int) -> Recording | None:
    """None if the file is one for FFmpeg: an unknown codec, a header that states no audio, or MPEG,
    for which libsndfile prints warnings and may stop at an estimate of the length."""
    import soundfile

    try:
        sound = _sequential()(os.open(content.path, os.O_RDONLY) if content.path else Reader(content))
    except soundfile.LibsndfileError:
        return None
    if sound.frames and not sound.subtype.startswith("MPEG"):
        return _SndfileRecording(sound, content, damage, stated_frames)
    sound.close()
    return None


class _SndfileRecording(Recording):
    def __init__(self, sound: Any, content: Content, damage: Damage, stated_frames: int) -> None:
        self._sound, self._content, self._damage = sound, content, damage
        sizes = re.search(r"(?:data|SSND|Data Size) +: (\d+) \(should be (\d+)\)", sound.extra_info)
        if sizes and int(sizes[1]) < STREAMED_BYTES:
            damage.check_length(int(sizes[2]), int(sizes[1]), slack=64)
        damage.check_length(sound.frames, stated_frames)
        self._known = sound.frames if sound.frames < 2**62 else 0
        self.rate, self.channels = sound.samplerate, sound.channels
        self.seconds = self._known / self.rate
        self.exact = bool(self._known) and sound.subtype.startswith(_EXACT_SUBTYPES)

    def blocks(self, first: int, size: int) -> Iterator[Floats]:
        if first >= self._sound.frames:
            return
        if not first or (self._known and self._sound.can_seek()):
            yield from self._read(first, size)
        elif not self._known or self._sound.subtype == "GSM610":
            yield from self._from_ffmpeg(first, size)
        else:
            yield from after_frames(self._read(0, self.block_frames), first)

    def _read(self, first: int, size: int) -> Iterator[Floats]:
        import soundfile

        sound, reached = self._sound, first
        kind = "int16" if sound.subtype == "PCM_16" else "float32"  # NumPy converts faster than libsndfile
        try:
            if first:
                sound.seek(first)
            while len(frames := sound.read(min(size, sound.frames - reached), kind, always_2d=True)):
                yield unit_scale(frames, self._damage, coded=sound.format == "OGG")
                reached += len(frames)
        except soundfile.LibsndfileError as error:
            self._damage.report(f"is truncated or damaged ({error.error_string.strip('.')})")
            yield from self._from_ffmpeg(reached, size)
        else:
            self._damage.check_length(reached, self._known, slack=0.05 * self.rate)

    def _from_ffmpeg(self, first: int, size: int) -> Iterator[Floats]:
        with closing(FfmpegRecording(self._content, self._damage)) as other:
            yield from steadied(other.pieces(first / self.rate, size), self.rate, self.channels)

    def length(self) -> float:
        if self._known and (self._sound.format != "FLAC" or self._has_last_frame()):
            return self.seconds
        with closing(FfmpegRecording(self._content, self._damage)) as other:
            return other.length()

    def _has_last_frame(self) -> bool:
        import soundfile

        try:
            self._sound.seek(self._known - 1)
        except soundfile.LibsndfileError:
            return False
        return True

    def close(self) -> None:
        self._sound.close()
