"""Spoken language identification: `sublid.load().identify(path)`."""

import os
from typing import TYPE_CHECKING

from sublid.errors import SublidError
from sublid.models.names import DEFAULT_MODEL
from sublid.telemetry import switch_off_telemetry

if TYPE_CHECKING:
    from sublid.model import Model

__all__ = ["SublidError", "load"]

switch_off_telemetry()


def load(model: str | os.PathLike[str] = DEFAULT_MODEL) -> "Model":
    """Opens the ready-made model fast, balanced or best, which is downloaded on first use, or a model's folder."""
    from sublid.model import Model

    return Model(model)
