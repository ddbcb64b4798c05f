#!/usr/bin/env python3
"""Reads a Hugging Face audiofolder: data/[<split>/]<language>/files, or metadata.csv or metadata.jsonl.

The metadata has file_name, and any other column of a manifest; label may stand for language.
A file's folders give what its row does not.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sublid.corpus.manifests import Rows, json_rows, table_rows, take_label, utterances_of
from sublid.corpus.reader import ONE_LANGUAGE, NotThisLayout, Request, run_reader
from sublid.corpus.table_rows import find_file
from sublid.corpus.trees import CONTAINERS, OPTIONS, read_tree
from sublid.corpus.utterance import Utterance, split_named
from sublid.errors import SublidError
from sublid.io.folders import find_audio
from sublid.io.tables import NoHeader


def read(request: Request) -> list[Utterance]:
    tables = [request.corpus] if request.corpus.is_file() else request.find("metadata.*", 3)
    root = request.corpus.parent if request.corpus.is_file() else request.corpus
    utterances = [each for table in tables for each in read_metadata(table, root, request)]
    if not utterances:
        if [path.name for path in request.find("*", 0) if path.is_dir()] != ["data"]:
            raise NotThisLayout(
                "data/<split>/<language>/, or a metadata.csv or metadata.jsonl with file_name"
            )
        return read_tree(request.corpus / "data", request)
    listed = {utterance.audio.path for utterance in utterances}
    if request.corpus.is_dir() and (others := [path for path in find_audio(root) if str(path) not in listed]):
        request.notes.append(
            f"{len(others)} audio file(s) are in no metadata and are not used, such as {others[0]}"
        )
    return utterances


def rows_of(table: Path) -> Rows:
    """Empty for a table that lists none of the files that are there."""
    try:
        rows = (
            json_rows(table)
            if table.suffix == ".jsonl"
            else table_rows(table)
            if table.suffix == ".csv"
            else {}
        )
    except NoHeader:
        return {}
    return (
        rows if any(row["path"] and find_file(row["path"], [table.parent]) for row in rows.values()) else {}
    )


def read_metadata(table: Path, root: Path, request: Request) -> Iterator[Utterance]:
    rows, above = rows_of(table), table.relative_to(root).parts[:-1]
    for where, row in rows.items():
        inside = [] if row["path"].startswith("/") else row["path"].replace("\\", "/").split("/")[:-1]
        folders = [name for name in (*above, *inside) if name.lower() not in (*CONTAINERS, ".", "..")]
        names = [name for name in folders if not split_named(name)]
        row["split"] = row.get("split") or next(filter(split_named, folders), "")
        label = take_label(row)
        row["language"] = label or request.language or next(iter(names), request.default_language)
        if not row["language"]:
            raise SublidError(
                f"{where}: neither a column (language or label) nor a folder names the language; {ONE_LANGUAGE}"
            )
        # Below a language's folder, as in any tree, the next names the speaker.
        row.setdefault("speaker", names[1] if names[1:] and names[0] == row["language"] else "")
    for utterance in utterances_of(rows, table, [table.parent], request):
        yield replace(utterance, id="/".join((*above, utterance.id)))


if __name__ == "__main__":
    run_reader(read, __doc__, OPTIONS)
