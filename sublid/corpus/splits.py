"""Divides speakers among train, dev and test, across all languages at once."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sublid.corpus.bulk import in_bulk
from sublid.corpus.ids import digest
from sublid.corpus.leaks import check_apart
from sublid.corpus.overlaps import linked, number_recordings, number_stretches
from sublid.corpus.speakers import comparable_name, one_spelling
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError

FEW_SPEAKERS = 3

# What must stay on one side of a split: (kind, name), the kind being a speaker, a recording or an utterance.
Tie = tuple[str, str | int]
_KINDS = ("speaker", "recording", "utterance")
# Utterances that ties and overlapping audio hold together.
Group = int


class _Identity(NamedTuple):
    """An utterance's speaker in one spelling, and the numbers of its file and its stretch of audio."""

    speaker: str
    recording: int
    utterance: str
    stretch: int

    def tie(self, looseness: int) -> Tie:
        kind = max(looseness, 0 if self.speaker else 1)
        names: tuple[str | int, ...] = (self.speaker, self.recording, self.utterance)
        return _KINDS[kind], names[kind]


@in_bulk()
def split_by_speaker(
    utterances: Sequence[Utterance],
    dev_share: float,
    test_share: float,
    seed: int,
    may_be_alone: bool = False,
) -> tuple[list[Utterance], list[str]]:
    """The utterances in their order, each with a split, and warnings for the results.

    `test_share` is of each language's utterances, and `dev_share` of the rest. A split that the corpus
    gives a language is kept, and one that it lacks is carved out of train. Rows without a split go to
    train if the language has a test set, and to dev and test if it has only a training set.
    Utterances that overlap are never parted. With `may_be_alone`, one language is enough.
    """
    if not (0 <= dev_share < 1 and 0 < test_share < 1):
        raise SublidError("test_share must be above 0, dev_share 0 or more, and each below 1")
    given = defaultdict(set)
    for utterance in utterances:
        given[utterance.language].add(utterance.split)
    _check_languages(given, may_be_alone)
    splits = [u.split or ("train" if "test" in given[u.language] else "") for u in utterances]
    identities = _identities(utterances)
    followed = _follow_placed(identities, splits)
    followers = Counter(u.language for u, old, new in zip(utterances, splits, followed) if old != new)
    splits = followed
    check_apart([replace(utterance, split=split) for utterance, split in zip(utterances, splits) if split])
    held_out = {
        u.language for u, split in zip(utterances, splits) if not split and "train" in given[u.language]
    }
    free = {
        at
        for at, (utterance, split) in enumerate(zip(utterances, splits))
        if not split or (split == "train" and utterance.language not in held_out)
    }
    sizes = followers + Counter(utterances[at].language for at in free)
    warnings = []
    for target in ("test", "dev"):
        quotas, spare = {}, {}
        for language, size in sizes.items():
            shares = _shares(given[language], language in held_out, dev_share, test_share)
            if target in shares:
                quotas[language] = size * shares[target]
                spare[language] = len(shares) - 1 - list(shares).index(target)
        movable = {at for at in free if utterances[at].language in quotas}
        taken, loosened = _carve(utterances, identities, splits, target, movable, quotas, spare, seed)
        free -= taken
        splits = [target if at in taken else split for at, split in enumerate(splits)]
        warnings += [_fallback_warning(target, loosened)] if loosened else []
        if target == "test" and (carved := sorted(name for name in quotas if "" not in given[name])):
            warnings.append(f"the corpus gives no test set for {', '.join(carved)}; one was taken from train")
    result = [replace(utterance, split=split or "train") for utterance, split in zip(utterances, splits)]
    return result, warnings + _speaker_warnings(result)


def _shares(given: set[str], held_out: bool, dev_share: float, test_share: float) -> dict[str, float]:
    """The splits that a language's free utterances fill, in the order they are filled, with their shares."""
    test = 0.0 if "test" in given else test_share
    dev = 0.0 if "dev" in given else dev_share * (1 - test)
    weights = {"test": test, "dev": dev, "train": 0.0 if held_out else 1 - test - dev}
    return {split: weight / sum(weights.values()) for split, weight in weights.items() if weight > 0}


def _check_languages(given: Mapping[str, set[str]], may_be_alone: bool) -> None:
    if len(given) < 2 and not may_be_alone:
        raise SublidError(
            f"the corpus has only one language ({', '.join(given)}), and identification needs two or more. "
            "Give the folder that holds all the languages, or add one. "
            "To add this one to the ready-made languages, use --recipe extend"
        )
    if untrained := sorted(language for language, splits in given.items() if not splits & {"", "train"}):
        raise SublidError(
            f"no training speech for {', '.join(untrained)}; add some, or leave the language out"
        )


def _identities(utterances: Sequence[Utterance]) -> list[_Identity]:
    sources = [utterance.audio for utterance in utterances]
    speakers, recordings = one_spelling([u.speaker for u in utterances]), number_recordings(sources)
    ids = [utterance.id for utterance in utterances]
    return list(map(_Identity, speakers, recordings, ids, number_stretches(sources, recordings)))


