"""Dataclasses of arrays as .npz files, and values as JSON. Neither holds a pickle."""

import dataclasses
import json
import zipfile
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from sublid.errors import SublidError

T = TypeVar("T")


def save_arrays(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for field in dataclasses.fields(value):
            # An entry made this way has a fixed date, so equal arrays give equal files.
            with archive.open(zipfile.ZipInfo(f"{field.name}.npy"), "w", force_zip64=True) as entry:
                np.save(entry, getattr(value, field.name), allow_pickle=False)


def load_arrays(path: Path, kind: type[T]) -> T:
    try:
        with np.load(path, allow_pickle=False) as archive:
            return kind(**{name: archive[name][()] for name in archive.files})
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise SublidError(f"{path} is damaged or is not a file of plain arrays ({error})") from None


def save_json(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def load_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise SublidError(f"{path} is damaged ({error})") from None
