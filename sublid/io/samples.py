"""Blocks of samples: their limits, scale and rate. A block is float32 [channels, frames]."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np
from numpy.typing import ArrayLike

from sublid.arrays import Floats, Numeric
from sublid.io.channels import missing_channel
from sublid.io.damage import Damage
from sublid.io.mixing import mixed
from sublid.io.source import AudioError

MAX_HOURS = 24
MAX_CHANNELS = 32
MIN_RATE, MAX_RATE = 4_000, 384_000
BLOCK_SAMPLES = 2**20

# Lossy codecs and float editors overshoot full scale a little. Beyond this the scale itself is wrong.
_MAX_PEAK = 32.0


def check_limits(rate: int, channels: int, seconds: float = 0.0) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise AudioError(f"has a sample rate of {rate} Hz; the limits are {MIN_RATE} and {MAX_RATE} Hz")
    if not 1 <= channels <= MAX_CHANNELS:
        raise AudioError(f"has {channels} channels; the limit is {MAX_CHANNELS}")
    if seconds > 3600 * MAX_HOURS:
        raise AudioError(f"is longer than the limit of {MAX_HOURS} hours; cut it into parts")


def channel_rows(channel: int | None, channels: int) -> slice:
    """The rows of a block that hold the channel, or all of them for None."""
    if channel is None:
        return slice(None)
    if not 0 <= channel < channels:
        raise AudioError(missing_channel(channels))
    return slice(channel, channel + 1)


def sample_array(samples: ArrayLike) -> Numeric:
    """A caller's samples in two dimensions; one dimension becomes a column."""
    try:
        array = np.asarray(samples)
    except ValueError:
        raise AudioError("samples must be numbers in rows of one length") from None
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2):
        raise AudioError(
            f"samples must be numbers in 1 or 2 dimensions, not {array.dtype} of shape {array.shape}"
        )
    return array[:, None] if array.ndim == 1 else array


def unit_scale(frames: Numeric, damage: Damage, coded: bool = False) -> Floats:
    """(frames, channels) of any number type as a block with full scale at 1.

    Integers fill their type, but those of 64 bits, as in a list, hold 16-bit samples. What a codec gave
    (`coded`) has the right scale, so samples far beyond it are damage.
    """
    with np.errstate(over="ignore"):
        scaled = np.ascontiguousarray(frames.T, np.float32)
    if frames.dtype.kind != "f":
        full_scale = 2.0 ** (15 if frames.itemsize == 8 else 8 * frames.itemsize - 1)
        scaled *= np.float32(1 / full_scale)
        if frames.dtype.kind == "u":
            scaled -= 1
        if frames.itemsize < 8:
            return scaled
    peak = max(float(scaled.max(initial=0)), -float(scaled.min(initial=0)))
    if not math.isfinite(peak):
        damage.report("holds NaN or infinite samples")
        return unit_scale(np.nan_to_num(scaled.T, posinf=0, neginf=0), damage, coded)
    if peak <= _MAX_PEAK:
        return scaled
    if not coded:
        raise AudioError(f"has samples at {peak:.0f} times full scale; scale them into [-1, 1]")
    damage.report(f"is damaged: it has samples at {peak:.0f} times full scale")
    return clipped(scaled)


def clipped(block: Floats) -> Floats:
    return np.clip(block, -1.0, 1.0)


class Resampler:
    """Its joined output does not depend on how the input is cut into blocks."""

    def __init__(self, from_rate: int, rate: int, channels: int) -> None:
        self.channels, self._stream = channels, None
        if from_rate != rate:
            import soxr

            self._stream = soxr.ResampleStream(from_rate, rate, channels, dtype="float32", quality="HQ")

    def push(self, block: Floats, last: bool = False) -> Floats:
        if self._stream is None:
            return block
        return np.ascontiguousarray(self._stream.resample_chunk(np.ascontiguousarray(block.T), last).T)

    def close(self) -> Floats:
        return self.push(np.zeros((self.channels, 0), np.float32), last=True)


def resampled(blocks: Iterable[Floats], from_rate: int, rate: int) -> Iterator[Floats]:
    """No block that it yields is empty."""
    resampler = None
    for block in blocks:
        resampler = resampler or Resampler(from_rate, rate, len(block))
        if (ready := resampler.push(block)).size:
            yield ready
    if resampler and (rest := resampler.close()).size:
        yield rest


def steadied(pieces: Iterable[tuple[int, Floats]], rate: int, channels: int) -> Iterator[Floats]:
    """Blocks, each given with its own rate, at one rate and channel count.

    A block with another count is mixed, and every channel gets the mix.
    """
    for from_rate, run in groupby(pieces, itemgetter(0)):
        check_limits(from_rate, channels)
        blocks = (
            block if len(block) == channels else np.tile(mixed(block), (channels, 1)) for _, block in run
        )
        yield from resampled(blocks, from_rate, rate)


def after_frames(blocks: Iterable[Floats], frames: int) -> Iterator[Floats]:
    for block in blocks:
        if frames < block.shape[1]:
            yield block[:, max(frames, 0) :]
        frames -= block.shape[1]


def regrouped(blocks: Iterable[Floats], size: int) -> Iterator[Floats]:
    """Blocks of exactly `size` frames and a shorter last one, so that no result depends on the decoder."""
    held: Floats = np.empty(0)
    for block in blocks:
        held = np.concatenate([held, block], axis=1) if held.size else block
        while held.shape[1] >= size:
            yield held[:, :size]
            held = held[:, size:]
    if held.size:
        yield held
