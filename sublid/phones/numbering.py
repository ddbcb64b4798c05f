"""One language's utterances and text as sequences of phone numbers. Phone 0 is silence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.corpus.utterance import SILENCE, Utterance
from sublid.errors import SublidError
from sublid.phones.phone_map import map_timed_phones, read_phone_map
from sublid.phones.text import normalise_sentence, read_sentences
from sublid.phones.transcription import Transcripts, transcribe

_MOST_FOREIGN = 0.2


@dataclass(frozen=True)
class NumberedPhones:
    """By utterance: timed `labels` [n, 3] (start, end, phone), or `transcripts` with a silence around
    each word. A phone that training lacks is -1. `text` trains the phonotactic models.
    """

    labels: dict[str, Floats]
    transcripts: dict[str, Ints]
    text: list[Ints]
    summary: dict[str, Any]


def number_phones(
    utterances: Sequence[Utterance],
    voice: str,
    lexicon: Path | None,
    phone_map: Path | None,
    text: Path | None,
) -> NumberedPhones:
    """Uses timed labels if any training utterance has them, and otherwise the transcripts."""
    language, training = utterances[0].language, [u for u in utterances if u.split == "train"]
    extra = read_sentences(text) if text else []
    timed = any(utterance.phones for utterance in training)
    spoken = [] if timed else [utterance for utterance in utterances if utterance.text]
    sentences = [utterance.text for utterance in spoken] + extra
    found = (
        transcribe(sentences, language, voice, lexicon, phone_map)
        if sentences
        else Transcripts([], Counter())
    )
    mapping = read_phone_map(phone_map) if phone_map else {}
    labels = {u.id: map_timed_phones(u.phones, mapping) for u in utterances if timed and u.phones}
    words = {utterance.id: sentence for utterance, sentence in zip(spoken, found.sentences) if sentence}
    strings = {key: [phone for _, _, phone in tier] for key, tier in labels.items()}
    strings |= {key: _joined(sentence) for key, sentence in words.items()}
    trained = [strings[utterance.id] for utterance in training if strings.get(utterance.id)]
    names = [SILENCE, *sorted({phone for string in trained for phone in string} - {SILENCE})]
    if len(names) == 1:
        examples = ", ".join(word for word, _ in found.missing.most_common(5))
        raise SublidError(
            f"no training sentence of '{language}' can be pronounced ({examples}); set lexicons.{language}"
        )
    numbers = {name: number for number, name in enumerate(names)}

    def numbered(phones: Sequence[str]) -> Ints:
        return np.array([numbers.get(phone, -1) for phone in phones], np.int32)

    written = [numbered(_joined(sentence)) for sentence in found.sentences[len(spoken) :] if sentence]
    if extra and (not written or (np.concatenate(written) < 0).mean() > _MOST_FOREIGN):
        raise SublidError(
            f"{text} does not come out in the phones of the '{language}' speech; "
            f"check its language, or set lexicons.{language} or phone_maps.{language}"
        )
    seen = {
        normalise_sentence(sentence) for sentence in [*extra, *(utterance.text for utterance in training)]
    } - {""}
    tested = [utterance.text for utterance in utterances if utterance.split == "test" and utterance.text]
    summary = {
        "phones": names,
        "timed": timed,
        "training_utterances": len(trained),
        "text_sentences": len(written),
        "words_without_pronunciation": dict(found.missing.most_common()),
        "test_sentences": len(tested),
        "test_sentences_in_training_text": sum(normalise_sentence(sentence) in seen for sentence in tested),
    }
    return NumberedPhones(
        {
            key: np.array([(start, end, numbers.get(phone, -1)) for start, end, phone in tier])
            for key, tier in labels.items()
            if tier
        },
        {key: numbered(_joined(sentence, [SILENCE])) for key, sentence in words.items()},
        [phones[phones >= 0] for phones in (*map(numbered, trained), *written)],
        summary,
    )


def _joined(words: Sequence[Sequence[str]], between: Sequence[str] = ()) -> list[str]:
    phones = [phone for word in words for phone in (*word, *between)]
    return [
        phone
        for name, run in groupby([SILENCE, *phones, SILENCE])
        for phone in ([name] if name == SILENCE else run)
    ]
