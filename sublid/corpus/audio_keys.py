"""Tells whether audio has changed, without reading it."""

import os
import re

from sublid.corpus.ids import digest
from sublid.io.audio_archives import holding_file
from sublid.io.ledger import file_state
from sublid.io.source import Source


def audio_key(source: Source) -> str:
    """Changes with a file's name, size or time, or with those of the files that a pipe names.

    Only the end of a path counts, so the key survives a move of the corpus.
    """
    if source.command:
        words = re.split(r"""[\s|"'<]+""", source.path)
        files = [source.path, *(file_state(word) for word in words if os.path.isfile(word))]  # noqa: PTH113
    else:
        files = [*source.path.split(os.sep)[-3:], file_state(holding_file(source.path))]  # noqa: PTH206
    return digest(*files, source.start, source.end, source.channel)
