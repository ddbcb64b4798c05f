"""The names of the ready-made models."""

READY_MADE = ("fast", "balanced", "best")
DEFAULT_MODEL = "balanced"
