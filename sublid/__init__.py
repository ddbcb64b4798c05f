"""Spoken language identification: `sublid.load(model_folder).identify(path)`."""

import os
from typing import TYPE_CHECKING

from sublid.errors import SublidError

if TYPE_CHECKING:
    from sublid.model import Model

__all__ = ["SublidError", "load"]


def load(folder: str | os.PathLike[str]) -> "Model":
    """Opens a packed model, such as exp/NAME/model."""
    from sublid.model import Model

    return Model(folder)
