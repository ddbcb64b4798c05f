"""Runs a built network on the speech of a recording."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sublid.arrays import Bools, Floats
from sublid.encoder.mel import SHIFT, levelled_log_mel
from sublid.encoder.network import METADATA_KEY, open_session
from sublid.encoder.probe import is_speech
from sublid.encoder.windows import FrameWindow, find_windows
from sublid.errors import SublidError


@dataclass(frozen=True)
class Encoded:
    """One piece of audio: T frames of 20 ms, and W windows of speech in order of time (W may be 0)."""

    frames: Floats  # [T, D] float32, each with mean 0 and variance 1; zero where not covered
    covered: Bools  # [T]: in some window, as all speech is
    pooled: Floats  # [W, P] float32, laid out as `Encoder.layout` says
    seconds: Floats  # [W] float32: the speech in each window, above 0
    windows: list[FrameWindow]


class Encoder:
    """Whisper in onnxruntime on one thread, from the bytes of `build_network` or a file that holds them.

    Attributes:
        layout: the names and sizes of the parts of a pooled row, in order. "hidden<n>" is the mean
            feed-forward activation of encoder layer n, "encoder" the mean of the last layer, "decoder"
            the decoder's state after the start token, and "languages", always last, its log-posteriors.
        blocks: those sizes alone, as `fit_linear` and `fit_novelty` take them.
        languages: Whisper's language codes, in the order of the log-posteriors.
        frame_size: D.
        checkpoint, revision: the hub's name and commit, or a folder's name and "sha256:" checksum.
            Both are None in a network from version 0.1.0.
    """

    def __init__(self, network: Path | bytes) -> None:
        self._source = "the encoder network" if isinstance(network, bytes) else str(network)
        with self._checked():
            self._session = open_session(network if isinstance(network, bytes) else Path(network))
            description = json.loads(self._session.get_modelmeta().custom_metadata_map[METADATA_KEY])
            self.layout: dict[str, int] = description["layout"]
            self.blocks = tuple(self.layout.values())
            self.languages: list[str] = description["languages"]
            self.frame_size: int = description["frame_size"]
            self.checkpoint: str | None = description.get("checkpoint")
            self.revision: str | None = description.get("revision")
            self._num_mels: int = description["num_mels"]

    def encode(self, samples: Floats, speech: Bools | None = None) -> Encoded:
        """Encodes mono 16 kHz samples [S], with speech flags as `find_windows` takes them; T = S // 320.

        The result depends only on the samples in and within about 0.1 s of speech, and not on their level.
        """
        length = len(samples) // (2 * SHIFT)
        frames, covered = np.zeros((length, self.frame_size), np.float32), np.zeros(length, bool)
        windows, rows = [], []
        for window in find_windows(samples, speech):
            own, row = self._run(samples, window)
            if speech is not None or is_speech(self.revision, row):
                frames[window.frames], covered[window.frames] = own, True
                windows.append(window)
                rows.append(row)
        pooled = np.array(rows, np.float32).reshape(len(rows), sum(self.blocks))
        return Encoded(frames, covered, pooled, np.array([w.seconds for w in windows], np.float32), windows)

    def encode_window(self, samples: Floats, window: FrameWindow) -> Floats:
        """The pooled row [P] of one of `find_windows`' windows of these samples, or of its `first` seconds."""
        return self._run(samples, window)[1]

    def _run(self, samples: Floats, window: FrameWindow) -> list[Floats]:
        inputs = {
            "mel": levelled_log_mel(samples, window.frames, self._num_mels),
            "pooling": (window.shares / window.shares.sum()).astype(np.float32),
        }
        with self._checked():
            return self._session.run(["frames", "pooled"], inputs)

    @contextmanager
    def _checked(self) -> Iterator[None]:
        """Reports a network that does not load or run as a damaged file."""
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # onnxruntime's errors share no narrower base
            cause = "it was not built by this version of sublid" if isinstance(error, KeyError) else error
            raise SublidError(
                f"cannot use {self._source}: {cause}. Copy the model again, or train it again from stage 1."
            ) from error
