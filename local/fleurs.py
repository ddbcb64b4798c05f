#!/usr/bin/env python3
"""Reads FLEURS: <language>/audio/{train,dev,test}/*.wav, with transcripts in <language>/<split>.tsv.

The corpus names no speakers, so its own split is all that keeps voices apart.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from sublid.corpus.reader import NotThisLayout, Request, run_reader
from sublid.corpus.utterance import SPLITS, Utterance
from sublid.errors import SublidError
from sublid.io.folders import find_audio
from sublid.io.source import Source
from sublid.io.tables import read_index

LANGUAGE = re.compile(r"[a-z]{2,3}(_[a-z]{4})?_([a-z]{2}|\d{3})")


def read(request: Request) -> Iterator[Utterance]:
    folders = [audio.parent for audio in request.find("audio", 2) if is_fleurs(audio)]
    if not folders:
        raise NotThisLayout("<language>/audio/<split>/ beside <language>/<split>.tsv")
    request.note_other_folders(folders, "FLEURS")
    for folder in request.wanted(folders, lambda folder: request.label(folder.name)):
        splits = [split for split in SPLITS if (folder / "audio" / split).is_dir()]
        if not splits:
            raise SublidError(f"{folder / 'audio'} has only archives; unpack them there")
        if packed := [
            split for split in SPLITS if split not in splits and is_packed(folder / "audio", split)
        ]:
            request.notes.append(
                f"{folder.name}: the {' and '.join(packed)} audio is not unpacked, and is not used"
            )
        for split in splits:
            yield from read_split(folder, split, request)


def is_packed(audio: Path, split: str) -> bool:
    return (audio / f"{split}.tar.gz").is_file()


def is_fleurs(audio: Path) -> bool:
    """Recordings lie right in a split's folder, and either the folder's name or a table is FLEURS's."""
    return any(
        (is_packed(audio, split) or any((audio / split).glob("*.wav")))
        and (LANGUAGE.fullmatch(audio.parent.name) or (audio.parent / f"{split}.tsv").is_file())
        for split in SPLITS
    )


def read_split(folder: Path, split: str, request: Request) -> Iterator[Utterance]:
    table, language = folder / f"{split}.tsv", request.label(folder.name)
    rows = read_index(table, "a number, a file's name and a sentence", 3) if table.exists() else ()
    texts = {row[1]: row[2] for row in rows if row[1].endswith(".wav")}
    files = find_audio(folder / "audio" / split)
    if absent := texts.keys() - {path.name for path in files}:
        request.notes.append(f"{len(absent)} recording(s) in {table} are not there, such as {min(absent)}")
    for path in files:
        key = f"{folder.name}-{split}-{path.stem}"
        yield Utterance(key, Source(str(path)), language, "", split, texts.get(path.name, ""))


if __name__ == "__main__":
    run_reader(read, __doc__)
