"""Reads format 1, whose model.json held a run's settings, as format 2.

The rules of that release are written out here, so that no later setting or default can change what it meant.
"""

from pathlib import Path
from typing import Any

from sublid.io.store import load_json

_MFCC_KEYS = ["sample_rate", "frame_length", "frame_shift", "window", "preemphasis", "num_mel_bins"]
_MFCC_KEYS += ["num_cepstra", "lifter", "speech_detection", "normalisation", "observations"]
_SEARCH_KEYS = ("lm_weight", "insertion_penalty", "beam")
_SEARCHING = ("pswr-al", "pswr-lj", "ppr-al", "ppr-lj", "pdphm", "pdphm-s")
_CLASSIFIERS = ("gc-ed", "gc-wed", "gc-md", "mlp")


def migrate_format_1(stored: dict[str, Any], folder: Path) -> dict[str, Any]:
    settings = stored["settings"]
    frontend = {
        "kind": settings["frontend"],
        "telephone": load_json(folder / "frontend/band.json")["telephone"],
    }
    if settings["frontend"] == "mfcc":
        frontend |= {key: settings[key] for key in _MFCC_KEYS}
    else:
        frontend |= {"checkpoint": settings["encoder"], "revision": ""}
    systems = [_system(name) for name in settings["systems"] if name != "fusion"]
    scorers = [
        {"name": name, "tokenizers": _tokenizers(name, stored), "options": _options(name, settings)}
        for name in dict.fromkeys(system["scorer"] for system in systems)
    ]
    tier = {"frontend": "frontend", "scorers": scorers, "systems": systems}
    return {
        "format": 2,
        "languages": stored["languages"],
        "frontends": {"frontend": frontend},
        "tiers": [tier | {"fusion": "fusion" in settings["systems"], "remove_bias": settings["remove_bias"]}],
        "cut_seconds": settings["cut_seconds"],
        "files": {},
    }


def _system(name: str) -> dict[str, str]:
    classifier = next((suffix for suffix in _CLASSIFIERS if name.endswith(f"-{suffix}")), "")
    return {"name": name, "scorer": name.removesuffix(f"-{classifier}"), "classifier": classifier}


def _options(name: str, settings: dict[str, Any]) -> dict[str, Any]:
    keys = [*(_SEARCH_KEYS if name in _SEARCHING else ()), *(["string_length"] if name == "pdphm-s" else ())]
    return {key: settings[key] for key in keys}


def _tokenizers(name: str, stored: dict[str, Any]) -> list[dict[str, Any]]:
    settings, parallel = stored["settings"], name in ("p-swrlm", "p-prlm")
    phones = name.startswith(("ppr", "prlm", "p-prlm", "pd"))
    known = stored["transcribed"] if phones else [*stored["languages"], *settings["outside_languages"]]
    if name.startswith("linear"):
        languages = [""] if name == "linear-units" else []
    elif name.startswith(("swrlm", "prlm")):
        languages = [settings["tokenizer_language"] or (known[0] if phones else "")]
    else:
        languages = (settings["channel_languages"] or known) if parallel else stored["languages"]
    if phones:
        return [{"kind": "phones", "language": language} for language in languages]
    return [
        {"kind": "units", "language": language, "segment_rate": rate, "num_units": size}
        for language in languages
        for rate in (parallel and settings["channel_rates"]) or [settings["segment_rate"]]
        for size in (parallel and settings["channel_sizes"]) or [settings["num_units"]]
    ]
