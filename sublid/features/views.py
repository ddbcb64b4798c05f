"""The audio of an utterance's views: test cuts (thesis 3.9.1), crops and perturbed copies."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from sublid.arrays import Floats
from sublid.corpus.ids import digest
from sublid.corpus.utterance import Utterance
from sublid.features.cutting import cut_at_pauses, cut_evenly
from sublid.features.effects import speed_copy, telephone_copy
from sublid.features.frontend import PIECE_SECONDS
from sublid.io.audio import stream_audio
from sublid.items import CROP, CUT, SPEED, TELEPHONE, Item
from sublid.settings import Settings

View = tuple[Item, Iterable[Floats]]
_KEPT_SECONDS = 600


def chance(*key: object) -> float:
    """A number in [0, 1) that depends on `key` alone."""
    return int(digest(*key)[:8], 16) / 16**8


class Audio:
    """An utterance's samples, which can be gone through many times. Short ones are decoded once."""

    def __init__(self, utterance: Utterance, rate: int, allow_pipes: bool) -> None:
        self.rate = rate
        self._stream = partial(stream_audio, utterance.audio, rate, allow_pipes)
        self._kept = list(self._stream()) if utterance.duration <= _KEPT_SECONDS else None

    def __iter__(self) -> Iterator[Floats]:
        return self._stream() if self._kept is None else iter(self._kept)


def opening(utterance: Utterance, seconds: float, sample_rate: int, allow_pipes: bool) -> Floats:
    """At most the first `seconds` of an utterance."""
    audio = utterance.audio
    source = replace(audio, end=audio.start + seconds) if utterance.duration > seconds else audio
    return np.concatenate(list(stream_audio(source, sample_rate, allow_pipes)))


def whole_item(utterance: Utterance) -> Item:
    labels = (utterance.language, utterance.speaker, utterance.split)
    return Item(utterance.id, utterance.id, *labels, duration=utterance.duration)


def views_of(whole: Item, audio: Audio, settings: Settings, share: float) -> Iterator[View]:
    """The utterance itself, then its cuts if it is for testing, or else crops and copies of `share` of it."""
    rate = audio.rate
    yield whole, audio
    if whole.split == "test":
        for seconds in settings.cut_seconds:
            yield from _windows(whole, CUT, seconds, 0.0, audio, rate)
        return
    for number, samples in enumerate(cut_at_pauses(audio, PIECE_SECONDS * rate, rate // 100)):
        if chance(settings.seed, whole.id, number) >= share:
            continue
        piece = replace(whole, id=f"{whole.id}+{number}", duration=len(samples) / rate)
        for seconds in settings.crop_seconds:
            offset = chance(settings.seed, piece.id, seconds) * (piece.duration % seconds)
            for crop, (window,) in _windows(piece, CROP, seconds, offset, [samples], rate):
                if (
                    settings.frontend == "encoder"
                    and chance(settings.seed, crop.id) < settings.telephone_share
                ):
                    crop, window = replace(crop, view=TELEPHONE), telephone_copy(window, rate)
                yield crop, [window]
        for factor in settings.speeds if settings.frontend == "mfcc" and whole.split == "train" else ():
            copy = replace(piece, id=f"{piece.id}+{SPEED}{factor:g}", view=SPEED, amount=factor)
            yield copy, [speed_copy(samples, rate, factor)]


def _windows(
    item: Item, view: str, seconds: float, offset: float, blocks: Iterable[Floats], rate: int
) -> Iterator[View]:
    for number, samples in enumerate(cut_evenly(blocks, round(seconds * rate), int(offset * rate))):
        key, start = f"{item.id}+{view}{seconds:g}-{number:05d}", round(offset + number * seconds, 3)
        yield replace(item, id=key, view=view, amount=seconds, start=start, duration=seconds), [samples]
