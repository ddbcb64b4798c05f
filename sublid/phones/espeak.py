"""Pronunciations from espeak-ng, and the choice of its voice for a language label."""

import difflib
import re
import unicodedata
from functools import cache
from typing import Any

from sublid.errors import SublidError
from sublid.phones.ipa import split_phoneme
from sublid.phones.text import split_clauses, strip_noise_marks, tidy

# Labels that are no voice's code, or whose first voice is not the usual choice.
_PREFERRED = {
    "en": "en-us",
    "english": "en-us",
    "fr": "fr-fr",
    "french": "fr-fr",
    "zh": "cmn",
    "mandarin": "cmn",
    "zh-hk": "yue",
    "cantonese": "yue",
    "no": "nb",
    "norwegian": "nb",
    "farsi": "fa",
    "vietnam": "vi",
    "euskara": "eu",
    "castellano": "es",
    "español": "es",
}
_SUBTAGS = re.compile(r"(-(latn|hans|hant|[a-z]{2}|\d{3}))+$")
_READ_IDEOGRAPHS = ("cmn", "yue", "hak")
_IDEOGRAPH = re.compile("[\u3400-\u9fff\U00020000-\U0003ffff]")
_BEYOND_LATIN = re.compile("[\u0370-\u1cff\u1f00-\u1fff\u2c80-\U0003ffff]+")


@cache
def _library() -> Any:
    import espeakng_loader
    from phonemizer.backend.espeak.wrapper import EspeakWrapper

    EspeakWrapper.set_library(espeakng_loader.get_library_path())
    EspeakWrapper.set_data_path(espeakng_loader.get_data_path())
    return EspeakWrapper()


@cache
def _voices() -> dict[str, str]:
    """Each voice's code under its own lower-case code and under its language's English name."""
    voices: dict[str, str] = {}
    for voice in _library().available_voices():
        voices.setdefault(voice.language.lower(), voice.language)
        voices.setdefault(voice.name.split("(")[0].strip().lower().replace(" ", "-"), voice.language)
    return voices | _PREFERRED


def find_voice(language: str) -> str | None:
    """The voice for a code (eu, pt-BR, zh_CN) or an English name (Basque); None if there is none."""
    label = re.sub(r"[_\s]+", "-", language.strip().lower())
    return _voices().get(label) or _voices().get(_SUBTAGS.sub("", label))


def require_voice(label: str) -> str:
    """The voice for a label, or an error that suggests the nearest."""
    voice = find_voice(label)
    if voice is None:
        nearest = difflib.get_close_matches(label.lower(), _voices(), n=3)
        hint = f" (nearest: {', '.join(nearest)})" if nearest else ""
        raise SublidError(
            f"espeak-ng has no voice for {label!r}{hint}. Name one of its voices, or give a lexicon."
        )
    return voice


class EspeakPronouncer:
    """Pronounces whole sentences, so that numbers are read out and words affect their neighbours.

    espeak-ng has one voice loaded at a time: use only the newest pronouncer.
    """

    def __init__(self, voice: str) -> None:
        self._voice = voice
        _library().set_voice(voice)
        self._can_read = cache(self._reads_script)

    def pronounce(self, sentence: str) -> tuple[list[list[str]], list[str]]:
        """The phones of each word, and the words that have no pronunciation."""
        text = strip_noise_marks(tidy(sentence))
        if text.isupper():  # or short words would be spelt out as abbreviations
            text = text.lower()
        clauses = split_clauses(text)
        missing = [
            word
            for clause in clauses
            for word in clause
            if not all(map(self._can_read, _BEYOND_LATIN.findall(word)))
        ]
        if missing or not clauses:
            return [], missing
        spoken = _library().text_to_phonemes(", ".join(" ".join(clause) for clause in clauses))
        words = (
            [phone for name in word.split("_") for phone in split_phoneme(name)] for word in spoken.split()
        )
        return [word for word in words if word], []

    def _reads_script(self, letters: str) -> bool:
        """False where the voice would only name the letters, or hand them to another language's voice."""
        if _IDEOGRAPH.search(letters):
            return self._voice.startswith(_READ_IDEOGRAPHS)
        spoken = _library().text_to_phonemes(letters)
        num_letters = sum(unicodedata.category(letter)[0] == "L" for letter in letters)
        is_spelt = 2 < num_letters <= len(spoken.split()) and not letters.isupper()
        return "(" not in spoken and not is_spelt
