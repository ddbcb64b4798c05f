#!/usr/bin/env python3
"""Reads a corpus that `sublid record` collected, labelling each take by the language of its prompt.

Speakers are split within each native language. The test set is the test speakers' free speech, since
word lists and passages repeat across speakers; only a language with no free speech is tested on its
passages, with a warning. Personal details stay out unless personal=true.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from sublid.corpus.ids import digest
from sublid.corpus.reader import NotThisLayout, Request, run_reader
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.io.source import Source
from sublid.recording.store import Speaker, StoredTake, list_speakers

OPTIONS = {"personal": "false", "test_share": "0.2", "dev_share": "0.2"}


def read_share(options: dict[str, str], key: str) -> float:
    try:
        if 0 < (share := float(options[key])) < 0.5:
            return share
    except ValueError:
        pass
    raise SublidError(f"{key} is {options[key]!r}; give a share of the speakers above 0 and below 0.5")


def split_speakers(speakers: Iterable[Speaker], request: Request) -> Iterator[tuple[Speaker, str]]:
    """Gives each native language a training speaker, then test speakers (who have free speech), then dev."""
    test_share, dev_share = (read_share(request.options, key) for key in ("test_share", "dev_share"))
    by_language = defaultdict(list)
    for speaker in sorted(speakers, key=lambda speaker: digest(request.seed, speaker.folder.name)):
        by_language[speaker.native_language()].append(speaker)
    for group in by_language.values():
        num_test, num_dev = (max(1, round(share * len(group))) for share in (test_share, dev_share))
        fluent = [speaker for speaker in group if any(take.kind == "free" for take in speaker.takes())]
        test = fluent[: min(num_test, len(group) - 1)]
        others = [speaker for speaker in group if speaker not in test]
        dev = others[: min(num_dev, len(others) - 1)]
        for speaker in group:
            yield speaker, "test" if speaker in test else "dev" if speaker in dev else "train"


def with_enough_speakers(utterances: list[Utterance], notes: list[str]) -> list[Utterance]:
    """Leaves out a language that lacks a split, such as Hindi when few chose to read its passage."""
    splits = defaultdict(set)
    for utterance in utterances:
        splits[utterance.language].add(utterance.split)
    needed = {"train", "test"}.union(*splits.values())
    for language in sorted(splits):
        if lacking := sorted(needed - splits[language]):
            notes.append(f"{language} is left out: it has no {' or '.join(lacking)} speaker; record more")
    return [utterance for utterance in utterances if splits[utterance.language] == needed]


def read(request: Request) -> list[Utterance]:
    speakers = [speaker for speaker in list_speakers(request.corpus) if speaker.takes()]
    if not speakers:
        raise NotThisLayout(
            f"{request.corpus} has no takes of `sublid record` (speaker.json beside WAV files)"
        )
    personal = request.options["personal"].lower()
    if personal not in ("true", "false"):
        raise SublidError(f"personal is {personal!r}; give true or false")
    takes = [
        (speaker, split, take)
        for speaker, split in split_speakers(speakers, request)
        for take in speaker.takes()
    ]
    spoken_freely = {take.language for _, split, take in takes if split == "test" and take.kind == "free"}
    if not spoken_freely:
        raise SublidError(
            f"{request.corpus} has no free speech to test on; record two or more speakers a language"
        )

    def is_used(take: StoredTake, split: str) -> bool:
        if split == "test":
            return take.kind == ("free" if take.language in spoken_freely else "read")
        return take.kind != "personal" or personal == "true"

    utterances = [
        Utterance(take.audio.stem, Source(str(take.audio)), take.language, speaker.folder.name, split)
        for speaker, split, take in takes
        if request.wants(take.language) and is_used(take, split)
    ]
    utterances = with_enough_speakers(utterances, request.notes)
    if only_read := sorted({utterance.language for utterance in utterances} - spoken_freely):
        request.notes.append(
            f"no test speaker has free speech in {', '.join(only_read)}: the test there is a passage that "
            "training speakers also read, which overstates accuracy"
        )
    return utterances


if __name__ == "__main__":
    run_reader(read, __doc__, OPTIONS)
