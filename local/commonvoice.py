#!/usr/bin/env python3
"""Reads Common Voice: <locale>/clips/*.mp3 and <locale>/validated.tsv, up to three folders deep.

A locale's own dev and test sets are kept, and its other validated clips train. splits=new ignores them.
The caps are applied to each split's table, before any audio is touched.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from sublid.corpus.caps import in_turns, within_hours
from sublid.corpus.leaks import without_leaks
from sublid.corpus.reader import NotThisLayout, Request, run_reader
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.io.source import Source
from sublid.io.tables import stream_columns
from sublid.io.text import parse_seconds

OPTIONS = {"splits": "own"}
TYPICAL_SECONDS = 5.0

Clip = tuple[str, str]  # a speaker and a file's name


def read(request: Request) -> list[Utterance]:
    # Each depth is looked at only if need be, since the next holds millions of clips.
    tables = next(filter(None, (request.find("validated.tsv", depth) for depth in range(4))), [])
    if not tables:
        raise NotThisLayout("<locale>/validated.tsv beside <locale>/clips/")
    if request.options["splits"] not in ("own", "new"):
        raise SublidError(f"splits is own or new, not {request.options['splits']!r}")
    tables = sorted({*tables, *request.corpus.glob("*/cv-corpus*/*/validated.tsv")})
    request.note_other_folders([table.parent for table in tables], "Common Voice")
    wanted = request.wanted(tables, lambda table: table.parent.name)
    return without_leaks([each for table in wanted for each in read_locale(table, request)], request.notes)


def held_out(folder: Path) -> dict[Clip, str]:
    """The split of each dev and test clip; nothing unless the locale has both training and test clips."""

    def clips(split: str) -> Iterator[Clip]:
        table = folder / f"{split}.tsv"
        return clips_in(table) if table.exists() and table.stat().st_size else iter(())

    if not any(clips("train")) or not any(clips("test")):
        return {}
    return {clip: split for split in ("dev", "test") for clip in clips(split)}


def clips_in(table: Path) -> Iterator[Clip]:
    return ((sys.intern(speaker), name) for speaker, name in stream_columns(table, ["client_id", "path"]))


def read_locale(table: Path, request: Request) -> Iterator[Utterance]:
    """Passes over the table twice, so that only the chosen clips' sentences are held."""
    folder = table.parent
    if not (folder / "clips").is_dir():
        raise SublidError(f"{folder} has no clips folder; unpack the whole download")
    durations = read_durations(folder / "clip_durations.tsv") if request.max_hours else {}
    held = held_out(folder) if request.options["splits"] == "own" else {}
    held_speakers = {speaker for speaker, _ in held}
    pools = {split: [clip for clip in held if held[clip] == split] for split in ("dev", "test")}
    pools["train" if held else ""] = [clip for clip in clips_in(table) if clip[0] not in held_speakers]
    chosen = {
        clip: split
        for split, clips in pools.items()
        for clip in within_hours(
            in_turns(clips, lambda clip: clip, request.max_clips, request.seed),
            lambda clip: durations.get(clip[1], TYPICAL_SECONDS),
            request.max_hours,
        )
    }
    for speaker, name, text in stream_columns(table, ["client_id", "path", "sentence"]):
        if (speaker, name) in chosen:
            audio = Source(str(folder / "clips" / file_name(name, table)))
            seconds = durations.get(name, TYPICAL_SECONDS) if request.max_hours else 0.0
            yield Utterance(name, audio, folder.name, speaker, chosen[speaker, name], text, duration=seconds)


def file_name(name: str, table: Path) -> str:
    """A clip that is named by a long hash alone is an MP3."""
    if not Path(name).suffix and len(name) < 32:
        raise SublidError(f"{table}: a row has {name!r} where a clip's name should be; mend or remove it")
    return name if Path(name).suffix else f"{name}.mp3"


def read_durations(table: Path) -> dict[str, float]:
    """Seconds by clip, from the table that newer releases have."""
    if not table.exists():
        return {}
    # Downloads call the column clip, and Mozilla's description of them calls it filename.
    rows = stream_columns(table, ["clip", "duration[ms]"], {"filename": "clip"})
    return {name: parse_seconds(length, f"{table}, {name}") / 1000 for name, length in rows}


if __name__ == "__main__":
    run_reader(read, __doc__, OPTIONS)
