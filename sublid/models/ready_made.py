"""The ready-made models. Each is an ordinary model folder, which is put together in the user's cache."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeGuard

from sublid.corpus.ids import digest
from sublid.encoder.tiered import TieredFrontend
from sublid.errors import SublidError
from sublid.features.frontend import Description
from sublid.io.outputs import replacing
from sublid.io.paths import cache_folder
from sublid.models.manifest import FORMAT, MANIFEST, Manifest, Tier, read_manifest, write_manifest
from sublid.models.names import READY_MADE
from sublid.systems.decisions import GIVEN, System
from sublid.systems.scorers.base import make_scorer

_KIND = _SCORER = "ready-made"


def _is_ready_made(name: str | os.PathLike[str]) -> TypeGuard[str]:
    """A model folder that has the same name comes first."""
    return isinstance(name, str) and name in READY_MADE and not Path(name, MANIFEST).exists()


def find_model(name: str | os.PathLike[str]) -> Path:
    """The folder of a model that is given by its path or by a ready-made one's name."""
    return cached_model(name) if _is_ready_made(name) else Path(name).absolute()


def languages_of(name: str) -> list[str]:
    """Downloads nothing."""
    return (
        sorted(TieredFrontend.ready_made_labels())
        if _is_ready_made(name)
        else read_manifest(Path(name)).languages
    )


def cached_model(name: str) -> Path:
    description, networks = TieredFrontend.ready_made(name)
    files = [(path.name, path.stat().st_size) for path in networks.values()]
    folder = cache_folder() / "models" / f"{name}-{digest(FORMAT, description, files)}"
    if not (folder / MANIFEST).exists():
        try:
            _store(folder, description, networks)
        except OSError as error:
            raise SublidError(
                f"cannot store the model in {folder.parent}: {error}. Set XDG_CACHE_HOME to a folder that you can write to."
            ) from None
    return folder


def _store(folder: Path, description: Description, networks: dict[str, Path]) -> None:
    """Its networks are links, since the models share them. Of two processes at once, the first one's stays."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial.", dir=folder.parent) as scratch:
        partial = Path(scratch, "model")
        _write(
            partial,
            description,
            networks,
            lambda network, link: link.symlink_to(f"../../../networks/{network.name}"),
        )
        try:
            partial.rename(folder)
        except OSError:
            if not (folder / MANIFEST).exists():
                raise


def export_model(name: str, folder: Path) -> None:
    """Writes a ready-made model with copies of its networks, so that it can be moved anywhere."""
    with replacing(folder, "choose another --output", folder=True) as partial:
        _write(partial, *TieredFrontend.ready_made(name), shutil.copyfile)


def _write(
    folder: Path, description: Description, networks: dict[str, Path], place: Callable[[Path, Path], object]
) -> None:
    (folder / "frontend").mkdir(parents=True)
    for name, network in networks.items():
        place(network, folder / "frontend" / name)
    tier = Tier(
        "frontend",
        [make_scorer(_SCORER, ())],
        [System(_SCORER, _SCORER, GIVEN)],
        fusion=False,
        remove_bias=False,
    )
    manifest = Manifest(
        sorted(description["labels"]),
        {"frontend": {"kind": _KIND, "telephone": False, **description}},
        [tier],
        [2.0],
        {f"frontend/{name}": network.stat().st_size for name, network in networks.items()},
    )
    write_manifest(folder, manifest)
