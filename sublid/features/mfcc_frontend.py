"""The MFCC front end (thesis 3.9.2 and 3.9.4, paper 5.1)."""

from functools import cached_property
from pathlib import Path

import numpy as np

from sublid.arrays import Bools, Floats, Ints
from sublid.features.effects import TELEPHONE_BAND
from sublid.features.frontend import Frontend, Piece
from sublid.features.mfcc import Mfcc
from sublid.features.observations import observe, select_and_normalise
from sublid.features.speech import detect_speech
from sublid.settings import Settings


class MfccFrontend(Frontend):
    def __init__(self, settings: Settings, folder: Path, telephone: bool) -> None:
        rate = settings.sample_rate
        length, shift = round(settings.frame_length * rate), round(settings.frame_shift * rate)
        super().__init__(rate, shift, max(length - shift, 0), telephone)
        self._settings = settings
        band = TELEPHONE_BAND if telephone else (20.0, rate / 2)
        shape = (
            settings.window,
            settings.preemphasis,
            settings.num_mel_bins,
            settings.num_cepstra,
            settings.lifter,
        )
        self._mfcc = Mfcc(rate, length, shift, *shape, *band)
        self.keeps_silence = not settings.speech_detection

    @cached_property
    def streams(self) -> list[int]:
        return observe(np.zeros((1, self._mfcc.num_cepstra + 1), np.float32), self._settings.observations)[1]

    def analyse(self, samples: Floats) -> tuple[Floats, Bools, Floats]:
        frames = self._mfcc.compute(samples)
        speech = np.full(len(frames), self.keeps_silence)
        if not self.keeps_silence and len(flags := detect_speech(samples, self.sample_rate)):
            centres = (np.arange(len(frames)) * self.shift + self._mfcc.length // 2) * 100 // self.sample_rate
            speech = flags[np.minimum(centres, len(flags) - 1)]
        return frames, speech, np.zeros((0, 0), np.float32)

    def prepare(self, frames: Floats, speech: Bools, times: Ints) -> Piece:
        """Segmentation sees the liftered cepstra, whose variances are never normalised."""
        normalisation = self._settings.normalisation
        centred, scaled = normalisation != "none", normalisation == "mean-variance"
        observations, _ = observe(frames, self._settings.observations)
        static = select_and_normalise(frames, speech, centred, False)
        energy = static[:, 0]
        loud = energy >= min(energy.mean(), energy.max() - 5)
        return Piece(select_and_normalise(observations, speech, centred, scaled), static[:, 1:], times, loud)
