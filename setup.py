"""Puts the recipe's scripts inside the package when a wheel is built. All else is in setup.cfg."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithRecipe(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        target = Path(self.build_lib, "sublid", "recipe")
        shutil.rmtree(target, ignore_errors=True)
        for folder in ("recipes", "local", "steps", "utils"):
            shutil.copytree(folder, target / folder, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy("run.sh", target)


setup(cmdclass={"build_py": BuildWithRecipe})
