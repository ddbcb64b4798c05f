"""Which of a run's `--set` values outlast its recipe."""

from collections.abc import Mapping
from typing import Any

from sublid.config.recipes import settings_of

_OF_THE_CORPUS = (
    *("readers", "reader_options", "train_corpora", "languages", "outside_languages", "allow_pipes"),
    *("lexicons", "voices", "phone_maps", "texts"),
)


def carry_over(
    overrides: Mapping[str, Any], given: Mapping[str, Any], same_corpus: bool
) -> tuple[dict[str, Any], str]:
    """The values that describe the corpus or the cluster, and a note on all that are not `given` anew."""
    kept = {
        key: value
        for key, value in overrides.items()
        if key.startswith("slurm_") or (same_corpus and key in _OF_THE_CORPUS)
    }
    renewed, lasting = _entries(given), _entries(kept)
    old = {name: text for name, text in _entries(overrides).items() if name not in renewed}
    lists = {
        verb: " ".join(f"{name}={text}" for name, text in old.items() if (name in lasting) == lasts)
        for verb, lasts in (("Kept", True), ("Forgotten", False))
    }
    lines = [f"\n  {verb}: {listed or 'none'}" for verb, listed in lists.items()]
    return kept, f"Of the earlier --set values:{''.join(lines)}" if old else ""


def differences(settings: Mapping[str, Any], recipe: Mapping[str, Any]) -> dict[str, Any]:
    """The values that turn `recipe` into `settings`."""
    wanted, base = settings_of(settings), settings_of(recipe)
    return {key: value for key, value in settings.items() if getattr(wanted, key) != getattr(base, key)}


def _entries(values: Mapping[str, Any]) -> dict[str, str]:
    """As `--set` spells them."""
    entries: dict[str, str] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            entries |= {f"{key}.{name}": str(entry) for name, entry in value.items()}
        else:
            entries[key] = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    return entries
