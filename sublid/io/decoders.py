"""Opens audio by its content, with libsndfile where it is exact and quiet, and otherwise with FFmpeg."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from sublid.io import formats
from sublid.io.content import Content, errors_naming, source_content
from sublid.io.damage import Damage
from sublid.io.demuxer import NOT_AUDIO
from sublid.io.ffmpeg import FfmpegRecording
from sublid.io.ogg import open_ogg
from sublid.io.raw import SAMPLE_BYTES, RawRecording
from sublid.io.recording import Recording, check_single_track
from sublid.io.samples import check_limits
from sublid.io.sndfile import open_sndfile
from sublid.io.source import RAW_FORMATS, AudioError, Source
from sublid.io.sphere import ShortenUlawRecording, sphere_field

HEAD_BYTES = 1024
_RAW_PROBE_BYTES = 2**16


def stated_seconds(source: Source) -> float:
    """The duration, without decoding; 0 for a pipe or an unreadable file."""
    if source.end is not None:
        return source.end - source.start
    try:
        with open_recording(source, allow_pipes=False) as recording:
            return max(0.0, recording.seconds - source.start)
    except AudioError:
        return 0.0


@contextmanager
def open_recording(source: Source, allow_pipes: bool) -> Iterator[Recording]:
    """Opens the source's whole file. Any failure, then or while reading, is an AudioError naming it."""
    with errors_naming(source.path), ExitStack() as stack:
        content = source_content(source, stack, allow_pipes)
        with closing(open_content(content, source.path, Damage(strict=True))) as recording:
            yield recording


def open_content(
    content: Content,
    name: str,
    damage: Damage,
    track: int | None = None,
    sample_rate: int | None = None,
    raw_format: str | None = None,
) -> Recording:
    """A header decides; then a telephone extension of `name`, unless there is a `raw_format`; then frames
    that decode. What is left is bare samples if there is a `sample_rate`."""
    head = content.read(0, HEAD_BYTES)
    if head.startswith(formats.OGG):
        recording = open_ogg(content, damage, partial(_open_marked, head=head, damage=damage, track=track))
    elif formats.has_header(head):
        recording = _open_marked(content, head, damage, track)
    elif not raw_format and (known := formats.headerless(name)):
        if formats.is_text(head):
            raise AudioError(NOT_AUDIO)
        recording = _open_bare(content, *known, damage, track)
    else:
        recording = _open_unmarked(content, head, name, damage, track, sample_rate, raw_format)
    try:
        check_limits(recording.rate, recording.channels, recording.seconds)
    except AudioError:
        recording.close()
        raise
    return recording


def _open_marked(content: Content, head: bytes, damage: Damage, track: int | None) -> Recording:
    is_sphere = head.startswith(formats.SPHERE)
    shorten = is_sphere and b"embedded-shorten" in head
    stated_frames = sphere_field(head, "sample_count") if is_sphere else 0
    if shorten and not re.search(rb"sample_coding -s\d+ pcm", head):
        check_single_track(track)
        return ShortenUlawRecording(content, head, damage)
    for_sndfile = not track and (formats.SNDFILE.match(head) or (is_sphere and not shorten))
    recording = open_sndfile(content, damage, stated_frames) if for_sndfile else None
    return recording or FfmpegRecording(content, damage, None, track, stated_frames)


def _open_bare(content: Content, encoding: str, rate: int, damage: Damage, track: int | None) -> Recording:
    check_single_track(track)
    if encoding in SAMPLE_BYTES:
        return RawRecording(content, encoding, rate, damage)
    return FfmpegRecording(content, damage, encoding)


def _open_unmarked(
    content: Content,
    head: bytes,
    name: str,
    damage: Damage,
    track: int | None,
    sample_rate: int | None,
    raw_format: str | None,
) -> Recording:
    """Only a format that has been confirmed may complain of damage or of a missing track."""
    format_name, known = "mp3" if formats.MP3_SYNC.match(head) else None, damage.reason
    options = {} if sample_rate is None else {"formatprobesize": str(_RAW_PROBE_BYTES)}
    try:
        recording = FfmpegRecording(content, damage, format_name, None, 0, **options)
        recording.confirm(may_be_raw=sample_rate is not None)
    except AudioError:
        damage.reason = known
        if sample_rate is not None:
            return _open_bare(content, raw_format or RAW_FORMATS[0], sample_rate, damage, track)
        if formats.extension(name) in formats.UNSTATED_EXTENSIONS:
            raise AudioError(
                "has no header; give its sample rate with --raw-rate (sample_rate in Python)"
            ) from None
        raise
    if track is None:
        return recording
    recording.close()
    return FfmpegRecording(content, damage, format_name, track)
