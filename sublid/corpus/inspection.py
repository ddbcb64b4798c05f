"""One pass over an utterance's audio: whether it is usable, how long it is, and how wide its band."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median

import numpy as np

from sublid.arrays import Floats
from sublid.corpus.ids import digest
from sublid.corpus.utterance import Utterance
from sublid.io.audio import AudioError, Source, stream_audio
from sublid.io.content import source_content

MIN_SECONDS = 0.1

_RATE = 16000
_FRAME = 512
_SAMPLED_BYTES = 1 << 18
_REFERENCE_HZ, _ABOVE_TELEPHONE_HZ, _TOP_HZ = (2000, 3300), (4500, 7000), (6200, 7400)
# Wide-band speech has a median of -5 dB above the telephone band, and muffled speech reaches -30 dB.
_TELEPHONE_DB = -33.0
# A weak band whose power hardly moves (mean square over squared mean) holds only hiss or rounding noise.
_HISS_DB, _STEADY = -15.0, 1.5
_NARROW_SHARE = 0.25
_TOP_SPREAD_DB = 22.0


@dataclass(frozen=True)
class Inspection:
    """`reason` says why the audio is unusable, and is empty if it is usable.

    `duration` is in seconds and `checksum` is a hash, both of the decoded samples.
    `file_checksum` tells the whole file by its size, start and middle, or a pipe by its command.
    `top_band_db` is the power density at 6.2 to 7.4 kHz against that at 2 to 3.3 kHz.
    """

    duration: float = 0.0
    checksum: str = ""
    telephone_band: bool = False
    top_band_db: float = 0.0
    reason: str = ""
    file_checksum: str = ""


def inspect_audio(utterance: Utterance, allow_pipes: bool = False) -> Inspection:
    """Decodes the utterance once, in bounded memory."""
    samples = 0
    content = hashlib.sha256()
    totals = np.zeros(6)
    try:
        for block in stream_audio(utterance.audio, _RATE, allow_pipes):
            samples += len(block)
            content.update(block.tobytes())
            totals += _frame_totals(block)
    except AudioError as error:
        return Inspection(reason=error.reason)
    duration = samples / _RATE
    varying, weight, reference, high, high_squared, top = map(float, totals)
    if duration < MIN_SECONDS:
        return Inspection(duration, reason=f"is shorter than {MIN_SECONDS} s")
    # Resampling makes the first and last frames of a constant signal vary.
    if varying <= 2:
        return Inspection(duration, reason="is digital silence")
    high_db, top_db = (10 * math.log10((power + 1e-30) / (reference + 1e-30)) for power in (high, top))
    only_hiss = high_db < _HISS_DB and high_squared * weight < _STEADY * high**2
    narrow, file = high_db < _TELEPHONE_DB or only_hiss, _file_checksum(utterance.audio)
    return Inspection(duration, content.hexdigest()[:32], narrow, round(top_db, 1), file_checksum=file)


def _file_checksum(source: Source) -> str:
    if source.command:
        return digest(source.path)
    with ExitStack() as stack:
        content = source_content(source, stack, allow_pipes=False)
        sampled = content.read(0, _SAMPLED_BYTES) + content.read(content.size // 2, _SAMPLED_BYTES)
        return f"{content.size}-{hashlib.sha256(sampled).hexdigest()[:32]}"


def _frame_totals(samples: Floats) -> list[float]:
    """The number of frames that are not constant, then weighted sums over frames: of 1, and of the power
    density in the reference band, above the telephone band, the square of that, and in the top band.

    Clipped frames weigh next to nothing, since clipping fills any band.
    """
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    highest, lowest = frames.max(axis=1), frames.min(axis=1)
    peak = np.maximum(highest, -lowest)
    varying = highest - lowest > 1e-3 * peak
    weights = np.where(peak < 0.95, 1.0, 1e-6) * varying
    bins = np.fft.rfft(frames * np.hanning(_FRAME).astype(np.float32))
    power = bins.real**2 + bins.imag**2
    reference, high, top = (
        power[:, low * _FRAME // _RATE : up * _FRAME // _RATE].mean(axis=1, dtype=np.float64)
        for low, up in (_REFERENCE_HZ, _ABOVE_TELEPHONE_HZ, _TOP_HZ)
    )
    return [varying.sum(), *((weights * term).sum() for term in (1.0, reference, high, high**2, top))]


def needs_telephone_band(utterances: Sequence[Utterance], inspections: Mapping[str, Inspection]) -> bool:
    """Whether all audio should be cut to the telephone band. `inspections` is by utterance id.

    It should if a quarter of any language's recordings have no more than that band, or if
    one language lacks the top of the spectrum that another has (as at an 11 kHz sample rate).
    """
    by_language = defaultdict(list)
    for utterance in utterances:
        if not inspections[utterance.id].reason:
            by_language[utterance.language].append(inspections[utterance.id])
    if not by_language:
        return False
    narrow = [sum(one.telephone_band for one in own) / len(own) for own in by_language.values()]
    top = [median(one.top_band_db for one in own) for own in by_language.values()]
    return max(narrow) >= _NARROW_SHARE or max(top) - min(top) > _TOP_SPREAD_DB
