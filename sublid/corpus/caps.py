"""Seeded limits on the hours of a language and the clips of a speaker."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

from sublid.corpus.ids import digest
from sublid.corpus.speakers import comparable_name
from sublid.corpus.utterance import Utterance
from sublid.io.audio_archives import holding_file
from sublid.io.decoders import stated_seconds

Clip = TypeVar("Clip")

# The clip cap is there to stop a few voices from dominating a large corpus. It never takes
# a language below this many clips.
ENOUGH_CLIPS = 2000
_LEAST_BYTES_A_SECOND = 500


def in_turns(
    clips: Iterable[Clip], identity: Callable[[Clip], tuple[str, str]], max_clips: int, seed: int
) -> Iterator[Clip]:
    """One language's clips: one from each speaker, then a second from each, and so on to `max_clips`.

    `identity` gives a clip's speaker ("" if unknown) and key. Any prefix has as many voices as it can.
    """
    by_speaker: dict[str, list[tuple[str, Clip]]] = defaultdict(list)
    for clip in clips:
        speaker, key = identity(clip)
        by_speaker[comparable_name(speaker) or f"\0{key}"].append((digest(seed, key), clip))
    queues = [sorted(own, key=lambda pair: pair[0]) for own in by_speaker.values()]
    queues.sort(key=lambda queue: queue[0][0])
    turn = taken = 0
    while queues and not (0 < max_clips <= turn and taken >= ENOUGH_CLIPS):
        yield from (queue[turn][1] for queue in queues)
        taken += len(queues)
        turn += 1
        queues = [queue for queue in queues if len(queue) > turn]


def within_hours(clips: Iterable[Clip], seconds: Callable[[Clip], float], max_hours: float) -> Iterator[Clip]:
    """The first clips, up to the one that reaches `max_hours` (0: all of them)."""
    total = 0.0
    for clip in clips:
        yield clip
        if max_hours:
            total += seconds(clip)
            if total >= 3600 * max_hours:
                return


def capped(utterances: Sequence[Utterance], max_hours: float, max_clips: int, seed: int) -> list[Utterance]:
    """Applies both caps to each language. A dev or test set that the corpus gives is kept whole."""
    if not max_hours and not max_clips:
        return list(utterances)
    kept = [utterance for utterance in utterances if utterance.split in ("dev", "test")]
    by_language = defaultdict(list)
    for utterance in utterances:
        if utterance.split not in ("dev", "test"):
            by_language[utterance.language].append(utterance)
    for own in by_language.values():
        ordered = list(in_turns(own, lambda u: (u.speaker, u.id), max_clips, seed))
        may_exceed = any(total > 3600 * max_hours for total in accumulate(map(_most_seconds, ordered)))
        kept += within_hours(ordered, _seconds, max_hours) if may_exceed else ordered
    return kept


def _seconds(utterance: Utterance) -> float:
    return utterance.duration or stated_seconds(utterance.audio)


def _most_seconds(utterance: Utterance) -> float:
    """A bound from the file's size, which spares opening the files of a corpus far below the cap."""
    try:
        return (
            utterance.duration
            or Path(holding_file(utterance.audio.path)).stat().st_size / _LEAST_BYTES_A_SECOND
        )
    except (OSError, ValueError):
        return 0.0
