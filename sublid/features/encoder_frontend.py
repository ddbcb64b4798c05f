"""The pretrained encoder as a front end: pooled rows, and frames cut down to their principal components."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from sublid.arrays import Bools, Floats, Ints
from sublid.encoder.encoder import Encoded, Encoder
from sublid.features.frontend import Frontend, Piece
from sublid.features.speech import detect_speech
from sublid.io.store import load_arrays
from sublid.settings import Settings

NETWORK, PROJECTION = "network.onnx", "projection.npz"


@dataclass(frozen=True)
class Projection:
    """mean [D] and principal axes [D, d] of the training frames."""

    mean: Floats
    axes: Floats


class EncoderFrontend(Frontend):
    def __init__(self, settings: Settings, folder: Path, telephone: bool) -> None:
        super().__init__(16000, 320, 0, telephone)
        self._folder = folder

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self._folder / NETWORK)

    @cached_property
    def _projection(self) -> Projection:
        return load_arrays(self._folder / PROJECTION, Projection)

    @property
    def pooled_blocks(self) -> Sequence[int]:
        return self.encoder.blocks

    @property
    def streams(self) -> list[int]:
        return [self._projection.axes.shape[1]]

    def _encode(self, samples: Floats) -> Encoded:
        return self.encoder.encode(samples, detect_speech(samples, self.sample_rate))

    def fit_projection(self, recordings: Iterable[Iterable[Floats]], dimensions: int) -> Projection | None:
        """From the first piece of each recording; None if they hold no speech."""
        encoded = (self._encode(next(self.cut(blocks))) for blocks in recordings)
        frames = np.concatenate([piece.frames[piece.covered] for piece in encoded])
        if len(frames) < 2:
            return None
        axes = np.linalg.eigh(np.cov(frames, rowvar=False))[1][:, ::-1][:, :dimensions]
        return Projection(frames.mean(axis=0), axes.astype(np.float32))

    def analyse(self, samples: Floats) -> tuple[Floats, Bools, Floats]:
        encoded = self._encode(samples)
        frames = (encoded.frames - self._projection.mean) @ self._projection.axes
        return frames, encoded.covered, np.column_stack([encoded.seconds, encoded.pooled]).astype(np.float32)

    def prepare(self, frames: Floats, speech: Bools, times: Ints) -> Piece:
        kept = frames[speech]
        return Piece(kept, kept, times, np.ones(len(kept), bool))
