#!/usr/bin/env python3
"""Reads TIMIT: {TRAIN,TEST}/DRn/<speaker>/<sentence>.{WAV,PHN,TXT}, in either case.

The SA sentences, which every speaker reads, are left out.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from sublid.corpus.phone_labels import with_silence
from sublid.corpus.reader import NotThisLayout, Request, run_reader
from sublid.corpus.utterance import SILENCE, Utterance
from sublid.errors import SublidError
from sublid.io.source import Source
from sublid.io.text import parse_seconds, read_fields
from sublid.io.transcripts import Span

SAMPLE_RATE = 16000
SENTENCE = re.compile(r"/(train|test)/dr\d/(\w+)/(s[ix]\d+)\.wav$")


def read(request: Request) -> Iterator[Utterance]:
    files = {str(path).lower(): path for path in request.files()}
    matches = [match for name in files if (match := SENTENCE.search(name))]
    if not matches:
        raise NotThisLayout("TRAIN/DR1/<speaker>/<sentence>.WAV")
    for match in matches:
        split, speaker, sentence = match.groups()
        labels, prompt = (files.get(match.string.removesuffix("wav") + suffix) for suffix in ("phn", "txt"))
        yield Utterance(
            f"{speaker}/{sentence}",
            Source(str(files[match.string])),
            request.default_language or "en",
            speaker,
            split,
            text=" ".join(word for _, fields in read_fields(prompt) for word in fields[2:]) if prompt else "",
            phones=with_silence(read_labels(labels)) if labels else (),
        )


def read_labels(path: Path) -> Iterator[Span]:
    for where, fields in read_fields(path):
        if len(fields) != 3:
            raise SublidError(f"{where}: a line is 'start end phone', in samples")
        start, end = (parse_seconds(field, where) / SAMPLE_RATE for field in fields[:2])
        yield start, end, SILENCE if fields[2] == "epi" else fields[2]


if __name__ == "__main__":
    run_reader(read, __doc__)
