"""Spoken language identification: `sublid.load(model_folder).identify(path)`."""

import os
from typing import TYPE_CHECKING

from sublid.errors import SublidError
from sublid.telemetry import switch_off_telemetry

if TYPE_CHECKING:
    from sublid.model import Model

__all__ = ["SublidError", "load"]

switch_off_telemetry()


def load(folder: str | os.PathLike[str]) -> "Model":
    """Opens a packed model, such as exp/NAME/model."""
    from sublid.model import Model

    return Model(folder)
