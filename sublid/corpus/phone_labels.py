"""Timed phone labels in the form that an Utterance holds."""

import math
import re
from collections.abc import Iterable

from sublid.corpus.utterance import SILENCE
from sublid.io.transcripts import Span

_NON_SPEECH = re.compile(r"(sil|SIL|spn|SPN|nsn|NSN)(_[BEIS])?|sp|pau|h#|<eps>|<sil>|\..*")


def with_silence(tier: Iterable[Span], start: float = 0.0, end: float | None = None) -> tuple[Span, ...]:
    """The labels between `start` and `end`, timed from `start`, with one "sil" for each run of non-speech."""
    spans: list[Span] = []
    for begin, finish, label in tier:
        begin = round(max(begin, start) - start, 7)
        finish = round(min(finish, math.inf if end is None else end) - start, 7)
        if finish <= begin:
            continue
        if _NON_SPEECH.fullmatch(label):
            label = SILENCE
            if spans and spans[-1][2] == SILENCE:
                begin = spans.pop()[0]
        spans.append((begin, finish, label))
    return tuple(spans)
