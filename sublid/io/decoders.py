"""Opens audio by its content, with libsndfile where it is exact and quiet, and otherwise with FFmpeg."""

import io
import os
import re
import stat
import subprocess
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np

from sublid.arrays import Floats
from sublid.io.source import PIPES_REFUSED, AudioError, Source

MAGIC_BYTES = 16
MAX_SHORTEN_ULAW_SAMPLES = 32_000_000

_SPHERE = b"NIST_1A"
_SNDFILE_MAGIC = re.compile(rb"(RIF[FX]|RF64)....WAVE|riff\.\x91|fLaC|OggS|FORM....AIF|\.snd\0|caff\0", re.S)
_MP3_MAGIC = re.compile(rb"\xff[\xfb\xfa\xf3\xf2\xe3\xe2]")
_FFMPEG_MAGIC = re.compile(
    rb"ID3[\2-\4]|\xff[\xf1\xf9]|....ftyp(?!hei|avif|mif)|\x1aE\xdf\xa3|#!AMR|0&\xb2u|wvpk", re.S
)
# Playlists, and the other formats that name further files or addresses, are not among these.
_FFMPEG_FORMATS = "mp3,aac,mov,matroska,ogg,flac,wav,w64,aiff,au,caf,amr,asf,wv,ac3,avi,nistsphere"
# A writer that cannot seek puts a size at least this large in the header.
_STREAMED_BYTES = 10**9
# In other codecs a sample depends on those before it, or a seek lands only near its target. FLAC counts as PCM.
_SEEKABLE_SUBTYPES = ("PCM_", "FLOAT", "DOUBLE", "ULAW", "ALAW")


@dataclass(frozen=True)
class Recording:
    """Opened audio. `seconds` is what its header states, or 0.

    `blocks(size)` yields (frames, channels) arrays of about `size` frames. `seek(frame)`, which may be called
    once before it, is None unless it gives exactly the samples that reading from the start does.
    """

    rate: int
    channels: int
    seconds: float
    blocks: Callable[[int], Iterator[Floats]]
    seek: Callable[[int], None] | None = None


def looks_like_audio(magic: bytes) -> bool:
    """Whether a file's first `MAGIC_BYTES` bytes are those of an audio format."""
    patterns = (_SNDFILE_MAGIC, _MP3_MAGIC, _FFMPEG_MAGIC)
    return magic.startswith(_SPHERE) or any(pattern.match(magic) for pattern in patterns)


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
    try:
        with _open_bytes(source, allow_pipes) as file, _decoder(file, source.path) as recording:
            yield recording
    except AudioError as error:
        raise AudioError(error.reason, source.path) from None
    except OSError as error:
        raise AudioError(f"cannot be read ({error.strerror})", source.path) from None


def file_version(source: Source) -> tuple[int, ...]:
    """Changes when the source's file is replaced or written to. A command's output is taken to be constant."""
    if source.command:
        return ()
    status = Path(source.path).stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _open_bytes(source: Source, allow_pipes: bool) -> IO[bytes]:
    """The file has no name, so that no decoder is misled by its extension."""
    if source.command and not allow_pipes:
        raise AudioError(PIPES_REFUSED)
    if source.command:
        output = _command_output(source.path)
        path = Path(output.name)
    else:
        path = Path(source.path)
    try:
        status = path.stat()
    except ValueError as error:
        raise AudioError(f"is not a possible file name here ({error})") from None
    if not stat.S_ISREG(status.st_mode):
        raise AudioError("is not a regular file")
    if not status.st_size:
        raise AudioError("is empty")
    return os.fdopen(os.open(path, os.O_RDONLY), "rb", buffering=0)


@lru_cache(maxsize=2)
def _command_output(command: str) -> IO[bytes]:
    """Runs a Kaldi pipe into a temporary file, which the recording's next segments use too."""
    output = tempfile.NamedTemporaryFile(prefix="sublid-pipe-")  # noqa: SIM115
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command.removesuffix("|")],
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.PIPE,
    )
    if done.returncode:
        output.close()
        complaint = " ".join(done.stderr.decode(errors="replace").split())[-200:]
        raise AudioError(f"failed with status {done.returncode}: {complaint}".removesuffix(": "))
    return output


@contextmanager
def _decoder(file: IO[bytes], name: str) -> Iterator[Recording]:
    header = file.read(1024)
    file.seek(0)
    is_sphere = header.startswith(_SPHERE)
    shorten = is_sphere and b"embedded-shorten" in header
    stated_frames = _sphere_field(header, "sample_count") if is_sphere else 0
    sound = None
    if shorten and not re.search(rb"sample_coding -s\d+ pcm", header):
        yield _shorten_ulaw(file, header)
        return
    if _SNDFILE_MAGIC.match(header) or (is_sphere and not shorten):
        sound = _open_sndfile(file)
    elif name.lower().endswith(".ses"):
        sound = _open_sndfile(
            file, format="RAW", samplerate=16000, channels=1, subtype="PCM_16", endian="LITTLE"
        )
    if sound is None:
        file.seek(0)
        with _ffmpeg(file, "mp3" if _MP3_MAGIC.match(header) else None, stated_frames) as recording:
            yield recording
    else:
        with sound:
            yield _sndfile_recording(sound, stated_frames)


def _sphere_field(header: bytes, name: str) -> int:
    match = re.search(rb"\n%s -[ir] (\d+)" % name.encode(), header)
    return int(match[1]) if match else 0


def _check_complete(present: int, stated: int) -> None:
    if present < 0.99 * stated:
        raise AudioError(f"is truncated: it holds {present / stated:.0%} of the audio that its header states")


