"""The pretrained encoder as a front end: embedded windows, and frames cut down to their principal components."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from sublid.arrays import Bools, Floats
from sublid.config.settings import Settings
from sublid.encoder.encoder import Encoder
from sublid.encoder.mel import SAMPLE_RATE, SHIFT
from sublid.errors import SublidError
from sublid.features.frontend import Description, Frontend, Sample, Window
from sublid.io.store import load_arrays, save_arrays
from sublid.items import TELEPHONE

NETWORK, PROJECTION = "network.onnx", "projection.npz"


@dataclass(frozen=True)
class Projection:
    """mean [D] and principal axes [D, d] of the training frames."""

    mean: Floats
    axes: Floats


class EncoderFrontend(Frontend):
    sample_rate, shift = SAMPLE_RATE, 2 * SHIFT
    copies = (TELEPHONE,)
    block_seconds = 120

    @classmethod
    def fit(cls, settings: Settings, description: Description, sample: Sample, folder: Path) -> Description:
        from sublid.encoder.build import build_network

        (folder / NETWORK).write_bytes(build_network(settings.encoder))
        frontend = cls(description, folder)
        encoded = (frontend.encoder.encode(frontend.in_band(samples)) for samples in sample(cls.sample_rate))
        frames = np.concatenate([piece.frames[piece.covered] for piece in encoded])
        if len(frames) < 2:
            raise SublidError("no speech was found at the start of the training files; check the audio")
        axes = np.linalg.eigh(np.cov(frames, rowvar=False))[1][:, ::-1][:, : settings.encoder_dimensions]
        save_arrays(folder / PROJECTION, Projection(frames.mean(axis=0), axes.astype(np.float32)))
        return {
            **description,
            "checkpoint": frontend.encoder.checkpoint,
            "revision": frontend.encoder.revision,
        }

    @classmethod
    def outside_files(cls, settings: Settings) -> Iterable[Path]:
        folder = Path(settings.encoder)
        return sorted(folder.glob("*.safetensors")) if folder.is_absolute() else ()

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.folder / NETWORK)

    @cached_property
    def _projection(self) -> Projection:
        return load_arrays(self.folder / PROJECTION, Projection)

    def embedding_blocks(self, size: int) -> Sequence[int]:
        return self.encoder.blocks[:-1]

    @property
    def streams(self) -> list[int]:
        return [self._projection.axes.shape[1]]

    def analyse(self, samples: Floats) -> tuple[Floats, Bools, list[Window]]:
        encoded, num_labels = self.encoder.encode(samples), len(self.encoder.languages)
        frames = (encoded.frames - self._projection.mean) @ self._projection.axes
        windows = [
            Window(*window.extent, float(seconds), row[:-num_labels], row[-num_labels:])
            for window, seconds, row in zip(encoded.windows, encoded.seconds, encoded.pooled)
        ]
        return frames, encoded.covered, windows
