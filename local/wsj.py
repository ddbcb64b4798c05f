#!/usr/bin/env python3
"""Reads WSJ0 or WSJ1: .wv1 audio and .dot transcripts, on any number of discs under one folder.

Folders such as si_dt_05 are dev and si_et_h1 test. The rest is train, and that includes all the
speaker-dependent sets (sd_*), whose test speakers are training speakers by design.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from sublid.corpus.leaks import without_leaks
from sublid.corpus.reader import NotThisLayout, Request, run_reader
from sublid.corpus.utterance import Utterance
from sublid.io.source import Source


def read(request: Request) -> list[Utterance]:
    return without_leaks(list(read_discs(request)), request.notes)


def read_discs(request: Request) -> Iterator[Utterance]:
    files = request.files()
    audio = {path.stem.lower(): path for path in files if path.suffix.lower() == ".wv1"}
    if not audio:
        raise NotThisLayout(".wv1 files, with .dot transcripts")
    texts = dict(line for path in files if path.suffix.lower() == ".dot" for line in read_transcripts(path))
    if untranscribed := audio.keys() - texts.keys():
        request.notes.append(f"{len(untranscribed)} of {len(audio)} WSJ recordings have no .dot transcript")
    for key, path in audio.items():
        held_out = re.search(r"(?:^|/)si_(dt|et)", str(path.relative_to(request.corpus)).lower())
        split = {"dt": "dev", "et": "test"}[held_out[1]] if held_out else "train"
        language = request.default_language or "en"
        yield Utterance(key, Source(str(path)), language, key[:3], split, texts.get(key, ""))


def read_transcripts(path: Path) -> Iterator[tuple[str, str]]:
    for line in path.read_text(encoding="latin-1").splitlines():
        if match := re.fullmatch(r"(.*)\((\w{8})\)\s*", line):
            yield match[2].lower(), spoken_words(match[1])


def spoken_words(line: str) -> str:
    """Drops [noises], the (unsaid) parts of words, and marks; `\\,COMMA` is the word COMMA."""
    line = re.sub(r"\[.*?\]|(?<!\\)\([^\s()]*\)", "", line)
    words = re.sub(r"[\\<>*!:~]", "", line).split()
    return " ".join(word for marked in words if (word := re.sub(r"^[^\w']+|-+$", "", marked)))


if __name__ == "__main__":
    run_reader(read, __doc__)
