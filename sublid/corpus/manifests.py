"""Turns a manifest, which has a row or a JSON object for each recording, into utterances."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from sublid.corpus.reader import Request
from sublid.corpus.table_rows import ID_COLUMNS, PATH_SYNONYMS, can_be_id, check_cells, source_of, whole
from sublid.corpus.table_times import Row, TimeColumns
from sublid.corpus.utterance import Utterance, split_named
from sublid.errors import SublidError
from sublid.io.json_lines import as_cell, read_records
from sublid.io.source import Source
from sublid.io.tables import column_names, read_table

_SYNONYMS = {
    **PATH_SYNONYMS,
    "audio_filepath": "path",
    **dict.fromkeys(["lang", "locale"], "language"),
    **dict.fromkeys(["spk", "spk_id", "speaker_id", "speakerid", "speaker_name", "client_id"], "speaker"),
    **dict.fromkeys(["sentence", "transcript", "transcription"], "text"),
    **dict.fromkeys(["set", "subset", "partition"], "split"),
}
_LABEL_COLUMNS = ("source_lang", "label")  # what other toolkits call the language
_WHOLE = (0, None, None)

Rows = dict[str, Row]  # by their places for messages


def table_rows(path: Path) -> Rows:
    name = str(path)
    return {f"{name}, line {number}": row for number, row in read_table(path, ["path"], _SYNONYMS)}


def json_rows(path: Path) -> Rows:
    """As a table would hold them: every row has every key, and values are text."""
    records = dict(read_records(path))
    keys = list(dict.fromkeys(key for record in records.values() for key in record))
    header = column_names(keys, _SYNONYMS)
    rows = {}
    for where, record in records.items():
        rows[where] = row = dict.fromkeys([*header, "path"], "")
        for key, name in zip(keys, header):
            row[name] = row[name] or as_cell(record.get(key))
    return rows


def take_label(row: Row) -> str:
    """The row's language, under any of its names; "" if it has none."""
    column = next((name for name in ("language", *_LABEL_COLUMNS) if name in row), None)
    return row.pop(column) if column else ""


def utterances_of(
    rows: Rows, table: Path, folders: Sequence[Path], request: Request, fold: str = ""
) -> list[Utterance]:
    """Rows have a path, which starts from one of `folders`, and a language. `fold` is that of the test set."""
    _check_labels(rows)
    id_column = _find_id_column(rows.values())
    times = TimeColumns(list(next(iter(rows.values()), {})), next(iter(rows), ""))
    used = {"path", "language", "speaker", "text", "channel", "fold" if fold else "split", id_column}
    _note_unused(request, table, rows.values(), used | times.names)
    sources = {where: source_of(row, folders, where) for where, row in rows.items()}
    if times.names:
        wanted = {where: row for where, row in rows.items() if request.wants(row["language"])}
        parts = times.cut(wanted.items, lambda where, _: sources[where], request.notes)
        sources |= {where: part for where, _, part in parts}
    keys = _keys_of([row["path"] for row in rows.values()], list(sources.values()))
    return [
        Utterance(
            (id_column and row[id_column]) or key,
            source,
            row["language"],
            row.get("speaker", ""),
            _split_of(row, fold, where),
            row.get("text", ""),
        )
        for key, source, (where, row) in zip(keys, sources.values(), rows.items())
    ]


def _check_labels(rows: dict[str, Row]) -> None:
    spellings: dict[str, str] = {}
    for where, row in rows.items():
        check_cells(row, where, ("path", "language"), ("speaker",))
        language = row["language"]
        if spellings.setdefault(language.casefold(), language) != language:
            earlier = spellings[language.casefold()]
            raise SublidError(f"{where}: the language {language!r} is {earlier!r} above; use one spelling")


def _find_id_column(rows: Collection[Row]) -> str | None:
    """The first that tells a language's rows apart. An `id` may name speakers, and an `utterance` be text."""
    for column in ID_COLUMNS:
        ids = [(row["language"], row[column]) for row in rows if row.get(column)]
        if ids and len(set(ids)) == len(ids) and all(can_be_id(key, column) for _, key in ids):
            return column
    return None


def _note_unused(request: Request, table: Path, rows: Collection[Row], used: set[str | None]) -> None:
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
    note = f"these columns of {table.name} are not used: {', '.join(unused)}"
    if unused and note not in request.notes:
        request.notes.append(note)


def _keys_of(paths: list[str], sources: list[Source]) -> list[str]:
    """Names that do not depend on the rows' order: the path, a part's start and, if it is needed, its end."""
    keys = [
        path
        + (f"\0{audio.start} {audio.channel}" if (audio.start, audio.end, audio.channel) != _WHOLE else "")
        for path, audio in zip(paths, sources)
    ]
    if len(set(keys)) == len(keys):
        return keys
    ends = Counter(key for key, _ in set(zip(keys, sources)))
    return [f"{key} {audio.end}" if ends[key] > 1 else key for key, audio in zip(keys, sources)]


def _split_of(row: Row, test_fold: str, where: str) -> str:
    if test_fold:
        return "test" if whole(row.get("fold", "")) == whole(test_fold) else ""
    name = row.get("split", "")
    if name and not split_named(name):
        raise SublidError(f"{where}: the split {name!r} is not train, dev or test")
    return split_named(name)
