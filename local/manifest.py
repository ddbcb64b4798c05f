#!/usr/bin/env python3
"""Reads a CSV or TSV table with a row a recording.

Columns: path (relative to the table) and language; optionally speaker, split (train, dev or test), text,
start and end (seconds), channel (from 1) and fold.
test_fold=N makes the rows of fold N the test split. phones=FILE is a CTM of timed phones, in which
a recording is named by its path in the table, or by its file name without the extension.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sublid.corpus.datadir import absolute
from sublid.corpus.phone_labels import with_silence
from sublid.corpus.reader import NotThisLayout, Request, run_reader, split_named
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.io.source import Source
from sublid.io.tables import read_table
from sublid.io.text import parse_seconds
from sublid.io.transcripts import read_ctm

SYNONYMS = {
    **dict.fromkeys(
        ["file", "filename", "file_name", "filepath", "file_path", "audio", "audio_path"], "path"
    ),
    **dict.fromkeys(["lang", "locale"], "language"),
    **dict.fromkeys(["spk", "spk_id", "speaker_id", "speakerid", "speaker_name", "client_id"], "speaker"),
    **dict.fromkeys(["sentence", "transcript", "transcription"], "text"),
    **dict.fromkeys(["set", "subset", "partition"], "split"),
}


def read(request: Request) -> list[Utterance]:
    if not request.corpus.is_file():
        raise NotThisLayout("a CSV or TSV file with the columns path and language")
    utterances = list(read_rows(request))
    fold = request.options["test_fold"]
    if fold and not any(utterance.split == "test" for utterance in utterances):
        raise SublidError(f"{request.corpus} has no row whose fold column is {fold}")
    if request.options["phones"]:
        return with_phones(utterances, request.corpus.parent / request.options["phones"])
    return utterances


def read_rows(request: Request) -> Iterator[Utterance]:
    required = ["path"] if request.default_language else ["path", "language"]
    spellings: dict[str, str] = {}
    for number, row in read_table(request.corpus, required, SYNONYMS):
        where = f"{request.corpus}, line {number}"
        language = row.setdefault("language", request.default_language)
        for column in ("path", "language"):
            if not row[column]:
                raise SublidError(f"{where}: the {column} is empty; fill it in or remove the row")
        for column in ("path", "language", "speaker"):
            if re.search(r"[\0-\x1f]", row.get(column, "")):
                raise SublidError(
                    f"{where}: the {column} {row[column]!r} holds a control character; remove it"
                )
        if spellings.setdefault(language.casefold(), language) != language:
            earlier = spellings[language.casefold()]
            raise SublidError(f"{where}: the language {language!r} is {earlier!r} above; use one spelling")
        audio = source_of(row, request.corpus.parent, where)
        key = row["path"] + (f"\0{audio.start} {audio.channel}" if audio != Source(audio.path) else "")
        split = split_of(row, request.options["test_fold"], where)
        yield Utterance(key, audio, language, row.get("speaker", ""), split, row.get("text", ""))


def source_of(row: dict[str, str], folder: Path, where: str) -> Source:
    path = folder / row["path"]
    if "\\" in row["path"] and not path.exists():
        path = folder / row["path"].replace("\\", "/")
    start = parse_seconds(row.get("start") or "0", where)
    end = parse_seconds(row["end"], where) if row.get("end") else None
    if start < 0 or (end is not None and end <= start):
        raise SublidError(f"{where}: start must be 0 or more, and end must be after it")
    channel = whole(row.get("channel", ""))
    if not re.fullmatch(r"([1-9]\d?)?", channel):
        raise SublidError(f"{where}: the channel {channel!r} is not a number from 1")
    return Source(str(absolute(path)), start, end, int(channel) - 1 if channel else None)


def split_of(row: dict[str, str], test_fold: str, where: str) -> str:
    if test_fold:
        return "test" if whole(row.get("fold", "")) == whole(test_fold) else ""
    name = row.get("split", "")
    if name and not split_named(name):
        raise SublidError(f"{where}: the split {name!r} is not train, dev or test")
    return split_named(name)


def whole(cell: str) -> str:
    """A whole number without the zeros that a spreadsheet may add."""
    return re.sub(r"^0*(\d+)([.,]0*)?$", r"\1", cell)


def with_phones(utterances: list[Utterance], ctm: Path) -> list[Utterance]:
    tiers = read_ctm(ctm)
    stems = Counter(Path(path).stem for path in {utterance.audio.path for utterance in utterances})
    labelled = []
    for utterance in utterances:
        name, audio = utterance.id.partition("\0")[0], utterance.audio
        if name not in tiers:
            name = Path(audio.path).stem
            if name in tiers and stems[name] > 1:
                raise SublidError(f"{ctm}: several recordings are called {name}; name them by their paths")
        labelled.append(replace(utterance, phones=with_silence(tiers.get(name, ()), audio.start, audio.end)))
    if not any(utterance.phones for utterance in labelled):
        raise SublidError(f"{ctm} names none of the recordings; use their paths or their file names")
    return labelled


if __name__ == "__main__":
    run_reader(read, __doc__, options={"test_fold": "", "phones": ""})
