#!/usr/bin/env python3
"""Reads a CSV or TSV table with a row a recording.

Columns: path (relative to the table) and language; optionally speaker, split (train, dev or test), text, id,
start or offset, end, duration (all in seconds), channel (from 1, or left or right) and fold.
test_fold=N makes the rows of fold N the test split. phones=FILE is a CTM of timed phones, in which
a recording is named by its path in the table, or by its file name without the extension,
or an utterance by its id.
"""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from sublid.corpus.manifests import table_rows, utterances_of
from sublid.corpus.phone_labels import with_silence
from sublid.corpus.reader import ONE_LANGUAGE, NotThisLayout, Request, run_reader
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.io.json_lines import is_json
from sublid.io.transcripts import read_ctm

OPTIONS = {"test_fold": "", "phones": ""}


def read(request: Request) -> list[Utterance]:
    if not request.corpus.is_file() or is_json(request.corpus):
        raise NotThisLayout("a CSV or TSV file with the columns path and language")
    rows, fold = table_rows(request.corpus), request.options["test_fold"]
    if any("language" not in row for row in rows.values()):
        if not request.default_language:
            raise SublidError(
                f"{request.corpus} needs a header line with the column language; {ONE_LANGUAGE}"
            )
        for row in rows.values():
            row["language"] = request.default_language
    utterances = utterances_of(rows, request.corpus, [request.corpus.parent], request, fold)
    if fold and not any(utterance.split == "test" for utterance in utterances):
        raise SublidError(f"{request.corpus} has no row whose fold column is {fold}")
    if request.options["phones"]:
        paths = [row["path"] for row in rows.values()]
        return with_phones(utterances, paths, request.corpus.parent / request.options["phones"])
    return utterances


def with_phones(utterances: list[Utterance], paths: list[str], ctm: Path) -> list[Utterance]:
    tiers = read_ctm(ctm)
    stems = Counter(Path(path).stem for path in {utterance.audio.path for utterance in utterances})
    labelled = []
    for utterance, name in zip(utterances, paths):
        audio = utterance.audio
        if name not in tiers:
            name = Path(audio.path).stem
            if name in tiers and stems[name] > 1:
                raise SublidError(f"{ctm}: several recordings are called {name}; name them by their paths")
        if name in tiers:
            phones = with_silence(tiers[name], audio.start, audio.end)
        else:
            phones = with_silence(tiers.get(utterance.id, ()), 0, audio.end and audio.end - audio.start)
        labelled.append(replace(utterance, phones=phones))
    if not any(utterance.phones for utterance in labelled):
        raise SublidError(f"{ctm} names none of the recordings; use their paths, file names or ids")
    return labelled


if __name__ == "__main__":
    run_reader(read, __doc__, OPTIONS)
