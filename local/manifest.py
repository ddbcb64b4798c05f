#!/usr/bin/env python3
"""Reads a CSV or TSV table with a row a recording.

Columns: path (relative to the table) and language; optionally speaker, split (train, dev or test), text, id,
start or offset, end, duration (all in seconds), channel (from 1) and fold.
test_fold=N makes the rows of fold N the test split. phones=FILE is a CTM of timed phones, in which
a recording is named by its path in the table, or by its file name without the extension,
or an utterance by its id.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from sublid.corpus.phone_labels import with_silence
from sublid.corpus.reader import NotThisLayout, Request, run_reader
from sublid.corpus.table_rows import ID_COLUMNS, PATH_SYNONYMS, can_be_id, check_cells, source_of, whole
from sublid.corpus.table_times import Row, TimeColumns
from sublid.corpus.utterance import Utterance, split_named
from sublid.errors import SublidError
from sublid.io.source import Source
from sublid.io.tables import read_table
from sublid.io.transcripts import read_ctm

SYNONYMS = {
    **PATH_SYNONYMS,
    **dict.fromkeys(["lang", "locale"], "language"),
    **dict.fromkeys(["spk", "spk_id", "speaker_id", "speakerid", "speaker_name", "client_id"], "speaker"),
    **dict.fromkeys(["sentence", "transcript", "transcription"], "text"),
    **dict.fromkeys(["set", "subset", "partition"], "split"),
}


def read(request: Request) -> list[Utterance]:
    if not request.corpus.is_file():
        raise NotThisLayout("a CSV or TSV file with the columns path and language")
    required = ["path"] if request.default_language else ["path", "language"]
    table = read_table(request.corpus, required, SYNONYMS)
    rows = {f"{request.corpus}, line {n}": {"language": request.default_language} | row for n, row in table}
    check_labels(rows)
    fold, id_column = request.options["test_fold"], find_id_column(rows.values())
    times = TimeColumns(list(next(iter(rows.values()), {})), next(iter(rows), ""))
    used = {"path", "language", "speaker", "text", "channel", "fold" if fold else "split", id_column}
    note_unused(request, rows.values(), used | times.names)
    wanted = {where: row for where, row in rows.items() if request.wants(row["language"])}
    sources = {where: source_of(row, [request.corpus.parent], where) for where, row in rows.items()}
    parts = times.cut(wanted.items, lambda where, _: sources[where], request.notes)
    sources |= {where: part for where, _, part in parts}
    keys = keys_of([row["path"] for row in rows.values()], list(sources.values()))
    utterances = [
        Utterance(
            (id_column and row[id_column]) or key,
            sources[where],
            row["language"],
            row.get("speaker", ""),
            split_of(row, fold, where),
            row.get("text", ""),
        )
        for key, (where, row) in zip(keys, rows.items())
    ]
    if fold and not any(utterance.split == "test" for utterance in utterances):
        raise SublidError(f"{request.corpus} has no row whose fold column is {fold}")
    if request.options["phones"]:
        paths = [row["path"] for row in rows.values()]
        return with_phones(utterances, paths, request.corpus.parent / request.options["phones"])
    return utterances


def check_labels(rows: dict[str, Row]) -> None:
    spellings: dict[str, str] = {}
    for where, row in rows.items():
        check_cells(row, where, ("path", "language"), ("speaker",))
        language = row["language"]
        if spellings.setdefault(language.casefold(), language) != language:
            earlier = spellings[language.casefold()]
            raise SublidError(f"{where}: the language {language!r} is {earlier!r} above; use one spelling")


def find_id_column(rows: Collection[Row]) -> str | None:
    """The first that tells a language's rows apart. An `id` may name speakers, and an `utterance` be text."""
    for column in ID_COLUMNS:
        ids = [(row["language"], row[column]) for row in rows if row.get(column)]
        if ids and len(set(ids)) == len(ids) and all(can_be_id(key, column) for _, key in ids):
            return column
    return None


def note_unused(request: Request, rows: Collection[Row], used: set[str | None]) -> None:
    reasons = {
        "fold": " (it needs the option test_fold)",
        "split": " (test_fold replaces it)",
        **dict.fromkeys(ID_COLUMNS, " (ids come from one column, whose cells are distinct names)"),
    }
    unused = [
        (name or "one without a name") + reasons.get(name, "")
        for name in next(iter(rows), {})
        if name not in used and (name or any(row[name] for row in rows))
    ]
    if unused:
        request.notes.append(f"these columns of {request.corpus.name} are not used: {', '.join(unused)}")


def keys_of(paths: list[str], sources: list[Source]) -> list[str]:
    """Names that do not depend on the rows' order: the path, a part's start and, if it is needed, its end."""
    keys = [
        path + (f"\0{audio.start} {audio.channel}" if audio != Source(audio.path) else "")
        for path, audio in zip(paths, sources)
    ]
    ends = Counter(key for key, _ in set(zip(keys, sources)))
    return [f"{key} {audio.end}" if ends[key] > 1 else key for key, audio in zip(keys, sources)]


def split_of(row: Row, test_fold: str, where: str) -> str:
    if test_fold:
        return "test" if whole(row.get("fold", "")) == whole(test_fold) else ""
    name = row.get("split", "")
    if name and not split_named(name):
        raise SublidError(f"{where}: the split {name!r} is not train, dev or test")
    return split_named(name)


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
    run_reader(read, __doc__, options={"test_fold": "", "phones": ""})
