#!/usr/bin/env python3
"""Reads Common Voice Spontaneous Speech: ss-corpus-<locale>.tsv beside audios/, for one locale or several.

Clips that a locale's split leaves unassigned train. A locale without a test set is split later, by speaker.
"""

from collections.abc import Iterator
from pathlib import Path

from sublid.corpus.leaks import without_leaks
from sublid.corpus.reader import NotThisLayout, Request, run_reader
from sublid.corpus.utterance import Utterance, split_named
from sublid.errors import SublidError
from sublid.io.source import Source
from sublid.io.tables import stream_columns


def read(request: Request) -> list[Utterance]:
    tables = request.find("ss-corpus-*.tsv", 2)
    if not tables:
        raise NotThisLayout("ss-corpus-<locale>.tsv beside audios/")
    request.note_other_folders([table.parent for table in tables], "Common Voice Spontaneous Speech")
    utterances = [each for table in request.wanted(tables, locale_of) for each in read_locale(table)]
    return without_leaks(utterances, request.notes)


def locale_of(table: Path) -> str:
    return table.stem.removeprefix("ss-corpus-")


def read_locale(table: Path) -> Iterator[Utterance]:
    audios = table.parent / "audios"
    if not audios.is_dir():
        raise SublidError(f"{table.parent} has no audios folder; unpack the whole download")
    rows = list(stream_columns(table, ["client_id", "audio_file", "transcription", "split"]))
    is_split = {"train", "test"} <= {split_named(split) for *_, split in rows}
    for speaker, name, text, split in rows:
        if not Path(name).suffix:
            raise SublidError(f"{table}: a row has {name!r} where a clip's name should be; mend or remove it")
        if split.lower() not in ("", "unassigned") and not split_named(split):
            raise SublidError(
                f"{table}: the split of {name} is {split!r}; write train, dev, test or unassigned"
            )
        own = (split_named(split) or "train") if is_split else ""
        yield Utterance(name, Source(str(audios / name)), locale_of(table), speaker, own, text)


if __name__ == "__main__":
    run_reader(read, __doc__)
