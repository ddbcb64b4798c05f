#!/usr/bin/env python3
"""Reads OpenSLR 76 (Basque) and its siblings: WAV files and *line_index*.tsv, one set or a folder of sets.

A set's language is the name of its folder if that is a language asked for, else the one that its
file ids are known to stand for, else the name of its folder. language=CODE overrides all of these.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from sublid.corpus.reader import NotThisLayout, Request, run_reader
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.io.source import Source
from sublid.io.tables import read_index
from sublid.io.text import read_lines

# An id starts with two letters for the language or its region, then f or m, or w in a weather set.
PREFIXES = {
    **{code: code for code in ("eu", "ca", "gu", "kn", "ml", "mr", "ta", "te", "yo")},
    **dict.fromkeys(["ar", "cl", "co", "pe", "pr", "ve"], "es"),
    **dict.fromkeys(["ir", "mi", "no", "sc", "so", "we", "ng"], "en"),
    "ga": "gl",
    "es": "es",
}
OTHER_PREFIXES = {"tag": "ta", "mrt": "mr", "bur": "my"}


def read(request: Request) -> Iterator[Utterance]:
    files = request.files()
    indexes = [path for path in files if re.fullmatch(r".*line_index.*\.[tc]sv", path.name)]
    if not indexes:
        raise NotThisLayout("line_index.tsv beside the WAV files")
    seen = set()
    for index in indexes:
        below = f"{index.parent}/"
        audio = {
            path.stem: path for path in files if path.suffix.lower() == ".wav" and str(path).startswith(below)
        }
        texts = dict(read_sentences(index))
        if not texts.keys() & audio.keys():
            request.notes.append(f"{index} is not used: none of its recordings is there")
            continue
        # One index may cover several archives, each with its own prefix, as that of the British dialects does.
        present = {key[:3] for key in audio}
        if absent := sorted({key[:3] for key in texts} - present):
            request.notes.append(f"{index} is used in part: no recording starts with {', '.join(absent)}")
        for key, text in texts.items():
            path = audio.get(key, index.parent / f"{key}.wav")
            if key[:3] in present and path not in seen:
                seen.add(path)
                speaker = "_".join(key.split("_")[:2])
                yield Utterance(key, Source(str(path)), language_of(key, index, request), speaker, text=text)
    if unlisted := [path for path in files if path.suffix.lower() == ".wav" and path not in seen]:
        request.notes.append(
            f"{len(unlisted)} recording(s) are in no line_index and are not used, such as {unlisted[0]}. "
            "Archives that are unpacked into one folder overwrite each other's index"
        )


def read_sentences(path: Path) -> Iterator[tuple[str, str]]:
    """File ids and sentences. The comma-separated form has a prompt's id before these."""
    if path.suffix == ".tsv":
        for key, *cells in read_index(path, "a file id and then its sentence"):
            yield key.removesuffix(".wav"), next(filter(None, reversed(cells)), "")
        return
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            cells = line.split(",", 2)[1:]
            if len(cells) < 2:
                raise SublidError(f"{path}, line {number}: a line has a file id and then its sentence")
            yield cells[0].strip().removesuffix(".wav"), cells[-1].strip()


def language_of(key: str, index: Path, request: Request) -> str:
    folders = index.relative_to(request.corpus).parts[:-1]
    asked = [folder for folder in folders if folder in request.languages]
    known = PREFIXES.get(key[:2], "") if re.match(r"..[fmw]_", key) else OTHER_PREFIXES.get(key[:3], "")
    for language in (request.language, *asked, known, request.default_language, *folders):
        if language:
            return language
    raise SublidError(f"{index}: the language of {key} is unknown; put the set in a folder named for it")


if __name__ == "__main__":
    run_reader(read, __doc__)
