#!/usr/bin/env python3
"""Stage 0: the phones of each language that has timed labels or transcripts, if a system needs them."""

from pathlib import Path

from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.io.archive import write_archive
from sublid.io.store import save_json
from sublid.phones.numbering import number_phones
from sublid.phones.transcription import can_pronounce
from sublid.stages.archives import write_symbols
from sublid.systems.names import wants_phones
from sublid.systems.tokenizers import PHONE, Tokenizer
from sublid.workflow.command import run_step
from sublid.workflow.inputs import DATA
from sublid.workflow.step import Step

VERSION = 1
TABLES = ("lexicons", "phone_maps", "texts")


def prepare(step: Step, language: str, utterances: list[Utterance], folder: Path) -> bool:
    settings, training = step.settings, [utterance for utterance in utterances if utterance.split == "train"]
    files = [getattr(settings, table).get(language) for table in TABLES]
    lexicon, phone_map, text = (step.watch(Path(name)) if name else None for name in files)
    voice = settings.voices.get(language, "")
    if not any(utterance.phones for utterance in training):
        if not any(utterance.text for utterance in training):
            return False
        if not (lexicon or voice or can_pronounce(language)):
            step.warn(
                f"'{language}' has no phones: set voices.{language} or lexicons.{language} to pronounce its text."
            )
            return False
    found = number_phones(utterances, voice, lexicon, phone_map, text)
    save_json(folder / "summary.json", found.summary)
    write_symbols(folder / "phones.txt", found.summary["phones"])
    write_archive(folder / "labels", found.labels.items())
    write_archive(folder / "transcripts", found.transcripts.items())
    write_archive(folder / "text", ((f"{number:09d}", phones) for number, phones in enumerate(found.text)))
    if missing := list(found.summary["words_without_pronunciation"]):
        step.warn(
            f"{len(missing)} words of '{language}' have no pronunciation ({', '.join(missing[:3])}); "
            "their sentences train no phones."
        )
    return True


def main(step: Step) -> None:
    folder, transcribed = step.output(), []
    if wants_phones(step.settings.systems):
        by_language: dict[str, list[Utterance]] = {}
        for utterance in step.utterances(audio=False):
            by_language.setdefault(utterance.language, []).append(utterance)
        for table in (*TABLES, "voices", "segment_thresholds"):
            if strangers := sorted(set(getattr(step.settings, table)) - set(by_language)):
                raise SublidError(
                    f"{table}.{strangers[0]}: the run's languages are {', '.join(sorted(by_language))}"
                )
        for language, utterances in sorted(by_language.items()):
            if prepare(step, language, utterances, folder / Tokenizer(PHONE, language).name):
                transcribed.append(language)
    save_json(folder / "languages.json", transcribed)


if __name__ == "__main__":
    run_step(main, __doc__, [DATA], "pronunciations")
