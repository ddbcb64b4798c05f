"""When two names are one speaker."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache


@lru_cache(maxsize=1 << 16)
def comparable_name(speaker: str) -> str:
    """The name without its case, Unicode form, spare spaces and invisible marks; "" if it is unknown."""
    visible = "".join(character for character in speaker if unicodedata.category(character) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", visible).casefold()).split())


def one_spelling(speakers: Sequence[str]) -> list[str]:
    """Each name in the first, in sorted order, of the spellings that it has among `speakers`."""
    spellings = {"": ""}
    for speaker in sorted(set(speakers)):
        spellings.setdefault(comparable_name(speaker), speaker)
    return [spellings[comparable_name(speaker)] for speaker in speakers]
