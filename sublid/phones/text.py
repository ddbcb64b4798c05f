"""Reading and cleaning the text that is to be pronounced."""

import re
import unicodedata
from functools import cache
from pathlib import Path

from sublid.errors import SublidError

_NOISE_MARK = re.compile(r"\[[^\s\[\]]*\]|<[^\s<>]*>")
_CLAUSE_END = re.compile(r"[.,;:!?()…—–¿¡।॥،؛؟۔。、，；：！？]")
_SPELLINGS = str.maketrans(
    {"’": "'", "‘": "'", "´": "'", "‐": "-", "‑": "-", "\u00ad": None, "\u200b": " ", "\ufeff": None}
)


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines of a UTF-8 file that are not blank, stripped, each with its number."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SublidError(
            f"{path}, line {line}: not UTF-8 text. Save it as UTF-8, or convert it "
            "(for a Latin-1 file such as CMUdict 0.7b: iconv -f latin1 -t utf8)."
        ) from None
    if "\0" in text:
        raise SublidError(f"{path}: not UTF-8 text (it holds zero bytes, as UTF-16 does). Save it as UTF-8.")
    lines = (line.strip() for line in text.split("\n"))
    return [(number, line) for number, line in enumerate(lines, 1) if line]


def read_sentences(path: Path) -> list[str]:
    """The sentences of a text file that has one a line."""
    sentences = [line for _, line in read_lines(path)]
    if not sentences:
        raise SublidError(f"{path} holds no text. Give a file with one sentence a line.")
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
