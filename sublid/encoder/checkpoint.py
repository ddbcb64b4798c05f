"""Reads a Whisper checkpoint, one tensor at a time."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import safe_open

from sublid.arrays import Floats


class _Weights(Mapping[str, Floats]):
    """Float32 tensors by transformers' names without the leading "model.". None stays in memory."""

    def __init__(self, paths: list[Path]) -> None:
        self._places: dict[str, tuple[Path, str]] = {}
        for path in paths:
            with safe_open(path, "numpy") as file:
                self._places |= {key.removeprefix("model."): (path, key) for key in file.keys()}  # noqa: SIM118

    def __getitem__(self, name: str) -> Floats:
        path, key = self._places[name]
        with safe_open(path, "numpy") as file:  # an open file keeps every page that was read
            return file.get_tensor(key).astype(np.float32, copy=False)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


@dataclass(frozen=True)
class Checkpoint:
    """What the front end needs of a multilingual Whisper."""

    weights: Mapping[str, Floats]
    num_heads: int
    encoder_layers: int
    decoder_layers: int
    start_token: int
    language_tokens: dict[str, int]  # by Whisper's language code, in token order


def read_checkpoint(files: list[Path]) -> Checkpoint:
    """From config.json, generation_config.json and the files of weights, in that order."""
    config_path, generation_path, *weights_paths = files
    config = json.loads(config_path.read_text(encoding="utf-8-sig"))
    tokens = json.loads(generation_path.read_text(encoding="utf-8-sig"))["lang_to_id"]
    return Checkpoint(
        num_heads=config["encoder_attention_heads"],
        encoder_layers=config["encoder_layers"],
        decoder_layers=config["decoder_layers"],
        start_token=config["decoder_start_token_id"],
        language_tokens={name.strip("<|>"): tokens[name] for name in sorted(tokens, key=tokens.get)},
        weights=_Weights(weights_paths),
    )
