"""Any audio file or array as a stream of mono float32 blocks at one sample rate."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sublid.arrays import Floats
from sublid.io.decoders import MAGIC_BYTES, file_version, looks_like_audio, open_recording
from sublid.io.source import AudioError, Source
from sublid.io.spool import Spool

__all__ = ["AudioError", "Source", "find_audio", "stream_audio", "stream_samples"]

MAX_HOURS = 24
MAX_CHANNELS = 32
MIN_RATE, MAX_RATE = 4_000, 384_000
MAX_OVERSHOOT_SECONDS = 0.5

_AUDIO_SUFFIX = re.compile(
    r"\.(wave?|w64|rf64|flac|mp[34]|og[ga]|opus|m4[ab]|aac|webm|mk[av]|mov|3gp|amr|wma|aif[fc]?|au|caf"
    r"|sph|nist|wv[12]?|ses)",
    re.IGNORECASE,
)
_BLOCK_SAMPLES = 2**20
_SPOOLED_RECORDINGS = 8
# Lossy codecs and float editors overshoot full scale a little. Beyond this the scale itself is wrong.
_MAX_PEAK = 32.0


def stream_audio(source: Source, sample_rate: int, allow_pipes: bool = False) -> Iterator[Floats]:
    """Mono float32 blocks in [-1, 1] at `sample_rate`. Raises AudioError, possibly after some blocks."""
    with open_recording(source, allow_pipes) as recording:
        rate = recording.rate
        _check_limits(rate, recording.channels, recording.seconds)
        if not 0 <= source.start < (math.inf if source.end is None else source.end):
            raise AudioError(f"has no part from {source.start} s to {source.end} s")
        if source.start and recording.seek is None:
            spool = _spool(
                replace(source, start=0.0, end=None), sample_rate, allow_pipes, file_version(source)
            )
            blocks = _segment(
                partial(spool.blocks, round(source.start * sample_rate)), source, sample_rate, 1
            )
            yield from _converted((block[:, None] for block in blocks), sample_rate, sample_rate, None)
            return
        if recording.seek is not None:
            recording.seek(round(source.start * rate))
        blocks = _segment(recording.blocks, source, rate, recording.channels)
        yield from _converted(blocks, rate, sample_rate, source.channel)


@lru_cache(maxsize=_SPOOLED_RECORDINGS)
def _spool(whole: Source, sample_rate: int, allow_pipes: bool, version: tuple[int, ...]) -> Spool:
    """Shared by a recording's segments, so that it is decoded once in whatever order they come."""
    return Spool(partial(stream_audio, whole, sample_rate, allow_pipes))


os.register_at_fork(after_in_child=_spool.cache_clear)  # or two processes would move one decoder's file


def _segment(
    read: Callable[[int], Iterator[Floats]], source: Source, rate: int, channels: int
) -> Iterator[Floats]:
    """The source's frames, from a `read(block_size)` that begins at its start."""
    size = _BLOCK_SAMPLES // channels
    if source.end is None:
        return _regrouped(read(size), size)
    frames = round(source.end * rate) - round(source.start * rate)
    return _regrouped(_first_frames(read(max(1, min(size, frames))), frames, rate), size)


def stream_samples(
    samples: ArrayLike, from_rate: int, sample_rate: int, channel: int | None = None
) -> Iterator[Floats]:
    """As `stream_audio`, for an array: (frames,), (frames, channels) or (channels, frames).

    Floats are in [-1, 1] and integers fill their type; 64-bit integers, as in a list, hold 16-bit samples.
    """
    array = np.asarray(samples)
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2):
        raise AudioError(
            f"samples must be numbers in 1 or 2 dimensions, not {array.dtype} of shape {array.shape}"
        )
    if not array.size:
        raise AudioError("holds no samples")
    if array.ndim == 1:
        array = array[:, None]
    elif array.shape[0] < array.shape[1]:
        array = array.T
    _check_limits(from_rate, array.shape[1], len(array) / max(from_rate, 1))
    size = _BLOCK_SAMPLES // array.shape[1]
    blocks = (array[first : first + size] for first in range(0, len(array), size))
    return _converted(blocks, from_rate, sample_rate, channel)


def _check_limits(rate: int, channels: int, seconds: float) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise AudioError(f"has a sample rate of {rate} Hz; the limits are {MIN_RATE} and {MAX_RATE} Hz")
    if not 1 <= channels <= MAX_CHANNELS:
        raise AudioError(f"has {channels} channels; the limit is {MAX_CHANNELS}")
    if seconds > 3600 * MAX_HOURS:
        raise AudioError(f"is longer than the limit of {MAX_HOURS} hours; cut it into parts")


def _first_frames(blocks: Iterable[Floats], frames: int, rate: int) -> Iterator[Floats]:
    for block in blocks:
        yield block[:frames]
        frames -= len(block)
        if frames <= 0:
            return
    if frames > MAX_OVERSHOOT_SECONDS * rate:
        raise AudioError("ends before its segment does")


