#!/usr/bin/env python3
"""Reads a folder a language: <language>/[<speaker>/]files.

train, dev and test folders may stand above the languages, or just below them.
"""

from collections.abc import Iterator

from sublid.corpus.reader import NotThisLayout, Request, run_reader
from sublid.corpus.utterance import Utterance, split_named
from sublid.errors import SublidError
from sublid.io.audio import Source, find_audio


def read(request: Request) -> Iterator[Utterance]:
    files = find_audio(request.corpus) if request.corpus.is_dir() else []
    relative = [path.relative_to(request.corpus) for path in files]
    placed = [path for path in relative if len(path.parts) > 1]
    if not placed:
        raise NotThisLayout("audio files in a folder a language, such as en/speaker1/a.wav")
    if loose := [path for path in relative if len(path.parts) == 1]:
        request.notes.append(f"{len(loose)} file(s) outside the language folders are not used: {loose[0]}")
    splits_above = any(split_named(path.parts[0]) in ("train", "test") for path in placed)
    splits_below = any(split_named(path.parts[1]) in ("train", "test") for path in placed)
    for path in placed:
        folders, split = list(path.parts[:-1]), ""
        if splits_above:
            split = split_named(folders.pop(0))
            if not split or not folders:
                raise SublidError(
                    f"{request.corpus / path} is out of place: beside a train or test folder, "
                    "all audio goes in <train, dev or test>/<language>/"
                )
        elif splits_below and folders[1:] and split_named(folders[1]):
            split = split_named(folders.pop(1))
        speaker = folders[1] if folders[1:] else ""
        yield Utterance(str(path), Source(str(request.corpus / path)), folders[0], speaker, split)


if __name__ == "__main__":
    run_reader(read, __doc__)
