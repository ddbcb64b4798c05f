"""Hears only parts of a long recording, evenly spread."""

import math
from itertools import pairwise

import numpy as np

from sublid.features.frontend import Frontend
from sublid.hearing.ear import Ear
from sublid.hearing.verdict import Verdict
from sublid.io.inputs import Input

_EXCERPT_SECONDS = 10.0
_ENOUGH = 0.3  # of an excerpt that is speech


def hear_excerpts(audio: Input, seconds: float, frontend: Frontend, ear: Ear, verdict: Verdict) -> None:
    """Takes about `seconds` of a longer recording: an excerpt from the middle of each of its equal parts.

    Where that has little speech, the excerpts after it and then before it are tried, so music hides nothing.
    """
    count = math.ceil(seconds / _EXCERPT_SECONDS)
    length = seconds / count
    for first, end in pairwise(np.linspace(0, audio.seconds(), count + 1).tolist()):
        edges = np.linspace(first, end, max(int((end - first) / length), 1) + 1).tolist()
        excerpts, before = list(pairwise(edges)), verdict.speech_seconds
        for start, stop in excerpts[len(excerpts) // 2 :] + excerpts[: len(excerpts) // 2]:
            verdict.tally.settle()
            ear.position = round(start / frontend.frame_shift)
            verdict.add(ear.hear(audio.blocks(frontend.sample_rate, start, stop)))
            if verdict.speech_seconds - before >= _ENOUGH * length:
                break
