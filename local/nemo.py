#!/usr/bin/env python3
"""Reads NeMo manifests: JSON Lines with audio_filepath, and label or lang. One file, or a folder of them.

offset, duration, speaker, text and a manifest's other columns are used too. In a folder, a file's name
gives its split (train_manifest.json), and the folder that it is in may give its language.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from sublid.corpus.manifest_files import described, json_files
from sublid.corpus.manifests import json_rows, take_label, utterances_of
from sublid.corpus.reader import ONE_LANGUAGE, NotThisLayout, Request, run_reader
from sublid.corpus.table_times import Row
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.io.json_lines import first_record, is_json, read_records

LANGUAGE_KEYS = {"language", "lang", "locale", "source_lang", "label"}
NO_LABEL, NO_TEXT = "infer", "-"  # what NeMo's scripts write where they know none


def read(request: Request) -> Iterator[Utterance]:
    if request.corpus.is_file() and is_json(request.corpus):
        next(read_records(request.corpus), None)  # says what is wrong with a file that is not JSON Lines
    manifests = described(json_files(request, ["audio_filepath", "audio_filename"]), request)
    labelled = any(each.language or has_labels(each.path) for each in manifests)
    # Manifests for speech recognition may lie in a corpus whose folders name the languages.
    if not manifests or (request.corpus.is_dir() and not labelled):
        raise NotThisLayout("JSON Lines with audio_filepath and label, or a folder of such files")
    for manifest in manifests:
        rows = json_rows(manifest.path)
        for where, row in rows.items():
            undo_conventions(row)
            row["language"] = take_label(row) or manifest.language
            row["split"] = row.get("split") or manifest.split
            if not row["language"]:
                raise SublidError(f"{where} has no label or lang; add it or, {ONE_LANGUAGE}")
        yield from utterances_of(rows, manifest.path, manifest.folders, request)


def has_labels(manifest: Path) -> bool:
    return any(key in LANGUAGE_KEYS and value != NO_LABEL for key, value in first_record(manifest).items())


def undo_conventions(row: Row) -> None:
    """Leaves a plain path, and empties placeholders and a text that is a translation."""
    other_name = row.pop("audio_filename", "")
    row["path"] = os.path.expanduser(row["path"] or other_name)  # noqa: PTH111
    if row.get("label") == NO_LABEL:
        row["label"] = ""
    spoken, written = row.get("source_lang"), row.get("target_lang")
    if "text" in row and (row["text"] == NO_TEXT or (spoken and written and spoken != written)):
        row["text"] = ""


if __name__ == "__main__":
    run_reader(read, __doc__)
