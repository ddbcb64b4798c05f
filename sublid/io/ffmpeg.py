"""A whole file that FFmpeg decodes: whether it is audio at all, its length, and seeking in it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from typing import Any

from sublid.arrays import Floats
from sublid.io.content import Content, Reader
from sublid.io.damage import Damage
from sublid.io.demuxer import NO_TRACK, NOT_AUDIO, Decoded, Demuxer
from sublid.io.recording import Recording
from sublid.io.samples import steadied
from sublid.io.source import AudioError

# Runs of packets, often joined with cat, whose timestamps are guessed or start anew. Any packet is a way in.
_UNTIMED = ("mp3", "aac", "loas", "ac3", "eac3", "dts", "amr", "mpegts", "mpeg")
# These state their length, where others leave FFmpeg to estimate it.
_STATING = ("mov", "matroska", "asf", "flv", "flac", "wv", "ape", "tta", "nistsphere")
_XING_BYTES = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", re.S)
_MAX_MP3_FRAME_BYTES = 1441
_TRIAL_PACKETS = 24
_INDEX_SECONDS = 2.0
_WARM_UP_SECONDS = 0.5  # a decoder needs some packets before its output is right
_SLACK_SECONDS = 0.5


class FfmpegRecording(Recording):
    """Has the rate and channel count of its first frame."""

    def __init__(
        self,
        content: Content,
        damage: Damage,
        format_name: str | None = None,
        track: int | None = None,
        stated_frames: int = 0,
        **options: str,
    ) -> None:
        self._content, self._damage, self._stated_frames = content, damage, stated_frames
        self._forced = format_name is not None
        self._open = lambda: Demuxer(Reader(content), damage, format_name, track, **options)
        self._demuxer = self._open()
        self._rest, stream = self._demuxer.decoded(), self._demuxer.stream
        self._head: list[Decoded] = []
        try:
            frame = next((frames[0] for _, frames in self._trial() if frames), stream.codec_context)
            if not frame.sample_rate:
                raise AudioError(NO_TRACK)
        except AudioError:
            self.close()
            raise
        self.rate, self.channels = frame.sample_rate, frame.layout.nb_channels
        self.seconds = (self._demuxer.container.duration or 0) / 1e6

    def close(self) -> None:
        self._demuxer.close()

    def _trial(self) -> Iterator[Decoded]:
        """The first packets, which are kept for `pieces`."""
        yield from self._head
        while len(self._head) < _TRIAL_PACKETS and (decoded := next(self._rest, None)):
            self._head.append(decoded)
            yield decoded

    def confirm(self, may_be_raw: bool) -> None:
        """Refuses a file without a header unless it decodes well, since FFmpeg finds a format in many bytes."""
        results = [frames is not None for packet, frames in self._trial() if packet.size]
        good, demuxer = sum(results), self._demuxer
        score = 100 if self._forced else demuxer.probe_score
        convincing = good >= max(1, 0.75 * (len(results) - 1)) and score >= 12
        if may_be_raw:  # quiet samples look like frames of MPEG layer 1, which has next to nothing to check
            framed = demuxer.format in _UNTIMED and good >= 3 and not demuxer.codec.startswith("mp1")
            convincing = convincing and (framed or (demuxer.format not in _UNTIMED and score > 50))
        if not convincing:
            self.close()
            raise AudioError(NOT_AUDIO)

    def blocks(self, first: int, size: int) -> Iterator[Floats]:
        return steadied(self.pieces(first / self.rate, size), self.rate, self.channels)

    def pieces(self, start: float, size: int) -> Iterator[tuple[int, Floats]]:
        """Blocks with their rates, from about `start` seconds."""
        far = start > _INDEX_SECONDS
        at, decoded = self._seek(start - _WARM_UP_SECONDS) if far else (0.0, chain(self._head, self._rest))
        for rate, block in self._demuxer.pieces(decoded, size):
            early = max(0, round((start - at) * rate))
            at += block.shape[1] / rate
            if early < block.shape[1]:
                yield rate, block[:, early:]
        self._damage.check_length(round(at * self.rate), self._stated_frames, slack=1)
        if not self._damage.strict:
            self._check_end(at)

    def _seek(self, target: float) -> tuple[float, Iterator[Decoded]]:
        """Packets from `target` seconds or earlier, and the time of the first."""
        import av

        demuxer = self._demuxer
        try:
            if demuxer.format in _UNTIMED:
                times, offsets, _ = self._index()
                if (place := bisect_right(times, target) - 1) >= 0:
                    demuxer.container.seek(offsets[place], unsupported_byte_offset=True)
                    return times[place], _from_first_frame(demuxer.decoded())
            else:
                self._seek_time(demuxer, target)
                rest = demuxer.decoded()
                for packet, frames in rest:
                    if frames:
                        if frames[0].pts is None or self._time(frames[0]) > target + _WARM_UP_SECONDS:
                            break
                        return self._time(frames[0]), chain([(packet, frames)], rest)
        except av.FFmpegError:  # the format cannot seek
            pass
        self.close()
        self._demuxer = self._open()
        return 0.0, self._demuxer.decoded()

    def _seek_time(self, demuxer: Demuxer, seconds: float) -> None:
        stream = demuxer.stream
        demuxer.container.seek(int(seconds / stream.time_base) + (stream.start_time or 0), stream=stream)

    def _time(self, timed: Any) -> float:
        """Of a packet or a frame, from the track's first sample."""
        stream = self._demuxer.stream
        return float((timed.pts - (stream.start_time or 0)) * stream.time_base)

    def _index(self) -> tuple[list[float], list[int], float]:
        """Times every few seconds, their offsets in the file, and the length, from a pass that decodes nothing."""
        key = "index", self._demuxer.stream.index
        if key not in self._content.notes:
            times: list[float] = []
            offsets: list[int] = []
            with closing(self._open()) as demuxer:
                stream, due = demuxer.stream, 0.0
                # The decoder drops the samples by which an MP3's encoder was late.
                at = -float((stream.start_time or 0) * stream.time_base) if demuxer.format == "mp3" else 0.0
                for packet in demuxer.packets():
                    if at >= due and packet.pos is not None:
                        times.append(at)
                        offsets.append(packet.pos)
                        due = at + _INDEX_SECONDS
                    at += demuxer.packet_seconds(packet)
            self._content.notes[key] = times, offsets, at
        index: tuple[list[float], list[int], float] = self._content.notes[key]
        return index

    def length(self) -> float:
        if self._demuxer.format in _UNTIMED:
            found = self._index()[2]
        else:
            found = (self.seconds and self._last_time(self.seconds)) or self._last_time(0.0)
        return found if found > 0 else super().length()

    def _last_time(self, near: float) -> float:
        """The end of the last packet, found by reading on from shortly before `near` seconds; 0 if unknown."""
        import av

        with closing(self._open()) as demuxer:
            try:
                if near > _INDEX_SECONDS:
                    self._seek_time(demuxer, near - _INDEX_SECONDS)
            except av.FFmpegError:
                return 0.0
            last = None
            for packet in demuxer.packets():
                if packet.size:
                    last = packet
            if last is None or last.pts is None:
                return 0.0
            return self._time(last) + demuxer.packet_seconds(last)

    def _check_end(self, reached: float) -> None:
        """Reports a cut file of a kind that gives no error at the cut."""
        demuxer = self._demuxer
        stream = demuxer.stream
        if demuxer.format == "mp3" and self._head and (offset := self._head[0][0].pos):
            before = max(0, offset - _MAX_MP3_FRAME_BYTES)
            if stated := _XING_BYTES.search(self._content.read(before, offset - before)):
                present = self._content.size - before
                self._damage.check_length(present, int.from_bytes(stated[1]), _MAX_MP3_FRAME_BYTES)
        elif demuxer.format in _STATING:
            origin = float((stream.start_time or 0) * stream.time_base)
            if clock := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
                seconds = 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3]) - origin
            elif demuxer.format == "mov":
                seconds = float((stream.duration or 0) * stream.time_base)
            else:  # a video's picture may outlast its sound
                seconds = self.seconds - origin if len(demuxer.container.streams) == 1 else 0.0
            if reached < seconds - _SLACK_SECONDS:  # timestamps may have gaps, and then they know better
                self._damage.check_length(max(reached, self._last_time(seconds)), seconds, _SLACK_SECONDS)


def _from_first_frame(decoded: Iterator[Decoded]) -> Iterator[Decoded]:
    """A packet that leans on one before the seek may not decode, and that is no damage."""
    for packet, frames in decoded:
        yield packet, frames or []
        break
    yield from decoded
