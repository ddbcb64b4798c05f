"""Keeps the libraries that sublid uses from reporting to their makers."""

import os
import sys


def switch_off_telemetry() -> None:
    """For this process and those that it starts. The libraries read these variables when they are imported."""
    os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
    if hub := sys.modules.get("huggingface_hub.constants"):
        vars(hub)["HF_HUB_DISABLE_TELEMETRY"] = True
