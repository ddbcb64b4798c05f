"""Listening for a voice on behalf of a front end that keeps silence, which gives frames of anything."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sublid.arrays import Bools, Floats
from sublid.features.frontend import Description, Frontend, Piece, Sample
from sublid.features.runs import long_runs, moving_max
from sublid.features.speech import FRAME_RATE, detect_sound, detect_speech

_LONGEST_SILENCE, _KEPT_MARGIN = 500, 30  # in the speech detector's frames


def fit_voicing(frontend: Frontend, sample: Sample) -> Description:
    """A model that is trained on sounds other than speech, such as birds' calls, will take any sound."""
    if not frontend.keeps_silence:
        return {}
    spoken = [hears_voice(frontend, [samples]) for samples in sample(frontend.sample_rate)]
    return {"speech_only": 2 * sum(spoken) > len(spoken)}


def hears_voice(frontend: Frontend, blocks: Iterable[Floats]) -> bool:
    return any(_detect(frontend, samples).any() for samples in frontend.cutter().cut(blocks))


def voiced(frontend: Frontend, piece: Piece) -> Piece:
    """The piece keeps its pauses, and loses any long stretch without speech."""
    if not (piece.windows and frontend.keeps_silence and piece.samples is not None):
        return piece
    if not (voice := _detect(frontend, piece.samples)).any():
        return replace(piece, speech=np.zeros_like(piece.speech), windows=[])
    kept = moving_max(voice, _KEPT_MARGIN) | ~long_runs(~voice, _LONGEST_SILENCE // 2)
    times = np.arange(len(piece.speech)) * frontend.shift * FRAME_RATE // frontend.sample_rate
    speech = piece.speech & kept[np.minimum(times, len(kept) - 1)]
    if np.array_equal(speech, piece.speech) or piece.windows[0].embedding is not None:
        return piece
    windows = frontend.one_window(speech, piece.first, piece.windows[0].channel)
    return replace(piece, speech=speech, windows=windows)


def _detect(frontend: Frontend, samples: Floats) -> Bools:
    detect = detect_speech if frontend.description.get("speech_only", True) else detect_sound
    return detect(frontend.in_band(samples), frontend.sample_rate)
