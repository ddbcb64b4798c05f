#!/usr/bin/env python3
"""Reads a Kaldi data directory, or a folder of them named by split, by language, or by one below the other.

It needs wav.scp, and uses utt2lang, segments, utt2spk, text and phones.ctm where they exist.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sublid.corpus.datadir import read_data_dir, read_keyed
from sublid.corpus.phone_labels import with_silence
from sublid.corpus.reader import ONE_LANGUAGE, NotThisLayout, Request, run_reader
from sublid.corpus.trees import CONTAINERS
from sublid.corpus.utterance import Utterance, split_named, split_within
from sublid.errors import SublidError

INDEXES = ("wav.scp", "feats.scp")


def is_split(name: str) -> bool:
    return bool(split_named(name))


def read(request: Request) -> Iterator[Utterance]:
    if any((request.corpus / name).is_file() for name in INDEXES):
        yield from read_folder(request.corpus, "", request.default_language)
        return
    for depth in (1, 2):
        found = sorted({path.parent for name in INDEXES for path in request.find(name, depth)})
        if found:
            break
    names = {folder: folder.relative_to(request.corpus).parts for folder in found}
    # Two levels down, one of the two folders names a split.
    names = {folder: own for folder, own in names.items() if len(own) == 1 or sum(map(is_split, own)) == 1}
    if not names:
        raise NotThisLayout("wav.scp, in the folder or in folders named by split or by language")
    if any(len(own) == 1 and is_split(own[0]) for own in names.values()):
        if others := ", ".join(own[0] for own in names.values() if not is_split(own[0])):
            request.notes.append(f"only the data directories train, dev and test are used, not {others}")
        names = {folder: own for folder, own in names.items() if is_split(own[0])}
    else:
        request.note_other_folders(names, "data directories")
    for folder, own in names.items():
        split = next(filter(is_split, own), "")
        label = next((name for name in own if name != split and name not in CONTAINERS), "")
        language = request.language or label or request.default_language
        utterances = list(read_folder(folder, split_named(split), language))
        if not split and (split_within(label) or len({utterance.language for utterance in utterances}) > 1):
            raise SublidError(
                f"{request.corpus} holds {', '.join(own[0] for own in names.values())}, and {own[0]} is not one "
                "language; give one of them, or name them train, dev and test, or name each by its language"
            )
        yield from utterances


def read_folder(folder: Path, split: str, default_language: str) -> Iterator[Utterance]:
    if not (folder / "wav.scp").is_file():
        raise SublidError(
            f"{folder} has features but no wav.scp. A model must compute its own features, "
            "so that it can identify new audio: add a wav.scp"
        )
    if not default_language and not (folder / "utt2lang").is_file():
        raise SublidError(
            f"{folder} has no utt2lang; add one, with a line 'utterance language' for each or, {ONE_LANGUAGE}"
        )
    utterances = read_data_dir(folder)
    for name in ("utt2spk", "utt2lang"):
        if (folder / name).exists():
            check_covers(folder / name, {utterance.id for utterance in utterances})
    for utterance in utterances:
        yield replace(
            utterance,
            language=utterance.language or default_language,
            split=split or split_named(utterance.split),
            phones=with_silence(utterance.phones),
        )


def check_covers(path: Path, utterances: set[str]) -> None:
    table = read_keyed(path)
    if unmatched := utterances ^ table.keys():
        raise SublidError(
            f"{path} and the audio differ in {len(unmatched)} utterance(s), such as {min(unmatched)}; "
            "complete the tables, or drop these with utils/fix_data_dir.py"
        )
    for key, value in table.items():
        if not value or " " in value or "\t" in value:
            raise SublidError(f"{path}: {key} must be followed by exactly one field")


if __name__ == "__main__":
    run_reader(read, __doc__)
