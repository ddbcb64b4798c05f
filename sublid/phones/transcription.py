"""Phone transcriptions of sentences."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sublid.phones.espeak import EspeakPronouncer, find_voice, require_voice
from sublid.phones.lexicon import LexiconPronouncer
from sublid.phones.phone_map import map_phones, read_phone_map


@dataclass(frozen=True)
class Transcripts:
    """For each sentence its words, each a list of phones; None if it has no words or one is in `missing`."""

    sentences: list[list[list[str]] | None]
    missing: Counter[str]


def can_pronounce(language: str) -> bool:
    """Whether espeak-ng has a voice for this language label."""
    return find_voice(language) is not None


def transcribe(
    sentences: Sequence[str],
    language: str,
    voice: str = "",
    lexicon: Path | None = None,
    phone_map: Path | None = None,
) -> Transcripts:
    """Pronounces sentences with the lexicon if there is one, or else with espeak-ng."""
    replacements = read_phone_map(phone_map) if phone_map else {}
    pronouncer = LexiconPronouncer(lexicon) if lexicon else EspeakPronouncer(require_voice(voice or language))
    transcripts = Transcripts([], Counter())
    phones: set[str] = set()
    for sentence in sentences:
        words, missing = pronouncer.pronounce(sentence)
        phones.update(*words)
        words = [mapped for word in words if (mapped := map_phones(word, replacements))]
        transcripts.sentences.append(words if words and not missing else None)
        transcripts.missing.update(missing)
    if replacements and phones and phones.isdisjoint(replacements):
        logging.getLogger(__name__).warning(
            "%s changes nothing: the phones of %s are %s", phone_map, language, " ".join(sorted(phones))
        )
    return transcripts
