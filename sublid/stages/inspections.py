"""Decodes each utterance once to see what it holds, and not again while its audio stays the same."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sublid.corpus.audio_keys import audio_key
from sublid.corpus.inspection import Inspection, inspect_audio
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.io.ledger import read_json
from sublid.io.store import load_json, save_json
from sublid.items import in_blocks
from sublid.workflow.job import Job
from sublid.workflow.step import Step

AUDIO_FILE = "audio.json"
_BLOCK_FILES = 100


def _inspect(job: Job, utterances: list[Utterance], folder: Path) -> None:
    found = {u.id: asdict(inspect_audio(u, job.settings.allow_pipes)) for u in utterances}
    save_json(folder / "inspections.json", found)


def inspect_all(
    step: Step, utterances: Sequence[Utterance], known: Mapping[str, Any]
) -> dict[str, Inspection]:
    """By utterance id. `known` has earlier inspections by their audio's key."""
    found = {u.id: known[key] for u in utterances if (key := audio_key(u.audio)) in known}
    blocks = in_blocks((u for u in utterances if u.id not in found), lambda _: 1, _BLOCK_FILES)
    for shard in step.map(_inspect, list(blocks), "inspection"):
        found |= load_json(shard / "inspections.json")
    return {key: Inspection(**fields) for key, fields in found.items()}


def read_audio_file(folder: Path) -> dict[str, Any]:
    """What steps/prepare_data.py left in a folder: `inspections`, and the `shared_speakers` that it had to divide."""
    return {"inspections": {}, "shared_speakers": []} | (read_json(folder / AUDIO_FILE) or {})


def write_audio_file(
    path: Path, utterances: Sequence[Utterance], inspections: Mapping[str, Inspection], shared: Sequence[str]
) -> None:
    usable = {
        audio_key(u.audio): asdict(inspections[u.id]) for u in utterances if not inspections[u.id].reason
    }
    save_json(path, {"inspections": usable, "shared_speakers": shared})


def inspect_data(step: Step, utterances: Sequence[Utterance]) -> dict[str, Inspection]:
    """For a step's data directories, all of whose audio must be usable."""
    folders = dict.fromkeys(path.parent for path in step.paths("data"))
    known = {
        key: found for folder in folders for key, found in read_audio_file(folder)["inspections"].items()
    }
    inspections = inspect_all(step, utterances, known)
    for utterance in utterances:
        if reason := inspections[utterance.id].reason:
            raise SublidError(
                f"{utterance.id}: {utterance.audio.path} {reason}; mend it, or take it out of the data"
            )
    return inspections
