"""Where the recipe's scripts are."""

import os
import sys
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries run.sh, recipes/, local/, steps/ and utils/ inside the package.
RECIPE_ROOT = _PACKAGE / "recipe" if (_PACKAGE / "recipe").is_dir() else _PACKAGE.parent


def run_command(arguments: list[str]) -> tuple[list[str], dict[str, str]]:
    """The command and environment that start run.sh with this interpreter."""
    return ["bash", str(RECIPE_ROOT / "run.sh"), *arguments], {**os.environ, "SUBLID_PYTHON": sys.executable}