def _follow_placed(identities: Sequence[_Identity], splits: Sequence[str]) -> list[str]:
    """Sends rows without a split after a speaker or audio that the corpus puts in dev or test."""
    groups = linked([one.speaker or None for one in identities], [one.stretch for one in identities])
    placed = {group: split for group, split in zip(groups, splits) if split in ("dev", "test")}
    return [split or placed.get(group, "") for group, split in zip(groups, splits)]


def _carve(
    utterances: Sequence[Utterance],
    identities: Sequence[_Identity],
    splits: Sequence[str],
    target: str,
    movable: set[int],
    quotas: Mapping[str, float],
    spare: Mapping[str, int],
    seed: int,
) -> tuple[set[int], list[str]]:
    """The positions that move to `target`, and the languages that could not be divided by speaker.

    Such a language is divided by recording instead or, if it is one recording, by utterance.
    """
    looseness = dict.fromkeys(quotas, 0)
    there = Counter(utterance.language for utterance, split in zip(utterances, splits) if split == target)
    staying = [
        identities[at] for at, split in enumerate(splits) if at not in movable and split in ("", "train")
    ]
    pinned_ties, pinned_stretches = {one.tie(0) for one in staying}, {one.stretch for one in staying}
    positions = sorted(movable)
    while True:
        ties = {at: identities[at].tie(looseness[utterances[at].language]) for at in positions}
        members, pinned = defaultdict(list), set()
        for at, group in zip(ties, linked(list(ties.values()), [identities[at].stretch for at in ties])):
            members[group].append(at)
            if ties[at] in pinned_ties or identities[at].stretch in pinned_stretches:
                pinned.add(group)
        # Paths change when a corpus is moved, so recordings are shuffled by their utterances' ids.
        names = {
            group: min(
                identities[at].speaker if ties[at][0] == "speaker" else utterances[at].id for at in own
            )
            for group, own in members.items()
        }
        counts = {
            group: Counter(utterances[at].language for at in members[group])
            for group in sorted(members, key=lambda group: digest(seed, target, names[group]))
        }
        chosen = _choose(counts, pinned, quotas, spare, there)
        lacking = quotas.keys() - there.keys() - {language for group in chosen for language in counts[group]}
        if not lacking:
            return {at for group in chosen for at in members[group]}, sorted(filter(looseness.get, looseness))
        for language in sorted(lacking):
            looseness[language] += 1
            if looseness[language] == len(_KINDS):
                raise SublidError(
                    f"{language} has too few recordings to spare one for {target} "
                    "(segments that overlap count as one); add more"
                )


def _choose(
    counts: Mapping[Group, Counter[str]],
    pinned: set[Group],
    quotas: Mapping[str, float],
    spare: Mapping[str, int],
    there: Counter[str],
) -> set[Group]:
    """Picks groups, in the order of `counts`, until each language is near its quota of utterances.

    `there` counts those in the split already. Small groups go first, so that a held-out set has many
    voices and the prolific ones train. Each language keeps `spare` groups back for the other splits.
    """
    left = Counter(language for own in counts.values() for language in own)
    keep = {language: min(spare[language], max(1, left[language] - 1)) for language in quotas}
    candidates = [group for group in counts if group not in pinned]
    filled = there.copy()
    chosen: set[Group] = set()

    def size(group: Group) -> float:
        return max(count / quotas[language] for language, count in counts[group].items())

    def take(group: Group) -> None:
        if group not in chosen and all(left[language] > keep[language] for language in counts[group]):
            chosen.add(group)
            filled.update(counts[group])
            left.subtract(counts[group].keys())

    for group in candidates:
        if any(not spare[language] for language in counts[group]):
            take(group)
    for group in sorted(candidates, key=lambda group: size(group) > 1 / 3):
        if all(filled[language] + count / 2 <= quotas[language] for language, count in counts[group].items()):
            take(group)
    for group in sorted(candidates, key=size):
        if any(not filled[language] for language in counts[group]):
            take(group)
    return chosen


def _fallback_warning(target: str, languages: Sequence[str]) -> str:
    effect = "the results overstate accuracy" if target == "test" else "dev scores overstate accuracy"
    return (
        f"too few speakers in {', '.join(languages)}: {target} was split off by recording "
        f"and shares voices with train, so {effect}"
    )


def _speaker_warnings(utterances: Sequence[Utterance]) -> list[str]:
    unknown = sorted(
        {utterance.language for utterance in utterances if not comparable_name(utterance.speaker)}
    )
    trained = {(u.language, comparable_name(u.speaker)) for u in utterances if u.split == "train"}
    voices = Counter(name for name, _ in trained)
    few = sorted(name for name, count in voices.items() if count < FEW_SPEAKERS and name not in unknown)
    warnings = []
    if unknown:
        warnings.append(
            f"speakers are unknown in {', '.join(unknown)}: a voice may be in both train and test, "
            "so the results may overstate accuracy"
        )
    if few:
        warnings.append(
            f"fewer than {FEW_SPEAKERS} training speakers in {', '.join(few)}: a model may learn their "
            "voices, so the results may overstate accuracy on other people"
        )
    return warnings
