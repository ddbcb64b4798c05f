"""Finds another toolkit's JSON manifests, and what their names and folders say about them."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from sublid.corpus.reader import Request
from sublid.corpus.trees import CONTAINERS
from sublid.corpus.utterance import split_named, split_within
from sublid.io.json_lines import first_record, is_json, read_records


class Manifest(NamedTuple):
    """`language` is for rows that name none, and relative paths start from one of `folders`."""

    path: Path
    split: str
    language: str
    folders: tuple[Path, ...]


def json_files(request: Request, keys: Collection[str]) -> list[Path]:
    """The corpus's files whose first object has one of the keys. They lie at most two folders deep."""
    paths = [request.corpus] if request.corpus.is_file() else request.find("*json*", 2)
    by_folder: dict[Path, list[Path]] = {}
    for path in filter(is_json, paths):
        by_folder.setdefault(path.parent, []).append(path)
    # A folder with hundreds of them has a description beside each recording.
    few = (path for own in by_folder.values() if len(own) < 500 for path in own)
    firsts = {path: first_record(path) for path in few}
    found = [path for path, record in firsts.items() if not record.keys().isdisjoint(keys)]
    kinds = {(path.parent, path.suffix) for path in found}
    for path, record in firsts.items():
        # One that is named like the others must not be lost unseen. Reading it says what is wrong.
        if not record and (path.parent, path.suffix) in kinds and split_within(path.name):
            next(read_records(path), None)
            request.notes.append(f"{path} is empty")
    return found


def described(paths: Collection[Path], request: Request) -> list[Manifest]:
    """One file alone has no split. Beside files that name their splits, the others are left out."""
    manifests = []
    for path in paths:
        names = path.relative_to(request.corpus).parts
        splits = [split_within(name) for name in names[-1:]] + [split_named(name) for name in names[:-1]]
        labels = [name for name in names[:-1] if not split_named(name) and name.lower() not in CONTAINERS]
        language = request.language or next(iter(labels), request.default_language)
        folders = (*path.parents[:4], Path.cwd())
        manifests.append(Manifest(path, next(filter(None, splits), ""), language, folders))
    divided = {manifest.path.parent for manifest in manifests if manifest.split}
    spare = [each.path for each in manifests if not each.split and each.path.parent in divided]
    if spare:
        names_left = ", ".join(str(path.relative_to(request.corpus)) for path in spare)
        request.notes.append(
            f"these manifests name no split, unlike those beside them, and are not used: {names_left}"
        )
    return [manifest for manifest in manifests if manifest.path not in spare]
