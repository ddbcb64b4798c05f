"""Reading and cleaning the text that is to be pronounced."""

import re
import unicodedata
from functools import cache
from pathlib import Path

from sublid.errors import SublidError
from sublid.io.text import read_lines

_NOISE_MARK = re.compile(r"\[[^\s\[\]]*\]|<[^\s<>]*>")
_CLAUSE_END = re.compile(r"[.,;:!?()…—–¿¡।॥،؛؟۔。、，；：！？]")
_SPELLINGS = str.maketrans(
    {"’": "'", "‘": "'", "´": "'", "‐": "-", "‑": "-", "\u00ad": None, "\u200b": " ", "\ufeff": None}
)


def numbered_lines(path: Path, encoding: str = "utf-8-sig") -> list[tuple[int, str]]:
    """The lines of a file that are not blank, stripped, each with its number."""
    lines = [line.strip() for line in read_lines(path, encoding=encoding)]
    if any("\0" in line for line in lines):
        raise SublidError(f"{path} holds zero bytes, as UTF-16 does. Save it as UTF-8.")
    return [(number, line) for number, line in enumerate(lines, 1) if line]


def read_sentences(path: Path) -> list[str]:
    """The sentences of a text file that has one a line."""
    sentences = [line for _, line in numbered_lines(path)]
    if not sentences:
        raise SublidError(f"{path} holds no text. Give a file with one sentence on each line.")
    return sentences


def tidy(text: str) -> str:
    """One spelling for accented letters, apostrophes and hyphens, and no invisible characters."""
    return unicodedata.normalize("NFC", text.translate(_SPELLINGS))


def strip_noise_marks(text: str) -> str:
    """Removes a transcriber's marks, such as [cough] and <unk>."""
    return _NOISE_MARK.sub(" ", text)


@cache
def _word_pattern() -> re.Pattern[str]:
    # \w lacks the combining marks, which are the vowels of the Indian scripts.
    marks = "".join(c for c in map(chr, range(0x1F000)) if unicodedata.category(c)[0] == "M")
    letters = rf"(?:[^\W_]|[{marks}\u200c\u200d])+"
    return re.compile(rf"{letters}(?:(?:['·-]|(?<=\d)[.,:](?=\d)){letters})*|[%&$€£₹]")


def split_words(text: str) -> list[str]:
    """The words of tidy text. Numbers (1,200.5), inner apostrophes and hyphens, and % & $ € £ ₹ stay."""
    return _word_pattern().findall(text)


def split_clauses(text: str) -> list[list[str]]:
    """The words of tidy text, grouped between the punctuation marks at which a reader may pause."""
    clauses: list[list[str]] = []
    end = 0
    for word in _word_pattern().finditer(text):
        if not clauses or _CLAUSE_END.search(text, end, word.start()):
            clauses.append([])
        clauses[-1].append(word.group())
        end = word.end()
    return clauses


def normalise_sentence(text: str) -> str:
    """A form in which two sentences are equal if they differ only in case, punctuation and spacing."""
    return " ".join(split_words(strip_noise_marks(tidy(text)).replace("-", " "))).casefold()
