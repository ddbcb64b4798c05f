#!/usr/bin/env python3
"""Reads Albayzin's phonetic corpus: CF/{SUB_APRE,SUB_PRUE}/<speaker>/*.SES, with a .SEO beside each."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from sublid.corpus.reader import NotThisLayout, Request, run_reader
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.io.source import Source

SPLITS = {"sub_apre": "train", "sub_prue": "test"}
RECORDING = re.compile(r"/(sub_apre|sub_prue)/([^/]+)/[^/]+\.ses$")


def read(request: Request) -> Iterator[Utterance]:
    files = {str(path).lower(): path for path in request.files()}
    matches = [match for name in files if (match := RECORDING.search(name))]
    if not matches:
        raise NotThisLayout("SUB_APRE/<speaker>/<sentence>.SES")
    for match in matches:
        description = files.get(match.string.removesuffix("ses") + "seo")
        audio, language = Source(str(files[match.string])), request.default_language or "es"
        text = read_sentence(description) if description else ""
        yield Utterance(match[0], audio, language, match[2], SPLITS[match[1]], text)


def read_sentence(path: Path) -> str:
    """The text after five numbers on the LBR line, and on the EXT lines that follow it."""
    match = re.search(
        r"^LBR:(?:[ \t]*-?\d+[ \t,]){5}(.*(?:\nEXT:.*)*)", path.read_text(encoding="latin-1"), re.M
    )
    if not match:
        raise SublidError(f"{path} has no line 'LBR: five numbers, then the sentence'")
    text = " ".join(match[1].replace("\nEXT:", " ").split())
    text = re.sub(r"'([aeiouAEIOU])", "\\1\N{COMBINING ACUTE ACCENT}", text)
    return unicodedata.normalize("NFC", re.sub(r"~([nN])", "\\1\N{COMBINING TILDE}", text))


if __name__ == "__main__":
    run_reader(read, __doc__)
