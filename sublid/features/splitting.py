"""Cuts a piece that a front end gave as one window, so that turns can be found in it."""

from itertools import pairwise

from sublid.features.frontend import Frontend, Piece
from sublid.features.windowing import FRAME_SECONDS, speech_windows

_MOST_CEPSTRA = 16


def parts_of(frontend: Frontend, piece: Piece) -> list[Piece]:
    """A piece whose one window has no embedding, cut as an encoder's would be, with a window in each part."""
    if len(piece.windows) > 1 or piece.windows[0].embedding is not None:
        return [piece]
    step = max(round(FRAME_SECONDS / frontend.frame_shift), 1)
    windows = speech_windows(piece.speech[::step], piece.frames[::step, :_MOST_CEPSTRA].__getitem__)
    if len(windows) < 2:
        return [piece]
    parts = []
    for first, end in pairwise([0, *(step * int(window[0]) for window in windows[1:]), len(piece.frames)]):
        speech, start = piece.speech[first:end], piece.first + first
        own = frontend.one_window(speech, start, piece.windows[0].channel)
        parts.append(Piece(piece.frames[first:end], speech, own, start))
    return parts
