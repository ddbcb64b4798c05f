#!/usr/bin/env python3
"""Reads a Kaldi data directory, or a folder of them named train, dev and test.

It needs wav.scp and utt2lang, and uses segments, utt2spk, text and phones.ctm where they exist.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sublid.corpus.datadir import read_data_dir, read_keyed
from sublid.corpus.phone_labels import with_silence
from sublid.corpus.reader import NotThisLayout, Request, run_reader
from sublid.corpus.utterance import Utterance, split_named
from sublid.errors import SublidError


def is_data_dir(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("wav.scp", "feats.scp"))


def read(request: Request) -> Iterator[Utterance]:
    if is_data_dir(request.corpus):
        yield from read_folder(request.corpus, "", request.default_language)
        return
    folders = [folder for folder in sorted(request.corpus.glob("*")) if is_data_dir(folder)]
    if not folders:
        raise NotThisLayout("wav.scp, in the folder or in its train, dev and test folders")
    others = ", ".join(folder.name for folder in folders if not split_named(folder.name))
    if not any(split_named(folder.name) for folder in folders):
        raise SublidError(
            f"{request.corpus} holds {others}; give one of them, or name them train, dev and test"
        )
    if others:
        request.notes.append(f"only the data directories train, dev and test are used, not {others}")
    for folder in folders:
        if split := split_named(folder.name):
            yield from read_folder(folder, split, request.default_language)


def read_folder(folder: Path, split: str, default_language: str) -> Iterator[Utterance]:
    if not (folder / "wav.scp").is_file():
        raise SublidError(
            f"{folder} has features but no wav.scp. A model must compute its own features, "
            "so that it can identify new audio: add a wav.scp"
        )
    if not default_language and not (folder / "utt2lang").is_file():
        raise SublidError(f"{folder} has no utt2lang; add one, with a line 'utterance language' for each")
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
