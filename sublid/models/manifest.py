"""model.json: all that loading a model depends on. It holds no training settings."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sublid.config.settings import checked
from sublid.errors import SublidError
from sublid.features.frontend import Description
from sublid.io.store import load_json, save_json
from sublid.models.format_1 import migrate_format_1
from sublid.models.format_2 import migrate_format_2
from sublid.models.names import READY_MADE
from sublid.systems.decisions import System
from sublid.systems.scorers.base import Scorer, make_scorer
from sublid.systems.tokenizers import Tokenizer

FORMAT, MANIFEST, MARKS = 3, "model.json", "marks.npz"


@dataclass(frozen=True)
class Tier:
    """A front end, by the name of its folder, and the systems on top of it."""

    frontend: str
    scorers: list[Scorer]
    systems: list[System]
    fusion: bool
    remove_bias: bool


@dataclass(frozen=True)
class Manifest:
    """`files` has each file's size. `cut_seconds` are the lengths that `sublid evaluate` measures by default."""

    languages: list[str]
    frontends: dict[str, Description]
    tiers: list[Tier]
    cut_seconds: list[float]
    files: dict[str, int]


def list_sizes(folder: Path, files: Iterable[Path]) -> dict[str, int]:
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in sorted(files)}


def write_manifest(folder: Path, manifest: Manifest) -> None:
    stored = {"format": FORMAT, **asdict(manifest)}
    for scorer in (scorer for tier in stored["tiers"] for scorer in tier["scorers"]):
        # JSON has no infinity.
        scorer["options"] = {
            key: "inf" if value == float("inf") else value for key, value in scorer["options"].items()
        }
    save_json(folder / MANIFEST, stored)


def read_manifest(folder: Path) -> Manifest:
    """Reads any released format, and checks that the model's files are there and whole."""
    if not (folder / MANIFEST).is_file():
        raise SublidError(
            f"{folder} is not a model: it has no {MANIFEST}. A run's model is in exp/NAME/model, "
            f"and the ready-made ones are {', '.join(READY_MADE)}"
        )
    stored = load_json(folder / MANIFEST)
    try:
        if stored["format"] == 1:
            stored = migrate_format_1(stored, folder)
        if stored["format"] == 2:
            stored = migrate_format_2(stored)
        if stored["format"] != FORMAT:
            raise SublidError(
                f"{folder} has model format {stored['format']}, and this sublid reads up to {FORMAT}; upgrade sublid"
            )
        tiers = [_tier(**tier) for tier in stored["tiers"]]
        manifest = Manifest(
            stored["languages"], stored["frontends"], tiers, stored["cut_seconds"], stored["files"]
        )
        for name, size in manifest.files.items():
            if not (folder / name).is_file() or (folder / name).stat().st_size != size:
                raise SublidError(f"{folder / name} is missing or damaged; copy the whole model again")
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise damaged(folder, error) from None
    return manifest


def damaged(folder: Path, error: Exception) -> SublidError:
    return SublidError(f"{folder / MANIFEST} is damaged ({error!r})")


def _tier(scorers: list[dict[str, Any]], systems: list[dict[str, str]], **others: Any) -> Tier:
    return Tier(
        scorers=[_scorer(**each) for each in scorers], systems=[System(**each) for each in systems], **others
    )


def _scorer(name: str, tokenizers: list[dict[str, Any]], options: dict[str, Any]) -> Scorer:
    named = [Tokenizer(**tokenizer) for tokenizer in tokenizers]
    keys = make_scorer(name, named).option_keys
    return make_scorer(name, named, {key: checked(key, options[key]) for key in keys})
