#!/usr/bin/env python3
"""Reads Multilingual LibriSpeech: mls_<language>/<split>/audio/<speaker>/<book>/, as FLAC or Opus.

A reader has one number in all the languages, and is kept in one split.
"""

from collections.abc import Iterator
from pathlib import Path

from sublid.corpus.leaks import without_leaks
from sublid.corpus.reader import NotThisLayout, Request, run_reader
from sublid.corpus.utterance import SPLITS, Utterance
from sublid.io.folders import find_audio
from sublid.io.source import Source
from sublid.io.tables import read_index

CODES = {"english": "en", "german": "de", "dutch": "nl", "french": "fr"}
CODES |= {"spanish": "es", "italian": "it", "portuguese": "pt", "polish": "pl"}


def read(request: Request) -> list[Utterance]:
    folders = sorted({audio.parent.parent for audio in request.find("*/audio", 2) if is_mls(audio)})
    if not folders:
        raise NotThisLayout("mls_<language>/<split>/audio/<speaker>/<book>/")
    request.note_other_folders(folders, "MLS")
    utterances: list[Utterance] = []
    for folder in request.wanted(folders, lambda folder: language_of(folder, request)):
        if folder.name.endswith("_opus") and folder.with_name(folder.name.removesuffix("_opus")) in folders:
            request.notes.append(f"{folder.name} is not used, since its recordings are there as FLAC")
        else:
            utterances += read_language(folder, request)
    return without_leaks(utterances, request.notes)


def is_mls(audio: Path) -> bool:
    return audio.parent.name in SPLITS and any(audio.glob("[0-9]*/[0-9]*/[0-9]*_*_*.*"))


def language_of(folder: Path, request: Request) -> str:
    name = folder.name.removeprefix("mls_").removesuffix("_opus")
    return request.label(CODES.get(name, name))


def read_language(folder: Path, request: Request) -> Iterator[Utterance]:
    language = language_of(folder, request)
    for split in SPLITS:
        audio, table = folder / split / "audio", folder / split / "transcripts.txt"
        rows = read_index(table, "a recording's id and its words") if table.exists() else ()
        texts = {row[0]: row[1] for row in rows}
        for path in find_audio(audio) if audio.is_dir() else ():
            speaker = path.stem.partition("_")[0]
            yield Utterance(path.stem, Source(str(path)), language, speaker, split, texts.pop(path.stem, ""))
        if texts:
            request.notes.append(f"{len(texts)} recording(s) in {table} are not there, such as {min(texts)}")


if __name__ == "__main__":
    run_reader(read, __doc__)
