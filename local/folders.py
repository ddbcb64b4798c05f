#!/usr/bin/env python3
"""Reads a folder for each language: <language>/[<speaker>/]files.

train, dev and test folders may stand above the languages, or just below them.
speaker_level=N says which folder below the language names the speaker; 0 means that none does.
"""

from sublid.corpus.reader import Request, run_reader
from sublid.corpus.trees import OPTIONS, read_tree
from sublid.corpus.utterance import Utterance


def read(request: Request) -> list[Utterance]:
    return read_tree(request.corpus, request)


if __name__ == "__main__":
    run_reader(read, __doc__, OPTIONS)
