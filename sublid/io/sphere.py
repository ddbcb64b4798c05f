"""SPHERE headers, and shorten over mu-law, which only desphere decodes, and only a whole file at a time."""

import io
import re
from collections.abc import Iterator
from functools import lru_cache

from sublid.arrays import Floats
from sublid.io.content import Content
from sublid.io.damage import Damage
from sublid.io.recording import Recording
from sublid.io.samples import unit_scale
from sublid.io.source import AudioError

MAX_SHORTEN_ULAW_SAMPLES = 32_000_000


def sphere_field(header: bytes, name: str) -> int:
    match = re.search(rb"\n%s -[ir] (\d+)" % name.encode(), header)
    return int(match[1]) if match else 0


class ShortenUlawRecording(Recording):
    def __init__(self, content: Content, header: bytes, damage: Damage) -> None:
        self._content, self._damage = content, damage
        self.rate, self._stated, self.channels = (
            sphere_field(header, name) for name in ("sample_rate", "sample_count", "channel_count")
        )
        if not self.rate or not self.channels:
            raise AudioError("has a damaged SPHERE header")
        if max(self._stated * self.channels, content.size) > MAX_SHORTEN_ULAW_SAMPLES:
            raise AudioError(
                f"is shorten mu-law with over {MAX_SHORTEN_ULAW_SAMPLES:,} samples; convert it with sph2pipe"
            )
        self.seconds = self._stated / self.rate

    def blocks(self, first: int, size: int) -> Iterator[Floats]:
        frames = _unshorten(self._content.read(0, self._content.size))
        self._damage.check_length(len(frames), self._stated)
        for at in range(first, len(frames), size):
            yield unit_scale(frames[at : at + size], self._damage)


@lru_cache(maxsize=1)
def _unshorten(sphere: bytes) -> Floats:
    import desphere
    import soundfile

    try:
        return soundfile.read(io.BytesIO(desphere.transcode_bytes(sphere)), dtype="int16", always_2d=True)[0]
    except (desphere.DesphereError, IndexError, ValueError) as error:
        raise AudioError(f"is truncated or damaged ({error})") from None
