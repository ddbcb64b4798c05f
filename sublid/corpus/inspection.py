"""One pass over an utterance's audio: whether it is usable, how long it is, and how wide its band."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from sublid.arrays import Floats
from sublid.corpus.utterance import Utterance
from sublid.io.audio import AudioError, stream_audio

MIN_SECONDS = 0.1

_RATE = 16000
_FRAME = 512
_REFERENCE_HZ, _ABOVE_TELEPHONE_HZ, _TOP_HZ = (2000, 3300), (4500, 7000), (6200, 7400)
# Wide-band speech has a median of -5 dB above the telephone band, and muffled speech reaches -30 dB.
_TELEPHONE_DB = -33.0
_NARROW_SHARE = 0.25
_TOP_SPREAD_DB = 22.0


@dataclass(frozen=True)
class Inspection:
    """`reason` says why the audio is unusable, and is empty if it is usable.

    `duration` is in seconds and `digest` is a hash, both of the decoded samples.
    `top_band_db` is the power density at 6.2 to 7.4 kHz against that at 2 to 3.3 kHz.
    """

    duration: float = 0.0
    digest: str = ""
    telephone_band: bool = False
    top_band_db: float = 0.0
    reason: str = ""


def inspect_audio(utterance: Utterance, allow_pipes: bool = False) -> Inspection:
    """Decodes the utterance once, in bounded memory."""
    samples, lowest, highest = 0, math.inf, -math.inf
    content = hashlib.sha256()
    spectrum = np.zeros(_FRAME // 2 + 1)
    try:
        for block in stream_audio(utterance.audio, _RATE, allow_pipes):
            samples += len(block)
            content.update(block.tobytes())
            lowest, highest = min(lowest, float(block.min())), max(highest, float(block.max()))
            spectrum += _summed_spectrum(block)
    except AudioError as error:
        return Inspection(reason=error.reason)
    duration = samples / _RATE
    if duration < MIN_SECONDS:
        return Inspection(duration, reason=f"is shorter than {MIN_SECONDS} s")
    if lowest == highest:
        return Inspection(duration, reason="is digital silence")
    narrow = _band_db(spectrum, _ABOVE_TELEPHONE_HZ) < _TELEPHONE_DB
    return Inspection(duration, content.hexdigest()[:32], narrow, round(_band_db(spectrum, _TOP_HZ), 1))


def _summed_spectrum(samples: Floats) -> Floats:
    """Power in each bin, over frames. Clipped frames hardly count, since clipping fills any band."""
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    weights = np.where(np.abs(frames).max(axis=1) < 0.95, 1.0, 1e-6).astype(np.float32)
    bins = np.fft.rfft(frames * np.hanning(_FRAME).astype(np.float32))
    spectrum: Floats = np.einsum("i,ij->j", weights, bins.real**2 + bins.imag**2)
    return spectrum


def _band_db(spectrum: Floats, band_hz: tuple[int, int]) -> float:
    band, reference = (
        spectrum[low * _FRAME // _RATE : high * _FRAME // _RATE].mean() + 1e-30
        for low, high in (band_hz, _REFERENCE_HZ)
    )
    return 10 * math.log10(band / reference)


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
