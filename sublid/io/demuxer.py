"""One audio track of a file that FFmpeg reads, as packets and as blocks."""

import math
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np

from sublid.arrays import Floats
from sublid.io.damage import Damage
from sublid.io.recording import missing_track
from sublid.io.samples import unit_scale
from sublid.io.source import AudioError

NOT_AUDIO = "is not audio in a known format, or is damaged"
NO_TRACK = "holds no audio that can be decoded"

# These name further files or addresses, or are programs that make sound. No protocol is allowed either.
_INDIRECT = (
    "avisynth concat dash hls image2 imf lavfi mlv rtp rtsp sap sbg sdp vapoursynth vobsub webm_dash_manifest"
)
# These have no header and decode any bytes, so FFmpeg's guess that a file is one of them means nothing.
_UNMARKED = "amrnb amrwb g723_1 g729 gsm"
# These flag a packet as corrupt only if it is.
_FLAGGING = ("mpegts", "mpeg", "avi", "mov", "flv")
_TAGS = (b"ID3", b"TAG", b"APETAGEX")
_AMR_FRAME_SECONDS = 0.02
_ADTS_RATES = (96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000, 7350)
_AAC_FRAME_SAMPLES = 1024
_LOST_SECONDS = 0.2
_MAX_READ_FAILURES = 100
_MAX_GAP_SECONDS = 10.0

# A packet, with its frames, or with None if the decoder refused it.
Decoded = tuple[Any, list[Any] | None]


@cache
def _probed_formats() -> str:
    import av

    refused = {*_INDIRECT.split(), *_UNMARKED.split()}
    return ",".join(name for name in av.formats_available if name not in refused)


