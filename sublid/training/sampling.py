"""Seeded samples of a run's items, for the steps that fit in memory."""

from collections import defaultdict
from collections.abc import Sequence

from sublid.corpus.ids import chance
from sublid.items import WHOLE, Item


def balanced_sample(items: Sequence[Item], limit: int, seed: int) -> list[Item]:
    """At most `limit` items in their order, as many of each language as it has room for.

    Whole utterances are preferred to views, and the splits take turns, so that dev is not crowded out.
    """
    groups: dict[tuple[str, str], list[Item]] = defaultdict(list)
    for item in sorted(
        items, key=lambda item: chance(seed, item.utterance) * (1 if item.view == WHOLE else 5)
    ):
        groups[item.language, item.split].append(item)
    turns = sorted((turn, item.id) for group in groups.values() for turn, item in enumerate(group))
    chosen = {key for _, key in turns[:limit]}
    return [item for item in items if item.id in chosen]
