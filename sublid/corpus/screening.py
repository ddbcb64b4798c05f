"""Drops unusable and repeated recordings, and stops when too many are lost."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sublid.corpus.bulk import in_bulk
from sublid.corpus.inspection import Inspection
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.io.source import PIPES_REFUSED

_KEEP_FIRST = {"test": 0, "dev": 1, "train": 2, "": 3}
_EXAMPLES = 20


@in_bulk()
def screen(
    utterances: Sequence[Utterance], inspections: Mapping[str, Inspection]
) -> tuple[list[Utterance], list[tuple[Utterance, str]]]:
    """The kept utterances with their durations, and the dropped ones with reasons, both in the given order.

    `inspections` is by utterance id. Of identical recordings one stays (the test set's, if it has one),
    unless their languages differ.
    """
    reasons = {u.id: inspections[u.id].reason for u in utterances if inspections[u.id].reason}
    if piped := [utterance for utterance in utterances if reasons.get(utterance.id) == PIPES_REFUSED]:
        raise SublidError(f"{piped[0].id}: '{piped[0].audio.path}' {PIPES_REFUSED}")
    copies = defaultdict(list)
    for utterance in utterances:
        if utterance.id not in reasons:
            copies[inspections[utterance.id].checksum].append(utterance)
    spare = set()
    for same in copies.values():
        first, *others = sorted(same, key=lambda u: (_KEEP_FIRST[u.split], not u.speaker, u.id))
        languages = sorted({utterance.language for utterance in same})
        if len(languages) > 1:
            reasons |= {u.id: f"is the same audio under {' and '.join(languages)}" for u in same}
        else:
            reasons |= {u.id: f"is the same audio as {first.audio.path}" for u in others}
            spare |= {utterance.id for utterance in others}
    _check_loss(utterances, reasons, spare)
    kept = [replace(u, duration=inspections[u.id].duration) for u in utterances if u.id not in reasons]
    return kept, [(utterance, reasons[utterance.id]) for utterance in utterances if utterance.id in reasons]


def _check_loss(utterances: Sequence[Utterance], reasons: Mapping[str, str], spare: set[str]) -> None:
    """Each language's part of each split may lose a tenth, or up to a third if that is 20 files or fewer.

    Spare copies are no loss, unless nothing else is left.
    """
    parts = defaultdict(list)
    for utterance in utterances:
        parts[utterance.language, utterance.split].append(utterance)
    for (language, split), part in sorted(parts.items()):
        dropped = [utterance for utterance in part if utterance.id in reasons]
        counts = Counter(utterance.id in spare for utterance in dropped)
        distinct = len(part) - counts[True]
        if len(dropped) < len(part) and counts[False] <= max(distinct / 10, min(20, distinct / 3)):
            continue
        dropped.sort(key=lambda utterance: utterance.id in spare)
        lines = [f"{utterance.audio.path}: {reasons[utterance.id]}" for utterance in dropped[:_EXAMPLES]]
        if len(dropped) > _EXAMPLES:
            lines.append(f"and {len(dropped) - _EXAMPLES} more")
        name = f"{language} ({split})" if split else language
        raise SublidError(
            f"{len(dropped)} of the {len(part)} recordings of {name} cannot be used, which would distort "
            "its results. Repair or remove them:\n  " + "\n  ".join(lines)
        )
