#!/usr/bin/env python3
"""Reads a Common Voice release, or one locale of it: <locale>/clips/*.mp3 and <locale>/validated.tsv.

The release's own train, dev and test sets share speakers across locales, so the split is made later.
The caps are applied to the tables, before any audio is touched.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from sublid.corpus.caps import in_turns, within_hours
from sublid.corpus.reader import NotThisLayout, Request, run_reader
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.io.source import Source
from sublid.io.tables import stream_columns
from sublid.io.text import parse_seconds

TYPICAL_SECONDS = 5.0


def read(request: Request) -> Iterator[Utterance]:
    for pattern in ("validated.tsv", "*/validated.tsv", "cv-corpus*/*/validated.tsv"):
        if tables := sorted(request.corpus.glob(pattern)):
            break
    else:
        raise NotThisLayout("<locale>/validated.tsv beside <locale>/clips/")
    wanted = [table for table in tables if request.wants(table.parent.name)]
    if not wanted:
        locales = ", ".join(table.parent.name for table in tables)
        raise SublidError(f"{request.corpus} has none of {', '.join(request.languages)}; it has {locales}")
    for table in wanted:
        yield from read_locale(table, request)


def read_locale(table: Path, request: Request) -> Iterator[Utterance]:
    """Passes over the table twice, so that only the chosen clips' sentences are held."""
    folder = table.parent
    if not (folder / "clips").is_dir():
        raise SublidError(f"{folder} has no clips folder; unpack the whole download")
    durations = read_durations(folder / "clip_durations.tsv") if request.max_hours else {}
    clips = ((sys.intern(speaker), name) for speaker, name in stream_columns(table, ["client_id", "path"]))
    ordered = in_turns(clips, lambda clip: clip, request.max_clips, request.seed)
    chosen = set(
        within_hours(ordered, lambda clip: durations.get(clip[1], TYPICAL_SECONDS), request.max_hours)
    )
    for speaker, name, text in stream_columns(table, ["client_id", "path", "sentence"]):
        if (speaker, name) in chosen:
            audio = Source(str(folder / "clips" / file_name(name, table)))
            seconds = durations.get(name, TYPICAL_SECONDS) if request.max_hours else 0.0
            yield Utterance(name, audio, folder.name, speaker, text=text, duration=seconds)


def file_name(name: str, table: Path) -> str:
    """A clip that is named by a long hash alone is an MP3."""
    if not Path(name).suffix and len(name) < 32:
        raise SublidError(f"{table}: a row has {name!r} where a clip's name should be; mend or remove it")
    return name if Path(name).suffix else f"{name}.mp3"


def read_durations(table: Path) -> dict[str, float]:
    """Seconds by clip, from the table that newer releases have."""
    if not table.exists():
        return {}
    rows = stream_columns(table, ["clip", "duration[ms]"])
    return {name: parse_seconds(length, f"{table}, {name}") / 1000 for name, length in rows}


if __name__ == "__main__":
    run_reader(read, __doc__)
