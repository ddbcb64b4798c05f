"""Turns a Whisper checkpoint into the network that `Encoder` runs."""

import io
import json
from collections import deque
from collections.abc import Iterator

import numpy as np
from safetensors import SafetensorError
from tqdm import tqdm

from sublid.arrays import Floats
from sublid.encoder.babble import babble
from sublid.encoder.checkpoint import Checkpoint, read_checkpoint
from sublid.encoder.mel import levelled_log_mel, with_silence
from sublid.encoder.network import METADATA_KEY
from sublid.encoder.origin import PINNED, Origin, fetch, find_origin
from sublid.encoder.padding import Padding, summarize_deep_padding, summarize_padding
from sublid.encoder.whisper import WhisperGraph
from sublid.errors import SublidError
from sublid.features.windowing import FRAME_SECONDS

_SOUND_FRAMES = 10
_MOST_SHALLOW_LAYERS = 6  # base's
_PROBE_SEEDS = (1, 2, 3)
_LEAST_OVERLAP = 0.6


def build_network(name_or_folder: str, quantize: bool = True) -> bytes:
    """A self-contained serialized ONNX model, int8 unless `quantize` is false.

    `name_or_folder` is "tiny", "base", "small", "medium", "turbo" or a hub name such as "openai/whisper-base",
    each with or without "@revision", or a folder with config.json, generation_config.json and weights in
    safetensors. Files already in the hub's cache need no connection. Raises SublidError if the checkpoint
    cannot be had, is not a multilingual Whisper, or does not work without its full padding.
    """
    network = io.BytesIO()
    network.writelines(convert(find_origin(name_or_folder), quantize))
    return network.getvalue()


def convert(origin: Origin, quantize: bool = True, progress: bool = False) -> Iterator[bytes]:
    """`build_network`'s bytes in pieces, with a progress bar on standard error if asked."""
    files, revision = fetch(origin)
    source = origin.folder or origin.name
    try:
        checkpoint = read_checkpoint(files)
        # The pinned checkpoints have been compared with their originals on real speech.
        seeds = () if origin in PINNED.values() else _PROBE_SEEDS
        whisper, overlap = _shortened(checkpoint, quantize, seeds, f"Converting {source}" if progress else "")
    except (KeyError, IndexError, TypeError, ValueError, SafetensorError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise SublidError(
            f"{source} is not a complete multilingual Whisper model in float32 or float16: {cause}. "
            f"Use {', '.join(PINNED)}, or a folder with a copy of one (the English-only models will not do)."
        ) from error
    if not overlap >= _LEAST_OVERLAP:  # NaN fails too
        raise SublidError(
            f"{source} cannot be used: without its full 30 s of padding, its language posteriors share only "
            f"{overlap:.0%} with the original's, and {_LEAST_OVERLAP:.0%} is needed. Use one of {', '.join(PINNED)}."
        )
    description = {
        "layout": whisper.layout,
        "languages": list(checkpoint.language_tokens),
        "num_mels": whisper.num_mels,
        "frame_size": whisper.width,
        "checkpoint": origin.name,
        "revision": revision,
    }
    outputs = {"frames": whisper.frames, "pooled": whisper.pooled}
    return whisper.graph.serialize(outputs, {METADATA_KEY: json.dumps(description)})


def _shortened(
    checkpoint: Checkpoint, quantize: bool, seeds: tuple[int, ...], label: str
) -> tuple[WhisperGraph, float]:
    """The graph with stored padding, and how much of the original's posteriors it keeps on these babbles."""
    with tqdm(desc=label, total=checkpoint.encoder_layers + 3, unit="step", disable=not label) as bar:
        padding, probes, expected = _run_original(checkpoint, quantize, seeds, bar)
        whisper = WhisperGraph(checkpoint, padding, quantize)
        bar.update()
    if not probes:
        return whisper, 1.0
    found = [values[0] for values in deque(whisper.walk(probes), maxlen=1).pop()]
    return whisper, float(np.exp(np.minimum(found, expected)).sum(axis=1).mean())


def _run_original(
    checkpoint: Checkpoint, quantize: bool, seeds: tuple[int, ...], bar: tqdm
) -> tuple[Padding, list[Floats], list[Floats]]:
    """Runs Whisper's full 30 s: the padding to store, each seed's babble, and the log-posteriors of each."""
    whisper = WhisperGraph(checkpoint, None, quantize)
    length, depth = 2 * whisper.num_positions, checkpoint.encoder_layers
    start = whisper.num_positions // 5  # a typical window fills the first fifth
    sound, *probes = (
        levelled_log_mel(babble(start * FRAME_SECONDS, seed), np.arange(start), whisper.num_mels)
        for seed in (0, *seeds)
    )
    deep = depth > _MOST_SHALLOW_LAYERS
    mels = [with_silence(mel, length) for mel in (sound, *probes)]
    if not deep:
        mels[0][:] = -0.7
        mels[0][: 2 * _SOUND_FRAMES] = 0.7
    states = np.zeros((depth, whisper.num_positions - start, whisper.width), dtype=np.float32)
    for index, found in enumerate(whisper.walk(mels)):
        if index < depth:
            states[index] = found[0][0][0, start:]
        bar.update()
    (_, *layers), *others = found
    attention = np.mean(layers, axis=(0, 1))[start:]
    padding = summarize_deep_padding(states, attention) if deep else summarize_padding(states)
    return padding, probes, [values[0] for values in others]
