"""An identification as a plain line, a JSON object and a table's row."""

import json
from dataclasses import asdict
from typing import Any

from sublid.batch.entry import Entry
from sublid.model import Identification

SUFFIXES = (".tsv", ".csv", ".jsonl")
_UNREADABLE = "unreadable file"

Fields = dict[str, Any]


def unreadable(reason: str) -> Identification:
    return Identification(None, None, 0.0, f"{_UNREADABLE}: {reason}")


def is_unreadable(found: Identification) -> bool:
    return (found.reason or "").startswith(_UNREADABLE)


def _score(found: Identification) -> float | None:
    return found.scores[found.language] if found.language and found.scores else None


def _shares(found: Identification) -> str:
    return ", ".join(f"{name} {share:.0%}" for name, share in found.shares.items())


def plain_line(entry: Entry, found: Identification) -> str:
    """With the shares if there are several, and a further line for each span."""
    answer = f"{found.language}\t{_score(found):.3f}" if found.language else f"-\t{found.reason}"
    if len(found.shares) > 1:
        answer += f"\t{_shares(found)}"
    spans = (
        f"\t{span.start:.2f}\t{span.end:.2f}\t{span.language or '-'}\t{span.score:.3f}"
        + ("" if span.channel is None else f"\tchannel {span.channel}")
        for span in found.spans or ()
    )
    return "\n".join([f"{entry.name}\t{answer}", *spans])


def json_fields(found: Identification, timeline: bool) -> Fields:
    fields = asdict(found)
    spans = fields.pop("spans") or []
    return fields | ({"spans": spans} if timeline else {})


def json_line(entry: Entry, found: Identification, timeline: bool, **extra: bool) -> str:
    named = {"id": entry.id} if entry.id else {}
    return json.dumps({**named, "path": entry.path, **entry.part, **json_fields(found, timeline), **extra})


def table_cells(found: Identification, timeline: bool) -> Fields:
    """By column, and the same columns for every answer. None is an empty cell."""
    score = _score(found)
    cells = {
        "language": found.language,
        "score": None if score is None else round(score, 6),
        "speech_seconds": round(found.speech_seconds, 2),
        "reason": found.reason,
        "shares": _shares(found),
        "warning": found.warning,
    }
    if timeline:
        cells["spans"] = json.dumps(json_fields(found, timeline)["spans"], ensure_ascii=False)
    return cells
