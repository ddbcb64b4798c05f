"""Where the recipe's scripts are, and how files are replaced safely."""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries run.sh, recipes/, local/, steps/ and utils/ inside the package.
RECIPE_ROOT = PACKAGE / "recipe" if (PACKAGE / "recipe").is_dir() else PACKAGE.parent


def run_command(arguments: list[str]) -> tuple[list[str], dict[str, str]]:
    """The command and environment that start run.sh with this interpreter."""
    return ["bash", str(RECIPE_ROOT / "run.sh"), *arguments], {**os.environ, "SUBLID_PYTHON": sys.executable}


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    """Readers see the old file or the whole new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial.{path.name}")
    partial.write_text(json.dumps(value, indent=1) + "\n")
    partial.replace(path)


def read_json(path: Path) -> Any:
    """None for a file that is missing or cut short."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def swap_in(new: Path, target: Path) -> None:
    """Renames `new` to `target`. What was there is deleted only afterwards."""
    old = target.with_name(f"{target.name}.old")
    if target.is_dir():
        remove(old)
        target.rename(old)
    new.replace(target)
    remove(old)


def is_index(path: Path) -> bool:
    return path.suffix == ".scp" and path.with_suffix(".ark").exists()


def repoint_indexes(folder: Path, location: Path) -> None:
    """Makes each scp under `folder` name its archive as it will be found under `location`."""
    for index in filter(is_index, folder.rglob("*.scp")):
        ark = bytes(location / index.relative_to(folder).with_suffix(".ark"))
        lines = index.read_bytes().splitlines()
        partial = index.with_suffix(".partial")
        partial.write_bytes(
            b"".join(
                b"%s %s:%s\n" % (line.partition(b" ")[0], ark, line.rpartition(b":")[2]) for line in lines
            )
        )
        partial.replace(index)