def _regrouped(blocks: Iterable[Floats], size: int) -> Iterator[Floats]:
    """Blocks of exactly `size` frames and a shorter last one, so that no result depends on the decoder."""
    held: Floats = np.empty(0)
    for block in blocks:
        held = np.concatenate([held, block]) if len(held) else block
        while len(held) >= size:
            yield held[:size]
            held = held[size:]
    if len(held):
        yield held


def _converted(blocks: Iterable[Floats], rate: int, to_rate: int, channel: int | None) -> Iterator[Floats]:
    mono = _mono_blocks(blocks, rate, channel)
    for block in mono if rate == to_rate else _resampled(mono, rate, to_rate):
        if len(block):
            yield np.clip(block, -1.0, 1.0)


def _mono_blocks(blocks: Iterable[Floats], rate: int, channel: int | None) -> Iterator[Floats]:
    frames = 0
    for block in blocks:
        frames += len(block)
        channels = block.shape[1]
        _check_limits(rate, channels, frames / rate)
        if channel is not None:
            if not 0 <= channel < channels:
                raise AudioError(f"has only {channels} channel(s), and not the one asked for")
            block = block[:, channel : channel + 1]
        yield _mixed(_unit_scale(block))
    if not frames:
        raise AudioError("holds no samples")


def _unit_scale(block: Floats) -> Floats:
    """(frames, channels) of any number type as (channels, frames) float32 with full scale at 1."""
    with np.errstate(over="ignore"):
        scaled = np.ascontiguousarray(block.T, np.float32)
    if block.dtype.kind != "f":
        full_scale = 2.0 ** (15 if block.itemsize == 8 else 8 * block.itemsize - 1)
        scaled *= np.float32(1 / full_scale)
        if block.dtype.kind == "u":
            scaled -= 1
        if block.itemsize < 8:
            return scaled
    peak = max(float(scaled.max()), -float(scaled.min()))
    if not math.isfinite(peak):
        raise AudioError("holds NaN or infinite samples")
    if peak > _MAX_PEAK:
        raise AudioError(f"has samples at {peak:.0f} times full scale; scale them into [-1, 1]")
    return scaled


def _mixed(channels: Floats) -> Floats:
    """(channels, frames) to (frames,), keeping the main channel's sound at its own level.

    A plain mean halves speech beside a silent channel and cancels it beside an inverted one. Here
    silent channels are left out, inverted ones are turned over, and the two sides of a call add up.
    """
    if len(channels) == 1:
        return channels[0]
    centred = channels - channels.mean(axis=1, keepdims=True)
    power = np.einsum("ij,ij->i", centred, centred).astype(np.float64)
    if not power.any():
        return channels[0]
    main = int(np.argmax(power >= 0.5 * power.max()))
    shared = np.einsum("ij,j->i", centred, centred[main]).astype(np.float64)
    signs = np.where(shared < -0.3 * np.sqrt(power * power[main]), -1.0, 1.0) * (power > 1e-4 * power[main])
    gain = max(1.0, round(float(signs @ shared / power[main]), 2))
    mixed: Floats = np.einsum("i,ij->j", (signs / gain).astype(np.float32), channels)
    return mixed


def _resampled(blocks: Iterable[Floats], rate: int, to_rate: int) -> Iterator[Floats]:
    import soxr

    resampler = soxr.ResampleStream(rate, to_rate, 1, dtype="float32", quality="HQ")
    for block in blocks:
        yield resampler.resample_chunk(block)
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def walk_folders(
    folder: Path, skip: Callable[[Path], bool] = lambda _: False, above: tuple[Path, ...] = ()
) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder of a tree with its files, sorted, without hidden names or links that lead back up."""
    real = folder.resolve()
    if any(visited.is_relative_to(real) for visited in above):
        return
    with os.scandir(folder) as listing:
        names = sorted(entry.name for entry in listing if not entry.name.startswith("."))
    folders = {name for name in names if os.path.isdir(folder / name)}  # noqa: PTH112
    yield folder, [folder / name for name in names if name not in folders]
    for name in sorted(folders - {"__MACOSX", "lost+found"}):
        if not skip(folder / name):
            yield from walk_folders(folder / name, skip, (*above, real))


def find_audio(folder: str | Path) -> list[Path]:
    """The files under a folder that are audio by their extension or by their first bytes, sorted."""
    return sorted(path for _, files in walk_folders(Path(folder)) for path in files if is_audio(path))


def is_audio(path: Path) -> bool:
    """A broken file with an audio extension counts, so that it is reported and not passed over."""
    if _AUDIO_SUFFIX.fullmatch(path.suffix):
        return True
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return looks_like_audio(file.read(MAGIC_BYTES))
