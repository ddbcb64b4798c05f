"""Identification of audio that is still coming."""

from numpy.typing import ArrayLike

from sublid.arrays import Floats
from sublid.errors import SublidError
from sublid.hearing.answers import Identification
from sublid.hearing.ear import Ear
from sublid.hearing.verdict import Verdict
from sublid.io.live import Converter
from sublid.io.samples import channel_rows

_UPDATE_SECONDS = 1.0
_FIRST_DRAFT_SECONDS, _DRAFT_SECONDS = 9.0, 5.0


class Stream:
    """Get one from `Model.stream`.

    The audio goes the way of a file's, a minute at a time, so the final verdict is the file's. Until that
    minute is complete, a draft hears it in short pieces, the last of them afresh for each update.
    """

    def __init__(self, converter: Converter, ear: Ear, verdict: Verdict, sample_rate: int) -> None:
        self._converter, self._ear, self._verdict, self._rate = converter, ear, verdict, sample_rate
        self._draft: tuple[Ear, Verdict] | None = None
        self._undrafted: list[Floats] = []
        self._due = round(_UPDATE_SECONDS * sample_rate)
        self._latest, self._closed = verdict.fork().close(), False

    def push(self, samples: ArrayLike | bytes) -> Identification:
        """Takes the next samples, and gives the verdict so far, which is renewed for each second of audio."""
        if self._closed:
            raise SublidError("this stream is closed; open another with Model.stream")
        block, position = self._chosen(self._converter.push(samples)), self._ear.position
        if not block.size:
            return self._latest
        self._verdict.add(self._ear.push(block))
        self._undrafted.append(block)
        if self._ear.position != position:
            self._draft = None
        self._due -= block.shape[1]
        if self._due <= 0:
            self._due = self._due % -round(_UPDATE_SECONDS * self._rate) + round(_UPDATE_SECONDS * self._rate)
            self._latest = self._update(block[:, :0])
        return self._latest

    def close(self) -> Identification:
        """Ends the audio, and gives the final verdict."""
        if not self._closed:
            self._closed, self._draft, self._undrafted = True, None, []
            self._verdict.add(self._ear.push(self._chosen(self._converter.close())))
            self._verdict.add(self._ear.flush())
            self._latest = self._verdict.close()
        return self._latest

    def _chosen(self, block: Floats) -> Floats:
        return block[channel_rows(self._ear.channel, len(block))] if block.size else block

    def _update(self, nothing: Floats) -> Identification:
        ear, verdict = self._draft or (self._ear, self._verdict)
        ear = ear.fork(_DRAFT_SECONDS if verdict.speech_seconds else _FIRST_DRAFT_SECONDS)
        verdict = verdict.fork()
        for block in self._undrafted if self._draft else [nothing]:
            verdict.add(ear.push(block))
        self._draft, self._undrafted = (ear, verdict), []
        ending = verdict.fork()
        ending.add(ear.fork(_FIRST_DRAFT_SECONDS).flush())
        return ending.close()
