"""An audio file as a stream of mono float32 blocks at one sample rate, complete or not at all."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial

from sublid.arrays import Floats
from sublid.io.content import file_version
from sublid.io.decoders import open_recording
from sublid.io.folders import find_audio
from sublid.io.mixing import mixed
from sublid.io.recording import Recording, check_part
from sublid.io.samples import clipped, resampled
from sublid.io.source import AudioError, Source
from sublid.io.spool import Spool

__all__ = ["AudioError", "Source", "find_audio", "stream_audio"]

_SPOOLED_RECORDINGS = 8


def stream_audio(source: Source, sample_rate: int, allow_pipes: bool = False) -> Iterator[Floats]:
    """Mono float32 blocks in [-1, 1] at `sample_rate`. Raises AudioError, possibly after some blocks."""
    with open_recording(source, allow_pipes) as recording:
        check_part(source.start, source.end)
        channel = source.channel
        if source.start and not recording.exact:
            whole = replace(source, start=0.0, end=None)
            recording, channel = _spool(whole, sample_rate, allow_pipes, file_version(source)), None
        blocks = _mixed_blocks(recording.part(source.start, source.end, channel, True))
        for block in resampled(blocks, recording.rate, sample_rate):
            yield clipped(block[0])


@lru_cache(maxsize=_SPOOLED_RECORDINGS)
def _spool(whole: Source, sample_rate: int, allow_pipes: bool, version: tuple[int, ...]) -> Recording:
    """Shared by a recording's segments, so that it is decoded once in whatever order they come."""
    return Spool(partial(stream_audio, whole, sample_rate, allow_pipes), sample_rate)


os.register_at_fork(after_in_child=_spool.cache_clear)  # or two processes would move one decoder's file


def _mixed_blocks(blocks: Iterable[Floats]) -> Iterator[Floats]:
    block = None
    for block in blocks:
        yield mixed(block)[None]
    if block is None:
        raise AudioError("holds no samples")
