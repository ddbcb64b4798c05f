"""The MFCC front end (thesis 3.9.2 and 3.9.4, paper 5.1)."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sublid.arrays import Bools, Floats
from sublid.config.settings import Settings, checked
from sublid.features.effects import TELEPHONE_BAND
from sublid.features.frontend import Description, Frontend, Sample, SpeechFrames
from sublid.features.speech import FRAME_RATE, detect_speech
from sublid.items import SPEED

if TYPE_CHECKING:
    from sublid.features.mfcc import Mfcc

_SHAPE = ("window", "preemphasis", "num_mel_bins", "num_cepstra", "lifter")
_READING = ("normalisation", "observations")
_KEYS = ("sample_rate", "frame_length", "frame_shift", *_SHAPE, "speech_detection", *_READING)


class MfccFrontend(Frontend):
    copies = (SPEED,)
    reading_keys = _READING

    def __init__(self, description: Description, folder: Path) -> None:
        super().__init__(description, folder)
        self._options = options = {key: checked(key, description[key]) for key in _KEYS}
        self.sample_rate = rate = options["sample_rate"]
        self._length, self.shift = round(options["frame_length"] * rate), round(options["frame_shift"] * rate)
        self.overlap, self.keeps_silence = max(self._length - self.shift, 0), not options["speech_detection"]

    @classmethod
    def fit(cls, settings: Settings, description: Description, sample: Sample, folder: Path) -> Description:
        return {**description, **{key: getattr(settings, key) for key in _KEYS}}

    @cached_property
    def _mfcc(self) -> "Mfcc":
        """The compiled code is loaded late, because several steps only ask for the front end's sizes."""
        from sublid.features.mfcc import Mfcc

        low, high = TELEPHONE_BAND if self.telephone else (20.0, self.sample_rate / 2)
        shape = {key: self._options[key] for key in _SHAPE}
        return Mfcc(self.sample_rate, self._length, self.shift, low=low, high=high, **shape)

    @cached_property
    def streams(self) -> list[int]:
        from sublid.features.observations import observe

        return observe(
            np.zeros((1, self._options["num_cepstra"] + 1), np.float32), self._options["observations"]
        )[1]

    def analyse(self, samples: Floats) -> tuple[Floats, Bools, None]:
        frames = self._mfcc.compute(samples)
        speech = np.full(len(frames), self.keeps_silence)
        if not self.keeps_silence and len(flags := detect_speech(samples, self.sample_rate)):
            centres = np.arange(len(frames)) * self.shift + self._length // 2
            speech = flags[np.minimum(centres * FRAME_RATE // self.sample_rate, len(flags) - 1)]
        return frames, speech, None

    def prepare(self, frames: Floats, speech: Bools) -> SpeechFrames:
        """Segmentation sees the liftered cepstra, whose variances are never normalised."""
        from sublid.features.observations import observe, select_and_normalise

        normalisation = self._options["normalisation"]
        centred, scaled = normalisation != "none", normalisation == "mean-variance"
        observations, _ = observe(frames, self._options["observations"])
        static = select_and_normalise(frames, speech, centred, False)
        energy = static[:, 0]
        loud = energy >= min(energy.mean(), energy.max() - 5)
        return SpeechFrames(select_and_normalise(observations, speech, centred, scaled), static[:, 1:], loud)
