"""Clips with known languages, and what each Whisper says of their windows. Nothing is computed twice."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from sublid.arrays import Floats
from sublid.backends.tiers import Tier, over_labels
from sublid.encoder.cache import cached_network
from sublid.encoder.encoder import Encoder
from sublid.encoder.mel import SAMPLE_RATE
from sublid.encoder.windows import FrameWindow, find_windows
from sublid.features.windowing import FRAME_SECONDS
from sublid.io.audio import stream_audio
from sublid.io.source import Source

_FRAME_RATE = 1 / FRAME_SECONDS


@dataclass(frozen=True)
class Clip:
    """A short file, or `cut` seconds from its middle."""

    path: Path
    language: str
    speaker: str
    cut: int | None = None


class WindowOutputs:
    """Keeps its answers in `folder`, under each clip's language and file name."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[tuple[str, Clip], Floats] = {}
        self.labels = _encoder("base").languages

    def seconds(self, clip: Clip) -> Floats:
        """Each window's speech and its length: [W, 2]."""

        def measure() -> Floats:
            return np.array(
                [[w.seconds, len(w.frames) / _FRAME_RATE] for w in clip_windows(clip)[1]]
            ).reshape(-1, 2)

        return self._remembered("seconds", clip, measure)

    def listen(self, clip: Clip, index: int, tier: Tier) -> Floats:
        """The log-posteriors [L] that a tier's network gives one window."""
        network, max_seconds = tier.network, tier.max_seconds
        limit = max_seconds if max_seconds and max_seconds < self.seconds(clip)[index, 1] else None

        def run() -> Floats:
            (samples, windows), encoder = clip_windows(clip), _encoder(network)
            row = encoder.encode_window(samples, windows[index].first(limit) if limit else windows[index])
            return over_labels(row[-len(encoder.languages) :], encoder.languages, self.labels)

        return self._remembered(f"{network}/{limit or 'whole'}/{index}", clip, run)

    def _remembered(self, kind: str, clip: Clip, compute: Callable[[], Floats]) -> Floats:
        if (kind, clip) not in self._known:
            path = self._folder / kind / f"{clip.language}.{clip.path.stem}.{clip.cut or 'whole'}.npy"
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                np.save(path, compute())
            self._known[kind, clip] = np.load(path)
        return self._known[kind, clip]


@cache
def _encoder(network: str) -> Encoder:
    return Encoder(cached_network(network))


@lru_cache(maxsize=1)
def clip_windows(clip: Clip) -> tuple[Floats, list[FrameWindow]]:
    samples = np.concatenate(list(stream_audio(Source(str(clip.path)), SAMPLE_RATE)))
    if clip.cut:
        length = clip.cut * SAMPLE_RATE
        samples = samples[max((len(samples) - length) // 2, 0) :][:length]
    return samples, find_windows(samples)
