"""Says which checkpoint a name stands for, and finds its files on the Hugging Face hub or in a folder."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sublid.errors import SublidError

_SETTINGS = ("config.json", "generation_config.json")
_WEIGHTS, _SHARDS = "model.safetensors", "model.safetensors.index.json"


@dataclass(frozen=True)
class Origin:
    """A hub name and a revision, or a folder's name and the checksum of its files.

    `megabytes` is the size of the download, where it is known.
    """

    name: str
    revision: str
    megabytes: int | None = None
    folder: Path | None = None


PINNED = {
    "tiny": Origin("openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af", 151),
    "base": Origin("openai/whisper-base", "e37978b90ca9030d5170a5c07aadb050351a65bb", 290),
    "small": Origin("openai/whisper-small", "973afd24965f72e36ca33b3055d56a652f456b4d", 967),
    "medium": Origin("openai/whisper-medium", "abdf7c39ab9d0397620ccaea8974cc764cd0953e", 3056),
    "turbo": Origin("openai/whisper-large-v3-turbo", "41f01f3fe87f28c78e2fbf8b568835947dd65ed9", 1618),
}


def find_origin(name_or_folder: str) -> Origin:
    """Of a key of PINNED or a hub name, with or without "@revision", or of a folder. Needs no connection."""
    folder = Path(name_or_folder).expanduser()
    if name_or_folder not in PINNED and (
        folder.is_dir() or folder.is_absolute() or name_or_folder.startswith(".")
    ):
        checksum = hashlib.sha256()
        for path in _in_folder(folder):
            with path.open("rb") as file:
                checksum.update(hashlib.file_digest(file, "sha256").digest())
        return Origin(folder.resolve().name, f"sha256:{checksum.hexdigest()}", folder=folder)
    name, _, revision = name_or_folder.partition("@")
    known = (origin for short, origin in PINNED.items() if name in (short, origin.name))
    origin = next(known, Origin(name, "main"))
    return origin if revision in ("", origin.revision) else Origin(origin.name, revision)


def is_downloaded(origin: Origin) -> bool:
    """Whether `fetch` needs no connection."""
    try:
        fetch(origin, connect=False)
    except SublidError:
        return False
    return True


def fetch(origin: Origin, connect: bool = True) -> tuple[list[Path], str]:
    """The paths of the two files of settings and then of the weights, and the exact revision.

    Files that are in the hub's local cache are used without a connection.
    """
    if origin.folder:
        return _in_folder(origin.folder), origin.revision
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    revision = origin.revision

    def download(name: str) -> Path | None:
        nonlocal revision
        try:
            cached = try_to_load_from_cache(origin.name, name, revision=revision)
            if cached is None:
                cached = hf_hub_download(origin.name, name, revision=revision, local_files_only=not connect)
        except Exception as error:  # the hub's client lets through whatever its HTTP library raises
            if isinstance(error, EntryNotFoundError) and not isinstance(error, LocalEntryNotFoundError):
                return None
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise SublidError(
                f"cannot download {name} of the encoder {origin.name} at revision {origin.revision}: {cause}\n"
                "Check the name and the connection, or copy the hub's cache from a machine that has the model. "
                f"For training, you can also copy {', '.join(_SETTINGS)} and {_WEIGHTS} from "
                "the model's page on huggingface.co into a folder and give that folder as the encoder; "
                "or use --set frontend=mfcc, which needs no download and is much less accurate."
            ) from error
        if not isinstance(cached, str):  # the cache knows that there is no such file
            return None
        revision = Path(cached).parent.name  # a branch may move between two files
        return Path(cached)

    return _gather(f"the encoder {origin.name}", download), revision


def _in_folder(folder: Path) -> list[Path]:
    return _gather(
        f"the encoder folder {folder}", lambda name: folder / name if (folder / name).is_file() else None
    )


def _gather(place: str, find: Callable[[str], Path | None]) -> list[Path]:
    """A checkpoint's files, given a function from a file's name to its path, or to None if there is none."""

    def require(name: str) -> Path:
        if path := find(name):
            return path
        raise SublidError(
            f"{place} lacks {name}. Use a whole Whisper model, such as https://huggingface.co/openai/whisper-base."
        )

    settings = [require(name) for name in _SETTINGS]
    if find(_WEIGHTS) or not (index := find(_SHARDS)):
        return [*settings, require(_WEIGHTS)]
    try:
        shards = sorted({Path(name).name for name in json.loads(index.read_bytes())["weight_map"].values()})
    except (ValueError, KeyError, TypeError, AttributeError):
        raise SublidError(f"{_SHARDS} of {place} does not list files of weights. Copy it again.") from None
    return settings + [require(name) for name in shards]
