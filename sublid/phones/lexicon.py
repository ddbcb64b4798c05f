"""Pronunciations from the user's lexicon, in Kaldi's or CMUdict's format."""

import re
from pathlib import Path

from sublid.errors import SublidError
from sublid.phones.text import numbered_lines, split_words, strip_noise_marks, tidy

_LATIN_1 = ("cmudict-0.7b", "cmudict-0.7b.txt")  # as it is published, and as a browser saves it
_COMMENT = re.compile(r"^;;;.*|^#+(\s.*|$)|\s#.*")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_PROBABILITY = re.compile(r"\d*\.\d+(e-?\d+)?|1(e-\d+)?")
_STRESSED_VOWEL = re.compile(r"(A[AEHOWXY]|AXR|E[HRY]|I[HXY]|O[WY]|U[HWX])[012]", re.IGNORECASE)
_SPREADSHEET_ROW = re.compile(r'[^\s,;]+[,;]\S|"[^"]*"[\s,;]|\S+\s+".*"$')


def read_lexicon(path: Path) -> dict[str, list[str]]:
    """The first pronunciation of each word, without Kaldi's probabilities or CMUdict's stress digits."""
    numbered = numbered_lines(path, "latin-1") if path.name in _LATIN_1 else numbered_lines(path)
    lines = [(number, text) for number, line in numbered if (text := _COMMENT.sub("", tidy(line)))]
    if not lines:
        raise SublidError(f"{path} holds no pronunciations. Each line is a word, then its phones.")
    delimited = [(number, line) for number, line in lines if _SPREADSHEET_ROW.match(line)]
    if 2 * len(delimited) > len(lines):
        raise SublidError(
            f"{path}, line {delimited[0][0]}: {delimited[0][1]!r} has commas, semicolons or quotes. "
            "Separate the word and its phones by spaces or tabs only."
        )
    entries = [_split_entry(line, f"{path}, line {number}") for number, line in lines]
    names = _without_stress({phone for fields in entries for phone in fields[1:]})
    lexicon: dict[str, list[str]] = {}
    for word, *phones in entries:
        lexicon.setdefault(_VARIANT.sub("", word), [names[phone] for phone in phones])
    return lexicon


def _split_entry(line: str, where: str) -> list[str]:
    """The word, then its phones. Where a tab follows the word, the word may hold spaces."""
    word, *columns = re.split(r" *\t\s*", line) if "\t" in line else line.split(maxsplit=1)
    if any(" " in column for column in columns[:-1]):
        raise SublidError(f"{where}: {line!r} has a column after its phones. Remove that column.")
    phones = " ".join(columns).split()
    while len(phones) > 1 and _PROBABILITY.fullmatch(phones[0]):
        del phones[0]
    if not phones:
        raise SublidError(f"{where}: {line!r} has no phones. Add them, or remove the line.")
    return [word, *phones]


def _without_stress(phones: set[str]) -> dict[str, str]:
    """Each phone without its digit, if only ARPAbet vowels have one: other digits may be tones."""
    numbered = {phone for phone in phones if phone[-1].isdigit()}
    is_arpabet = all(map(_STRESSED_VOWEL.fullmatch, numbered))
    return {phone: phone[:-1] if is_arpabet and phone in numbered else phone for phone in phones}


class LexiconPronouncer:
    """Looks each word up as written, then without punctuation, in any case, and last split at hyphens."""

    def __init__(self, path: Path) -> None:
        self._exact = read_lexicon(path)
        self._folded = {word.casefold(): phones for word, phones in reversed(self._exact.items())}

    def pronounce(self, sentence: str) -> tuple[list[list[str]], list[str]]:
        """The phones of each word, and the words that have no pronunciation."""
        words = [word for token in strip_noise_marks(tidy(sentence)).split() for word in self._words(token)]
        found = [self._look_up(word) for word in words]
        return [list(phones) for phones in found if phones], [
            word for word, phones in zip(words, found) if not phones
        ]

    def _words(self, token: str) -> list[str]:
        words = split_words(token)
        if words and token in self._exact:
            return [token]
        return [part for word in words for part in ([word] if self._look_up(word) else word.split("-"))]

    def _look_up(self, word: str) -> list[str] | None:
        return self._exact.get(word) or self._folded.get(word.casefold())
