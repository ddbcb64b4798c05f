"""Marks by which a model recognises the recordings and speakers that it learnt from, without their names."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.corpus.ids import digest
from sublid.corpus.inspection import Inspection
from sublid.corpus.overlaps import starts_before
from sublid.corpus.speakers import comparable_name
from sublid.corpus.utterance import Utterance

_ALL_CHANNELS = -1


def _mark(salt: str, text: str) -> int:
    hashed = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8, key=salt.encode())
    return int.from_bytes(hashed.digest(), "little", signed=True)


def _stretch(utterance: Utterance) -> tuple[float, float, int]:
    audio = utterance.audio
    channel = _ALL_CHANNELS if audio.channel is None else audio.channel
    return audio.start, math.inf if audio.end is None else audio.end, channel


@dataclass(frozen=True)
class Marks:
    """Salted hashes of speakers' names [S], of decoded samples [U] and of files [U].

    Each file's mark comes with the stretch of it that was used: `starts`, `ends` and `channels` [U].
    """

    salt: str
    speakers: Ints
    samples: Ints
    files: Ints
    starts: Floats
    ends: Floats
    channels: Ints

    @cached_property
    def _stretches(self) -> dict[int, list[tuple[float, float, int]]]:
        stretches = defaultdict(list)
        for file, *stretch in zip(*(a.tolist() for a in (self.files, self.starts, self.ends, self.channels))):
            stretches[file].append(tuple(stretch))
        return stretches

    @cached_property
    def _known(self) -> set[int]:
        return {*self.speakers.tolist(), *self.samples.tolist()}

    def has_speaker(self, name: str) -> bool:
        return bool(name) and _mark(self.salt, comparable_name(name)) in self._known

    def has_recording(self, utterance: Utterance, inspection: Inspection) -> bool:
        """Whether it has the samples of a training utterance, or shares a stretch of its file with one."""
        start, end, channel = _stretch(utterance)
        return _mark(self.salt, inspection.checksum) in self._known or any(
            starts_before(start, other_end)
            and starts_before(other_start, end)
            and (channel == other or _ALL_CHANNELS in (channel, other))
            for other_start, other_end, other in self._stretches.get(
                _mark(self.salt, inspection.file_checksum), ()
            )
        )


def make_marks(inspected: Iterable[tuple[Utterance, Inspection]]) -> Marks:
    """The salt comes from the audio, so equal runs give equal models and other corpora give other marks."""
    pairs = sorted(inspected, key=lambda pair: pair[1].checksum)
    salt = digest(*(inspection.checksum for _, inspection in pairs))
    speakers = {
        _mark(salt, comparable_name(utterance.speaker)) for utterance, _ in pairs if utterance.speaker
    }
    starts, ends, channels = zip(*(_stretch(utterance) for utterance, _ in pairs))
    return Marks(
        salt,
        np.array(sorted(speakers), np.int64),
        np.array([_mark(salt, inspection.checksum) for _, inspection in pairs], np.int64),
        np.array([_mark(salt, inspection.file_checksum) for _, inspection in pairs], np.int64),
        np.array(starts),
        np.array(ends),
        np.array(channels),
    )
