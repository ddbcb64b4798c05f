#!/usr/bin/env python3
"""Reads VoxLingua107: <language>/<video>__U__S<n>---<start>-<end>.wav, and dev/<language>/ beside them.

A video is a speaker. The development set, whose labels people checked and on which results are
published, is the test set, unless there is a test folder too.
"""

import re
from itertools import islice
from pathlib import Path

from sublid.corpus.leaks import without_leaks
from sublid.corpus.reader import NotThisLayout, Request, run_reader
from sublid.corpus.utterance import Utterance, split_named
from sublid.io.folders import find_audio
from sublid.io.source import Source

CLIP = re.compile(r"([\w-]{11})__\w__S\d+---[\d.]+-[\d.]+\.\w+")


def read(request: Request) -> list[Utterance]:
    tops = [path for path in request.find("*", 0) if path.is_dir()]
    places = {folder: "" for folder in tops or [request.corpus] if not split_named(folder.name)}
    for top in tops:
        if split := split_named(top.name):
            places |= {folder: split for folder in sorted(top.glob("[!.]*")) if folder.is_dir()}
    places = {folder: split for folder, split in places.items() if holds_clips(folder)}
    if not places:
        raise NotThisLayout("<language>/<video>__U__S0---<start>-<end>.wav")
    request.note_other_folders(places, "VoxLingua107")
    if "dev" in places.values() and "test" not in places.values():
        places = {folder: "test" if split == "dev" else split for folder, split in places.items()}
        request.notes.append("VoxLingua107's development set is the test set of the languages that it has")
    utterances = []
    for folder in request.wanted(list(places), lambda folder: folder.name):
        for path in find_audio(folder):
            clip, key = CLIP.fullmatch(path.name), f"{places[folder]}/{path.name}"
            utterances.append(
                Utterance(key, Source(str(path)), folder.name, clip[1] if clip else "", places[folder])
            )
    return without_leaks(utterances, request.notes)


def holds_clips(folder: Path) -> bool:
    return any(CLIP.fullmatch(path.name) for path in islice(folder.glob("[!.]*"), 20))


if __name__ == "__main__":
    run_reader(read, __doc__)