def _open_sndfile(file: IO[bytes], **layout: Any) -> Any:
    """None if the file is one for FFmpeg: an unknown codec, a header that states no audio, or MPEG,
    for which libsndfile prints warnings and may stop at an estimate of the length."""
    import soundfile

    class Sequential(soundfile.SoundFile):
        """Does not seek after each read, which fails in a FLAC stream of unstated length."""

        def seekable(self) -> bool:
            return False

    try:
        sound = Sequential(os.dup(file.fileno()), **layout)
    except soundfile.LibsndfileError:
        return None
    if sound.frames and not sound.subtype.startswith("MPEG"):
        return sound
    sound.close()
    return None


def _sndfile_recording(sound: Any, stated_frames: int) -> Recording:
    import soundfile

    if sizes := re.search(r"(?:data|SSND|Data Size) +: (\d+) \(should be (\d+)\)", sound.extra_info):
        stated_bytes = int(sizes[1])
        _check_complete(int(sizes[2]), stated_bytes if stated_bytes < _STREAMED_BYTES else 0)
    _check_complete(sound.frames, stated_frames)
    known_frames = sound.frames if sound.frames < 2**62 else 0
    kind = "int16" if sound.subtype == "PCM_16" else "float32"  # NumPy converts faster than libsndfile

    first = 0

    def seek(frame: int) -> None:
        nonlocal first
        first = frame

    def blocks(size: int) -> Iterator[Floats]:
        if first >= sound.frames:
            return
        try:
            reached = sound.seek(first) if first else 0
            while len(block := sound.read(min(size, sound.frames - reached), kind, always_2d=True)):
                yield block
                reached += len(block)
        except soundfile.LibsndfileError as error:
            raise AudioError(f"is truncated or damaged ({error.error_string.strip('.')})") from None
        _check_complete(reached, known_frames)

    seeks = known_frames and sound.subtype.startswith(_SEEKABLE_SUBTYPES)
    return Recording(
        sound.samplerate, sound.channels, known_frames / sound.samplerate, blocks, seek if seeks else None
    )


def _shorten_ulaw(file: IO[bytes], header: bytes) -> Recording:
    """Shorten over mu-law, which only desphere decodes, and only a whole file at a time."""
    rate, frames, channels = (
        _sphere_field(header, name) for name in ("sample_rate", "sample_count", "channel_count")
    )
    if not rate or not channels:
        raise AudioError("has a damaged SPHERE header")
    if max(frames * channels, os.fstat(file.fileno()).st_size) > MAX_SHORTEN_ULAW_SAMPLES:
        raise AudioError(
            f"is shorten mu-law with over {MAX_SHORTEN_ULAW_SAMPLES:,} samples; convert it with sph2pipe"
        )

    def blocks(size: int) -> Iterator[Floats]:
        samples = _unshorten(file.read())
        _check_complete(len(samples), frames)
        yield samples

    return Recording(rate, channels, frames / rate, blocks)


@lru_cache(maxsize=1)
def _unshorten(sphere: bytes) -> Floats:
    import desphere
    import soundfile

    try:
        return soundfile.read(io.BytesIO(desphere.transcode_bytes(sphere)), dtype="int16", always_2d=True)[0]
    except (desphere.DesphereError, IndexError, ValueError) as error:
        raise AudioError(f"is truncated or damaged ({error})") from None


@contextmanager
def _ffmpeg(file: IO[bytes], format_name: str | None, stated_frames: int) -> Iterator[Recording]:
    import av

    options = {"format_whitelist": _FFMPEG_FORMATS, "protocol_whitelist": "none"}
    # Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told not to.
    tags: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
    try:
        container = av.open(file, "r", format_name, container_options=options, **tags)
    except (av.FFmpegError, OSError):
        raise AudioError("is not audio in a known format, or is damaged") from None
    with container:
        streams = container.streams.audio
        if not streams or streams[0].codec_context is None or not streams[0].codec_context.sample_rate:
            raise AudioError("holds no audio that can be decoded")
        stream = streams[0]
        rate, channels = stream.codec_context.sample_rate, stream.codec_context.layout.nb_channels

        def blocks(size: int) -> Iterator[Floats]:
            try:
                reached = yield from _ffmpeg_blocks(container, stream, size)
            except (av.FFmpegError, ValueError) as error:
                raise AudioError(f"is damaged, or changes its format midway ({error})") from None
            _check_complete(reached, stated_frames)

        yield Recording(rate, channels, (container.duration or 0) / av.time_base, blocks)


def _ffmpeg_blocks(container: Any, stream: Any, size: int) -> Generator[Floats, None, int]:
    """Gathers the codec's small frames into blocks, and returns the number of frames."""
    import av

    rate, fifo, reached = stream.codec_context.sample_rate, av.AudioFifo(), 0
    for frame in _ffmpeg_frames(container, stream):
        if frame.sample_rate != rate:
            raise ValueError(f"from {rate} to {frame.sample_rate} Hz")
        frame.pts = None
        fifo.write(frame)
        reached += frame.samples
        if fifo.samples >= size:
            yield _frame_samples(fifo.read())
    if fifo.samples:
        yield _frame_samples(fifo.read())
    return reached


def _ffmpeg_frames(container: Any, stream: Any) -> Iterator[Any]:
    """Passes over a few bad packets, such as a tag inside an MP3 or its cut last frame."""
    import av

    good = bad = 0
    for packet in container.demux(stream):
        try:
            yield from packet.decode()
            good += 1
        except av.InvalidDataError:
            bad += 1
            if bad > 3 + good // 50:
                raise


def _frame_samples(frame: Any) -> Floats:
    samples: Floats = frame.to_ndarray()
    return samples.T if frame.format.is_planar else np.reshape(samples, (frame.samples, -1))
