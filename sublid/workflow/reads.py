"""What a step can depend on. A read is a key such as `setting:seed`, whose value can be taken again later."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from sublid.config.settings import Settings
from sublid.corpus.audio_keys import audio_key
from sublid.corpus.datadir import read_sources
from sublid.corpus.ids import digest
from sublid.io.ledger import MISSING, checksum, file_state, files_under, read_ledger

if TYPE_CHECKING:
    from sublid.systems.plan import Plan


def current(key: str, settings: Settings) -> str:
    """`input` is an earlier output, taken by its content. `file` is a user's file, taken by its size and time,
    and `audio` is all of a data directory's. `plan` is one attribute of the plan for some languages.
    """
    kind, _, name = key.partition(":")
    if kind == "setting":
        return repr(getattr(settings, name, None))
    if kind == "plan":
        attribute, _, languages = name.partition(" ")
        return digest(repr(getattr(make_plan(settings, languages), attribute, None)))
    if kind == "file":
        return file_state(name)
    if kind == "audio":
        return digest(*map(audio_key, read_sources(Path(name)).values()))
    return stamp(Path(name))


def make_plan(settings: Settings, languages: str) -> "Plan":
    """`languages` is JSON: those to identify, and those that have phones."""
    from sublid.systems.plan import Plan

    return Plan(settings, *json.loads(languages))


def stamp(path: Path) -> str:
    """One value for the content of a file, or of the files that sublid wrote to a folder."""
    if not path.exists():
        return MISSING
    if path.is_file():
        return checksum(path)
    listing = read_ledger(path).get("files")
    if listing is None:
        listing = {str(file.relative_to(path)): ["", ""] for file in files_under(path)}
    return digest(
        *(
            (name, known if file_state(path / name) == state else stamp(path / name))
            for name, (state, known) in listing.items()
        )
    )
