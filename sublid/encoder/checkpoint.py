"""Finds a Whisper checkpoint, on the Hugging Face hub or in a folder, and reads its weights."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sublid.arrays import Floats
from sublid.errors import SublidError

_FILES = ("config.json", "generation_config.json", "model.safetensors")
_SIZES = ("tiny", "base", "small")


@dataclass(frozen=True)
class Checkpoint:
    """What the front end needs of a multilingual Whisper."""

    weights: dict[str, Floats]  # float32, by transformers' names without the leading "model."
    num_heads: int
    encoder_layers: int
    decoder_layers: int
    start_token: int
    language_tokens: dict[str, int]  # by Whisper's language code, in token order


def load_checkpoint(name_or_folder: str) -> Checkpoint:
    """Reads "tiny", "base", "small", a hub name such as "openai/whisper-base", or a local folder."""
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    config_path, generation_path, weights_path = _locate(name_or_folder)
    try:
        config = json.loads(config_path.read_text(encoding="utf-8-sig"))
        tokens = json.loads(generation_path.read_text(encoding="utf-8-sig"))["lang_to_id"]
        return Checkpoint(
            num_heads=config["encoder_attention_heads"],
            encoder_layers=config["encoder_layers"],
            decoder_layers=config["decoder_layers"],
            start_token=config["decoder_start_token_id"],
            language_tokens={name.strip("<|>"): tokens[name] for name in sorted(tokens, key=tokens.get)},
            weights={
                name.removeprefix("model."): tensor.astype(np.float32, copy=False)
                for name, tensor in load_file(weights_path).items()
            },
        )
    except (KeyError, TypeError, ValueError, SafetensorError) as error:
        raise not_whisper(name_or_folder, error) from error


def not_whisper(name_or_folder: str, error: Exception) -> SublidError:
    """The error for a checkpoint that is damaged or holds another model."""
    cause = f"it has no {error}" if isinstance(error, KeyError) else error
    return SublidError(
        f"{name_or_folder} is not a complete multilingual Whisper model in float32 or float16: {cause}. "
        "Use tiny, base, small, or a folder with a copy of one (the English-only models will not do)."
    )


def _locate(name_or_folder: str) -> list[Path]:
    """The paths of the checkpoint's files."""
    if name_or_folder in _SIZES:
        return _download(f"openai/whisper-{name_or_folder}")
    folder = Path(name_or_folder).expanduser()
    if not (folder.is_dir() or folder.is_absolute() or name_or_folder.startswith(".")):
        return _download(name_or_folder)
    if missing := [name for name in _FILES if not (folder / name).is_file()]:
        raise SublidError(
            f"the encoder folder {folder} lacks {', '.join(missing)}. "
            "Copy them from a Whisper model, such as https://huggingface.co/openai/whisper-base."
        )
    return [folder / name for name in _FILES]


def _download(repository: str) -> list[Path]:
    """Takes the files from the hub's local cache, and uses the network only for those not there."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    paths = []
    for name in _FILES:
        try:
            cached = try_to_load_from_cache(repository, name)
            paths.append(Path(cached if isinstance(cached, str) else hf_hub_download(repository, name)))
        except Exception as error:  # the hub's client lets through whatever its HTTP library raises
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise SublidError(
                f"cannot download {name} of the encoder {repository}: {cause}\n"
                f"Check the name and the connection; or copy {', '.join(_FILES)} from "
                "the model's page on huggingface.co into a folder and give that folder as the encoder; "
                "or use --set frontend=mfcc, which needs no download and is much less accurate."
            ) from error
    return paths
