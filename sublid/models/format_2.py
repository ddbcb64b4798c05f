"""Reads format 2 as format 3, in which two of the papers' scores have another meaning by default."""

from typing import Any

# What those scorers did, and so what their biases and calibrations were fitted for.
_OPTIONS = {
    **dict.fromkeys(["pswr-lj", "ppr-lj"], {"joint_bigram": "reference"}),
    **dict.fromkeys(["pdphm", "pdphm-s"], {"normaliser": "own"}),
}


def migrate_format_2(stored: dict[str, Any]) -> dict[str, Any]:
    for scorer in (scorer for tier in stored["tiers"] for scorer in tier["scorers"]):
        scorer["options"] = scorer["options"] | _OPTIONS.get(scorer["name"], {})
    for frontend in stored["frontends"].values():
        if frontend.get("speech_detection") is False:  # it may have been trained on any kind of sound
            frontend["speech_only"] = False
    return stored | {"format": 3}
