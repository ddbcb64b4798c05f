"""Where the recipe's scripts are, and where archives are."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries run.sh, recipes/, local/, steps/ and utils/ inside the package.
RECIPE_ROOT = PACKAGE / "recipe" if (PACKAGE / "recipe").is_dir() else PACKAGE.parent


def run_command(arguments: list[str]) -> tuple[list[str], dict[str, str]]:
    """The command and environment that start run.sh with this interpreter."""
    return ["bash", str(RECIPE_ROOT / "run.sh"), *arguments], {**os.environ, "SUBLID_PYTHON": sys.executable}


def repoint_indexes(indexes: Iterable[Path], folder: Path, location: Path) -> None:
    """Makes each scp, which is under `folder`, name its archive as it will be found under `location`."""
    for index in [
        index for index in indexes if index.suffix == ".scp" and index.with_suffix(".ark").exists()
    ]:
        ark = bytes(location / index.relative_to(folder).with_suffix(".ark"))
        lines = index.read_bytes().splitlines()
        partial = index.with_name(f".partial.{index.name}")
        partial.write_bytes(
            b"".join(
                b"%s %s:%s\n" % (line.partition(b" ")[0], ark, line.rpartition(b":")[2]) for line in lines
            )
        )
        partial.replace(index)
