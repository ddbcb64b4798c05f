"""The items that are evaluated together: a split's whole utterances, or the test cuts of one length."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sublid.arrays import Bools, Floats, Ints
from sublid.corpus.leaks import number_voices
from sublid.corpus.speakers import comparable_name
from sublid.corpus.utterance import Utterance
from sublid.items import CUT, WHOLE, Item

NO_DECISION = -1


@dataclass(frozen=True)
class Trials:
    """Rows [n] of the posteriors, their true columns, and whether each has speech."""

    rows: Ints
    labels: Ints
    has_speech: Bools

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def has_rivals(self) -> bool:
        """Whether there are two languages, without which no false alarm can be counted."""
        return len(np.unique(self.labels)) > 1

    def with_speech(self) -> "Trials":
        return Trials(*(column[self.has_speech] for column in vars(self).values()))

    def decisions(self, log_posteriors: Floats) -> Ints:
        return np.where(self.has_speech, log_posteriors[self.rows].argmax(axis=1), NO_DECISION)

    def accuracy(self, log_posteriors: Floats) -> float | None:
        return float((self.decisions(log_posteriors) == self.labels).mean()) if len(self) else None


def whole_trials(languages: Sequence[str], items: Sequence[Item], split: str) -> Trials:
    rows = [row for row, item in enumerate(items) if item.view == WHOLE and item.split == split]
    return _trials(languages, items, rows)


def cut_trials(languages: Sequence[str], items: Sequence[Item], seconds: float) -> Trials:
    rows = [
        r for r, item in enumerate(items) if (item.view, item.split, item.amount) == (CUT, "test", seconds)
    ]
    return _trials(languages, items, rows)


def _trials(languages: Sequence[str], items: Sequence[Item], rows: list[int]) -> Trials:
    """Leaves out items of other languages."""
    columns = {language: column for column, language in enumerate(languages)}
    rows = [row for row in rows if items[row].language in columns]
    return Trials(
        np.array(rows, np.intp),
        np.array([columns[items[row].language] for row in rows], np.intp),
        np.array([items[row].speech_seconds > 0 for row in rows], bool),
    )


def number_speakers(items: Sequence[Item], trials: Trials) -> Ints:
    """Each trial's speaker, from 0. An utterance of an unknown speaker counts as a speaker of its own."""
    names = [comparable_name(items[row].speaker) for row in trials.rows]
    keys = [(name, "" if name else items[row].utterance) for name, row in zip(names, trials.rows)]
    numbers = {key: number for number, key in enumerate(sorted(set(keys)))}
    return np.array([numbers[key] for key in keys])


def with_sources(items: Sequence[Item], utterances: Sequence[Utterance]) -> list[Item]:
    """Gives whole items their paths, and one speaker to all test items that are not independent trials."""
    paths = {utterance.id: utterance.audio.path for utterance in utterances}
    tested = [utterance for utterance in utterances if utterance.split == "test"]
    voices = number_voices(tested)
    sizes = Counter(voices)
    speakers = {
        u.id: tested[voice].speaker or tested[voice].id
        for u, voice in zip(tested, voices)
        if sizes[voice] > 1
    }
    return [
        replace(item, path=paths[item.id], speaker=speakers.get(item.id, item.speaker))
        if item.view == WHOLE
        else item
        for item in items
    ]
