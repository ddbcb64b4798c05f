"""Turns a Whisper checkpoint into the network that `Encoder` runs."""

import json

import numpy as np

from sublid.encoder.checkpoint import Checkpoint, load_checkpoint, not_whisper
from sublid.encoder.network import METADATA_KEY, open_session
from sublid.encoder.padding import Padding, summarize_padding
from sublid.encoder.whisper import WhisperGraph

_SOUND_FRAMES = 10


def build_network(name_or_folder: str, quantize: bool = True) -> bytes:
    """A self-contained serialized ONNX model, int8 unless `quantize` is false.

    `name_or_folder` is "tiny", "base", "small", a hub name such as "openai/whisper-base", or a folder with
    config.json, generation_config.json and model.safetensors. Files already in the hub's cache need no
    connection. Raises SublidError if the checkpoint cannot be had or is not a multilingual Whisper.
    """
    checkpoint = load_checkpoint(name_or_folder)
    try:
        whisper = WhisperGraph(checkpoint, _find_padding(checkpoint, quantize), quantize)
    except (KeyError, IndexError, ValueError) as error:
        raise not_whisper(name_or_folder, error) from error
    description = {
        "layout": whisper.layout,
        "languages": list(checkpoint.language_tokens),
        "num_mels": whisper.num_mels,
        "frame_size": whisper.width,
    }
    outputs = {"frames": whisper.frames, "pooled": whisper.pooled}
    return whisper.graph.serialize(outputs, {METADATA_KEY: json.dumps(description)})


def _find_padding(checkpoint: Checkpoint, quantize: bool) -> Padding:
    """Runs the encoder once on Whisper's full 30 s: a short sound, then silence."""
    whisper = WhisperGraph(checkpoint, None, quantize)
    mel = np.full((2 * whisper.num_positions, whisper.num_mels), -0.7, dtype=np.float32)
    mel[: 2 * _SOUND_FRAMES] = 0.7
    session = open_session(whisper.graph.serialize({"states": whisper.layer_inputs}, {}))
    (states,) = session.run(None, {"mel": mel, "pooling": np.zeros(whisper.num_positions, dtype=np.float32)})
    return summarize_padding(
        states[:, whisper.num_positions // 5 :]
    )  # a typical window fills the first fifth
