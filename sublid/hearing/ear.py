"""Audio blocks go in, and scored windows come out. How the audio is divided into blocks changes nothing."""

import copy
from collections.abc import Iterable
from typing import Self

from sublid.arrays import Floats
from sublid.features.frontend import PIECE_SECONDS, Frontend, Piece
from sublid.features.sides import find_sides
from sublid.features.voicing import voiced
from sublid.systems.windows import Listener, ScoredWindow

Heard = Iterable[tuple[Piece, list[ScoredWindow]]]


class Ear:
    """Hears one recording, and each side of a call on its own. `channel` is the user's choice, if any.

    Its methods give the pieces that have speech, each with its windows.
    """

    def __init__(self, frontend: Frontend, listener: Listener, channel: int | None = None) -> None:
        self._frontend, self._listener, self.channel = frontend, listener, channel
        self._cutter = frontend.cutter(PIECE_SECONDS)
        self._sides: dict[int | None, tuple[Frontend, Listener]] = {}
        self.position = 0  # the first frame that is in no piece yet

    def fork(self, seconds: float) -> Self:
        """A copy that goes on by itself, in pieces of at most `seconds`."""
        other = copy.copy(self)
        other._cutter = self._frontend.cutter(seconds, self._cutter.waiting)
        other._sides = {
            channel: (frontend.for_recording(), copy.copy(listener))
            for channel, (frontend, listener) in self._sides.items()
        }
        return other

    def push(self, block: Floats) -> Heard:
        """Takes samples [channels, S] at the front end's rate."""
        for samples in self._cutter.push(block):
            yield from self._hear(samples)

    def flush(self) -> Heard:
        """Ends the last piece here."""
        for samples in self._cutter.flush():
            yield from self._hear(samples)

    def hear(self, blocks: Iterable[Floats]) -> Heard:
        """All of a recording, or of an excerpt."""
        for samples in self._cutter.cut(blocks):
            yield from self._hear(samples)

    def _hear(self, channels: Floats) -> Heard:
        first, rate = self.position, self._frontend.sample_rate
        self.position += (channels.shape[1] - self._frontend.overlap) // self._frontend.shift
        for side, samples in find_sides(channels, rate):
            if side not in self._sides:
                self._sides[side] = self._frontend.for_recording(), copy.copy(self._listener)
            frontend, listener = self._sides[side]
            piece = voiced(frontend, frontend.piece(samples, first, self.channel if side is None else side))
            if piece.windows:
                yield piece, listener.score_in_parts(piece)
