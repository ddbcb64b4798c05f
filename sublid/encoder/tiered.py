"""The front end of the ready-made models: Whisper's own posteriors, from a larger network where a smaller is unsure."""

import copy
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np

from sublid.arrays import Bools, Floats
from sublid.backends.tiers import Ladder, Tier, over_labels, parse_tier, ready_made
from sublid.config.settings import Settings
from sublid.encoder.cache import cached_network
from sublid.encoder.encoder import Encoder
from sublid.encoder.mel import SAMPLE_RATE, SHIFT
from sublid.encoder.origin import find_origin
from sublid.encoder.probe import is_speech
from sublid.encoder.windows import FrameWindow, find_windows
from sublid.features.frontend import Description, Frontend, Sample, Window

BACKGROUND = Path(__file__).with_name("background.npz")  # of the first tier, which all the models share
_ISO_CODES = {"jw": "jv"}  # Whisper's own code for Javanese is in no standard


class TieredFrontend(Frontend):
    """A window's embedding is the first network's, and its log-posteriors are calibrated, over `labels`.

    It has no frames to speak of: each is the share of speech in its 20 ms.
    """

    sample_rate, shift, streams = SAMPLE_RATE, 2 * SHIFT, [1]
    block_seconds = 120

    def __init__(self, description: Description, folder: Path) -> None:
        super().__init__(description, folder)
        self.labels = description["labels"]
        self._tiers = [parse_tier(tier) for tier in description["tiers"]]
        self._encoders: dict[str, Encoder] = {}
        self._ladder = Ladder(self._tiers)

    @classmethod
    def fit(cls, settings: Settings, description: Description, sample: Sample, folder: Path) -> Description:
        own, networks = cls.ready_made(settings.ready_made)
        for name, network in networks.items():
            shutil.copyfile(network, folder / name)
        return {**description, **own}

    @classmethod
    def ready_made_labels(cls) -> list[str]:
        return [_ISO_CODES.get(code, code) for code in ready_made()[0]]

    @classmethod
    def ready_made(cls, name: str) -> tuple[Description, dict[str, Path]]:
        """A ready-made model's description, and by their names in its folder the networks, made if need be."""
        models = ready_made()[1]
        origins = {tier.network: find_origin(tier.network) for tier in models[name]}
        tiers = [
            {key: np.asarray(value).tolist() for key, value in asdict(tier).items()} for tier in models[name]
        ]
        description = {
            "labels": cls.ready_made_labels(),
            "networks": {
                size: {"checkpoint": origin.name, "revision": origin.revision}
                for size, origin in origins.items()
            },
            "tiers": tiers,
        }
        return description, {f"{size}.onnx": cached_network(size) for size in origins}

    def background_file(self) -> Path:
        return BACKGROUND

    def embedding_blocks(self, size: int) -> Sequence[int]:
        return self._encoder(self._tiers[0]).blocks[:-1]

    def for_recording(self) -> Self:
        own = copy.copy(self)
        own._ladder = copy.copy(self._ladder)
        return own

    def analyse(self, samples: Floats) -> tuple[Floats, Bools, list[Window]]:
        length = len(samples) // self.shift
        frames, covered, windows = np.zeros((length, 1), np.float32), np.zeros(length, bool), []
        first = self._encoder(self._tiers[0])
        for window in find_windows(samples):
            if is_speech(first.revision, row := first.encode_window(samples, window)):
                frames[window.frames, 0], covered[window.frames] = window.shares, True
                log_posteriors = self._ladder.climb(
                    window.seconds, partial(self._listen, samples, window, row)
                )[0]
                embedding = row[: -len(first.languages)]
                windows.append(
                    Window(*window.extent, window.seconds, embedding, log_posteriors.astype(np.float32))
                )
        return frames, covered, windows

    def _listen(self, samples: Floats, window: FrameWindow, row: Floats, tier: Tier) -> Floats:
        """A tier's own log-posteriors of a window, of which the first tier has made `row`."""
        encoder = self._encoder(tier)
        if tier is not self._tiers[0]:
            row = encoder.encode_window(
                samples, window.first(tier.max_seconds) if tier.max_seconds else window
            )
        return over_labels(row[-len(encoder.languages) :], encoder.languages, self._codes)

    @cached_property
    def _codes(self) -> list[str]:
        whispers = {code: own for own, code in _ISO_CODES.items()}
        return [whispers.get(label, label) for label in self.labels]

    def _encoder(self, tier: Tier) -> Encoder:
        """A network is loaded when the first window reaches it."""
        if tier.network not in self._encoders:
            self._encoders[tier.network] = Encoder(self.folder / f"{tier.network}.onnx")
        return self._encoders[tier.network]
