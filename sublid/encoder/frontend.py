"""The pretrained encoder as a front end: embedded windows, and frames cut down to their principal components."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from sublid.arrays import Bools, Floats
from sublid.backends.calibration import log_softmax
from sublid.backends.tiers import over_labels
from sublid.config.settings import Settings, encoder_names
from sublid.encoder.cache import cached_network
from sublid.encoder.encoder import Encoded, Encoder
from sublid.encoder.mel import SAMPLE_RATE, SHIFT
from sublid.encoder.origin import PINNED, find_origin
from sublid.encoder.windows import FrameWindow
from sublid.errors import SublidError
from sublid.features.frontend import Description, Frontend, Sample, SpeechFrames, Window
from sublid.io.store import load_arrays, save_arrays
from sublid.items import DEGRADED, TELEPHONE
from sublid.systems.names import wants_embeddings, wants_phones

NETWORK, LARGER_NETWORK, PROJECTION = "network.onnx", "larger.onnx", "projection.npz"
_LARGER_SHARE = 0.7


@dataclass(frozen=True)
class Projection:
    """mean [D] and principal axes [D, d] of the training frames."""

    mean: Floats
    axes: Floats


class EncoderFrontend(Frontend):
    """For phones, `fine_frames` come every 10 ms, since three of Whisper's own outlast many a phone.

    Each of those starts with its share of speech.
    """

    sample_rate = SAMPLE_RATE
    copies = (TELEPHONE, DEGRADED)
    block_seconds = 120

    def __init__(self, description: Description, folder: Path) -> None:
        super().__init__(description, folder)
        self._is_fine = bool(description.get("fine_frames"))
        self.shift = SHIFT if self._is_fine else 2 * SHIFT

    @classmethod
    def fit(cls, settings: Settings, description: Description, sample: Sample, folder: Path) -> Description:
        first, *larger = encoder_names(settings.encoder)
        _place(first, folder / NETWORK)
        frontend = cls(description, folder)
        encoded = (frontend.encoder.encode(frontend.in_band(samples)) for samples in sample(cls.sample_rate))
        frames = np.concatenate([piece.frames[piece.covered] for piece in encoded])
        if len(frames) < 2:
            raise SublidError("no speech was found at the start of the training files; check the audio")
        axes = np.linalg.eigh(np.cov(frames, rowvar=False))[1][:, ::-1][:, : settings.encoder_dimensions]
        save_arrays(folder / PROJECTION, Projection(frames.mean(axis=0), axes.astype(np.float32)))
        description = {
            **description,
            **_origin(frontend.encoder),
            "fine_frames": wants_phones(settings.systems),
        }
        if larger and wants_embeddings(settings.systems):
            _place(larger[0], folder / LARGER_NETWORK)
            description["larger"] = _origin(frontend._larger)
        return description

    @classmethod
    def outside_files(cls, settings: Settings) -> Iterable[Path]:
        folders = filter(Path.is_absolute, map(Path, encoder_names(settings.encoder)))
        return [path for folder in folders for path in sorted(folder.glob("*.safetensors"))]

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.folder / NETWORK)

    @cached_property
    def _larger(self) -> Encoder:
        """It is loaded when the first window needs it."""
        return Encoder(self.folder / LARGER_NETWORK)

    @cached_property
    def _projection(self) -> Projection:
        return load_arrays(self.folder / PROJECTION, Projection)

    def embedding_blocks(self, size: int) -> Sequence[int]:
        return self.encoder.blocks[:-1]

    def larger_blocks(self) -> Sequence[int]:
        return (*self._larger.blocks[:-1], self.encoder.blocks[-1]) if "larger" in self.description else ()

    @property
    def streams(self) -> list[int]:
        return [self._projection.axes.shape[1]]

    def analyse(self, samples: Floats) -> tuple[Floats, Bools, list[Window]]:
        encoded, num_labels = self.encoder.encode(samples), len(self.encoder.languages)
        frames, windows = (encoded.frames - self._projection.mean) @ self._projection.axes, []
        for window, seconds, row in zip(encoded.windows, encoded.seconds.tolist(), encoded.pooled):
            embedding, own = np.split(row, [-num_labels])
            larger = (
                cache(partial(self._hear_larger, samples, window, own))
                if "larger" in self.description
                else None
            )
            windows.append(Window(*window.extent, seconds, embedding, own, larger=larger))
        if not self._is_fine:
            return frames, encoded.covered, windows
        return _doubled(frames, encoded), encoded.covered.repeat(2), windows

    def prepare(self, frames: Floats, speech: Bools) -> SpeechFrames:
        if not self._is_fine:
            return super().prepare(frames, speech)
        kept = np.ascontiguousarray(frames[speech, 1:])
        return SpeechFrames(kept, kept, frames[speech, 0] > 0)

    def _hear_larger(self, samples: Floats, window: FrameWindow, first: Floats) -> Floats:
        """Its log-posteriors are mixed with those of the `first` network, and are over that one's labels."""
        larger = self._larger
        embedding, own = np.split(larger.encode_window(samples, window), [-len(larger.languages)])
        own = over_labels(own, larger.languages, self.encoder.languages)
        mixed = log_softmax(_LARGER_SHARE * own + (1 - _LARGER_SHARE) * first)
        return np.concatenate([embedding, mixed.astype(np.float32)])


def _place(name: str, path: Path) -> None:
    """The named sizes are converted once for all runs."""
    from sublid.encoder.build import build_network

    if not Path(name).is_absolute() and find_origin(name) in PINNED.values():
        shutil.copyfile(cached_network(name), path)
    else:
        path.write_bytes(build_network(name))


def _origin(encoder: Encoder) -> dict[str, str | None]:
    return {"checkpoint": encoder.checkpoint, "revision": encoder.revision}


def _doubled(frames: Floats, encoded: Encoded) -> Floats:
    """[2 T, 1 + d]. Within a window, each frame's halves lie a quarter of the way to its neighbours."""
    doubled = np.zeros((len(frames), 2, 1 + frames.shape[1]), np.float32)
    for window in encoded.windows:
        own = np.pad(frames[window.frames], ((1, 1), (0, 0)), "edge")
        doubled[window.frames, :, 0] = window.shares[:, None]
        doubled[window.frames, :, 1:] = 0.75 * own[1:-1, None] + 0.25 * np.stack([own[:-2], own[2:]], axis=1)
    return doubled.reshape(2 * len(frames), -1) if len(frames) else doubled[:, 0]