class Demuxer:
    """`track` counts audio tracks from 0; None is the default one. `options` are FFmpeg's."""

    def __init__(
        self, file: Any, damage: Damage, format_name: str | None, track: int | None, **options: str
    ) -> None:
        import av

        options |= {"format_whitelist": format_name or _probed_formats(), "protocol_whitelist": "none"}
        # Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told not to.
        old = int(av.__version__.partition(".")[0]) < 19
        tags: dict[str, Any] = {"metadata_errors": "ignore"} if old else {}
        try:
            self.container: Any = av.open(file, "r", format_name, container_options=options, **tags)
        except (av.FFmpegError, OSError):
            raise AudioError(NOT_AUDIO) from None
        try:
            self.stream = _chosen(self.container.streams.audio, track)
        except AudioError:
            self.close()
            raise
        self.format, self._damage = self.container.format.name.partition(",")[0], damage
        self.codec = self.stream.codec_context.name
        # How sure FFmpeg is of the format, up to 100. Before version 19, PyAV does not tell, and only decoding can.
        self.probe_score: int = getattr(self.container, "probe_score", 50)

    def close(self) -> None:
        self.container.close()

    def packets(self) -> Iterator[Any]:
        """From the current position, reading on after an error. The last is empty and flushes the decoder."""
        import av

        failures = 0
        while failures < _MAX_READ_FAILURES:
            try:
                for packet in self.container.demux(self.stream):
                    yield packet
                    if packet.size:
                        failures = 0
                return
            except av.FFmpegError as error:
                self._damage.report(f"is damaged ({error.strerror})")
                failures += 1

    def decoded(self) -> Iterator[Decoded]:
        import av

        for packet in self.packets():
            try:
                frames = packet.decode()
            except av.FFmpegError:
                frames = None
            yield packet, frames

    def packet_seconds(self, packet: Any) -> float:
        """FFmpeg's own figure can be wrong for the pauses of AMR, and for AAC after a change of rate."""
        if self.format == "amr" and packet.size:
            return _AMR_FRAME_SECONDS
        if self.codec == "aac" and self.format in ("aac", "mpegts") and packet.size > 6:
            header = memoryview(packet)
            if header[0] == 0xFF and (index := header[2] >> 2 & 15) < len(_ADTS_RATES):
                return _AAC_FRAME_SAMPLES * (1 + header[6] % 4) / _ADTS_RATES[index]
        base = self.stream.time_base
        return float((packet.duration or 0) * base.numerator / base.denominator)

    def pieces(self, decoded: Iterable[Decoded], size: int) -> Iterator[tuple[int, Floats]]:
        """Gathers the codec's small frames into blocks of about `size` frames, each with its rate."""
        import av

        fifo, held = av.AudioFifo(), None
        for frame in self._frames(decoded):
            layout = frame.sample_rate, frame.layout.nb_channels, frame.format.name
            if layout != held:
                yield from self._emptied(fifo)
                fifo, held = av.AudioFifo(), layout
            frame.pts = None
            fifo.write(frame)
            if fifo.samples >= size:
                yield from self._emptied(fifo)
        yield from self._emptied(fifo)

    def _emptied(self, fifo: Any) -> Iterator[tuple[int, Floats]]:
        if fifo.samples:
            frame = fifo.read()
            coded = not self.codec.startswith(("pcm", "wavpack"))
            yield frame.sample_rate, unit_scale(_frame_samples(frame), self._damage, coded)

    def _watched(self, decoded: Iterable[Decoded]) -> Iterator[Decoded]:
        """Reports the losses that give no error. In a transport stream, only the timestamps may show one."""
        due = math.inf
        for packet, frames in decoded:
            lost = packet.is_corrupt
            if self.format == "mpegts" and packet.pts is not None:
                time = float(packet.pts * self.stream.time_base)
                lost, due = lost or time > due + _LOST_SECONDS, time + self.packet_seconds(packet)
            if lost:
                self._damage.report("is truncated or damaged: some packets are missing", grave=False)
            yield packet, frames

    def _frames(self, decoded: Iterable[Decoded]) -> Iterator[Any]:
        """A bad packet becomes silence, so that times stay right, but a strict reader passes over a few.

        Some builds of FFmpeg refuse the comfort-noise and no-data frames that fill the pauses of AMR.
        """
        amr = self.codec.startswith("amr")
        good, bad, gap, last = 0, 0, 0.0, None
        for packet, frames in self._watched(decoded) if self.format in _FLAGGING else decoded:
            if frames:
                last = frames[0]
                if gap:
                    yield from _silence(last, gap)
                yield from frames
                good, gap = good + 1, 0.0
            elif amr:
                gap += self.packet_seconds(packet)
            elif frames is None and not bytes(packet).startswith(_TAGS):
                bad += 1
                self._damage.report("is damaged: some packets cannot be decoded", bad > 3 + good // 50)
                if not self._damage.strict:
                    gap += min(self.packet_seconds(packet), _MAX_GAP_SECONDS)
        if amr and last:
            yield from _silence(last, gap)


def _chosen(streams: Any, track: int | None) -> Any:
    import av

    if track is not None and streams:
        if not 0 <= track < len(streams):
            raise missing_track(len(streams))
        streams = [streams[track]]
    usable = [stream for stream in streams if stream.codec_context is not None]
    if not usable:
        raise AudioError(NO_TRACK)
    return max(usable, key=lambda stream: bool(stream.disposition & av.stream.Disposition.default))


def _silence(like: Any, seconds: float) -> Iterator[Any]:
    import av

    for left in range(round(seconds * like.sample_rate), 0, -like.sample_rate):
        frame = av.AudioFrame(like.format.name, like.layout.name, min(left, like.sample_rate))
        frame.sample_rate, frame.time_base = like.sample_rate, like.time_base
        for plane in frame.planes:
            plane.update((b"\x80" if like.format.name.startswith("u8") else b"\0") * plane.buffer_size)
        yield frame


def _frame_samples(frame: Any) -> Floats:
    samples: Floats = frame.to_ndarray()
    return samples.T if frame.format.is_planar else np.reshape(samples, (frame.samples, -1))
