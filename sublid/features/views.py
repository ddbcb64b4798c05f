"""The audio of an utterance's views: test cuts (thesis 3.9.1), crops and perturbed copies."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sublid.arrays import Floats
from sublid.corpus.ids import chance, digest
from sublid.corpus.utterance import Utterance
from sublid.features.cutting import Cutter, cut_evenly
from sublid.features.degrading import degraded_copy
from sublid.features.effects import speed_copy, telephone_copy
from sublid.features.frontend import PIECE_SECONDS
from sublid.io.audio import stream_audio
from sublid.items import CROP, CUT, DEGRADED, SPEED, TELEPHONE, Item

View = tuple[Item, Iterable[Floats]]
_KEPT_SECONDS = 600


@dataclass(frozen=True)
class Views:
    """What to make of one utterance. Crops and copies are made of the pieces whose numbers are in `copied`."""

    cut_seconds: tuple[float, ...] = ()
    copied: tuple[int, ...] = ()
    seed: int = 0
    crop_seconds: tuple[float, ...] = ()
    telephone_share: float = 0.0
    speeds: tuple[float, ...] = ()
    degraded_copies: int = 0


class Audio:
    """An utterance's samples, which can be gone through many times. Short ones are decoded once."""

    def __init__(self, utterance: Utterance, rate: int, allow_pipes: bool) -> None:
        self.rate = rate
        self._stream = partial(stream_audio, utterance.audio, rate, allow_pipes)
        self._kept = list(self._stream()) if 0 < utterance.duration <= _KEPT_SECONDS else None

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


def copied_pieces(utterance: Utterance, share: float, seed: int) -> tuple[int, ...]:
    """A seeded `share` of the numbers of an utterance's pieces, each of which lasts over half the longest."""
    numbers = range(1 + int(2 * utterance.duration / PIECE_SECONDS))
    return tuple(number for number in numbers if chance(seed, utterance.id, number) < share)


def views_of(whole: Item, audio: Audio, views: Views) -> Iterator[View]:
    """The utterance itself, then its cuts, crops and copies."""
    rate = audio.rate
    yield whole, audio
    for seconds in views.cut_seconds:
        yield from _evenly(whole, CUT, seconds, 0.0, audio, rate)
    for number, samples in enumerate(
        Cutter(PIECE_SECONDS * rate, rate // 100).cut(audio) if views.copied else ()
    ):
        if number not in views.copied:
            continue
        piece = replace(whole, id=f"{whole.id}+{number}", duration=len(samples) / rate)
        for seconds in views.crop_seconds:
            offset = chance(views.seed, piece.id, seconds) * (piece.duration % seconds)
            for crop, (cropped,) in _evenly(piece, CROP, seconds, offset, [samples], rate):
                if chance(views.seed, crop.id) < views.telephone_share:
                    crop, cropped = replace(crop, view=TELEPHONE), telephone_copy(cropped, rate)
                yield crop, [cropped]
        for factor in views.speeds:
            copy = replace(piece, id=f"{piece.id}+{SPEED}{factor:g}", view=SPEED, amount=factor)
            yield copy, [speed_copy(samples, rate, factor)]
        for count in range(views.degraded_copies):
            copy = replace(piece, id=f"{piece.id}+{DEGRADED}{count}", view=DEGRADED)
            yield copy, [degraded_copy(samples, int(digest(views.seed, copy.id), 16))]


def _evenly(
    item: Item, view: str, seconds: float, offset: float, blocks: Iterable[Floats], rate: int
) -> Iterator[View]:
    for number, samples in enumerate(cut_evenly(blocks, round(seconds * rate), int(offset * rate))):
        key, start = f"{item.id}+{view}{seconds:g}-{number:05d}", round(offset + number * seconds, 3)
        yield replace(item, id=key, view=view, amount=seconds, start=start, duration=seconds), [samples]
