"""Refuses splits that share a speaker or a stretch of audio."""

from collections.abc import Collection, Iterator, Sequence

from sublid.corpus.overlaps import linked, number_recordings, number_stretches, overlapping_pairs
from sublid.corpus.speakers import comparable_name
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError


def check_apart(utterances: Sequence[Utterance], excused: Collection[str] = ()) -> None:
    """Raises SublidError if a speaker or some audio is in two splits. Rows without a split are passed over.

    The `excused` speakers may be in several splits, as those are whom `split_by_speaker` had to divide
    (`shared_speakers` of its result). Shared audio is never excused.
    """
    placed = [utterance for utterance in utterances if utterance.split]
    allowed = set(map(comparable_name, excused))
    for one, other in _speaker_clashes(placed):
        if comparable_name(one.speaker) not in allowed:
            spelling = f", as {other.speaker!r}" if other.speaker != one.speaker else ""
            raise SublidError(
                f"speaker {one.speaker!r} is in both {one.split} ({one.audio.path}) and {other.split} "
                f"({other.audio.path}{spelling}), so the results would overstate accuracy. Move the speaker "
                "to one split or, if these are two people, give them names that differ in more than case"
            )
    sources = [utterance.audio for utterance in placed]
    for first, second in overlapping_pairs(sources, number_recordings(sources)):
        if placed[first].split != placed[second].split:
            raise SublidError(
                f"the same audio is in both {_place(placed[first])} and {_place(placed[second])}, so the "
                "results would overstate accuracy. Move them to one split, or cut them so that they do not overlap"
            )


def without_leaks(utterances: Sequence[Utterance], notes: list[str]) -> list[Utterance]:
    """For a published corpus, which its user cannot mend: a speaker stays only in the most held-out split.

    A row without a split trains if its language has a test set. Otherwise it follows its speaker later.
    """
    held_out = {
        comparable_name(u.speaker): split
        for split in ("dev", "test")
        for u in utterances
        if u.split == split and u.speaker
    }
    tested = {utterance.language for utterance in utterances if utterance.split == "test"}
    kept, speakers = [], set()
    for u in utterances:
        if (u.split or u.language in tested) and held_out.get(comparable_name(u.speaker), u.split) != u.split:
            speakers.add(u.speaker)
        else:
            kept.append(u)
    if speakers:
        notes.append(
            f"{len(utterances) - len(kept)} recording(s) are left out so that no speaker is in two splits: "
            f"{len(speakers)} speaker(s), such as {min(speakers)}, stay only in the corpus's test or dev set"
        )
    return kept


def shared_speakers(utterances: Sequence[Utterance]) -> list[str]:
    """The comparable names of the speakers who are in more than one split."""
    return sorted({comparable_name(one.speaker) for one, _ in _speaker_clashes(utterances)})


def number_voices(utterances: Sequence[Utterance]) -> list[int]:
    """A number for each utterance, shared through a speaker, an overlap, or a recording of unknown speakers."""
    sources = [utterance.audio for utterance in utterances]
    recordings = number_recordings(sources)
    speakers = [comparable_name(u.speaker) or recording for u, recording in zip(utterances, recordings)]
    return linked(speakers, number_stretches(sources, recordings))


def _speaker_clashes(utterances: Sequence[Utterance]) -> Iterator[tuple[Utterance, Utterance]]:
    first: dict[str, Utterance] = {}
    for utterance in utterances:
        name = comparable_name(utterance.speaker)
        if name and first.setdefault(name, utterance).split != utterance.split:
            yield first[name], utterance


def _place(utterance: Utterance) -> str:
    audio = utterance.audio
    end = "its end" if audio.end is None else f"{audio.end:.10g} s"
    return f"{utterance.split} ({audio.path}, from {audio.start:.10g} s to {end})"
