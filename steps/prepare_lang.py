#!/usr/bin/env python3
"""Stage 0: checks that the data directories fit together, and writes the languages to OUT/lang and OUT/languages.json."""

from sublid.corpus.leaks import check_apart
from sublid.corpus.utterance import Utterance
from sublid.errors import SublidError
from sublid.io.store import load_json, save_json
from sublid.stages.archives import write_symbols
from sublid.stages.corpora import respellings
from sublid.stages.inspections import inspect_data, read_audio_file
from sublid.systems.plan import Plan
from sublid.workflow.command import run_step
from sublid.workflow.inputs import DATA, PRONUNCIATIONS
from sublid.workflow.job import LANG_FILE
from sublid.workflow.step import Step

VERSION = 1


def check_splits(step: Step, utterances: list[Utterance]) -> None:
    """The data directories may have been edited since they were split."""
    check_apart(utterances, read_audio_file(step.paths("data")[0].parent)["shared_speakers"])
    inspections, first = inspect_data(step, utterances), dict[str, Utterance]()
    for utterance in utterances:
        if (
            other := first.setdefault(inspections[utterance.id].checksum, utterance)
        ).split != utterance.split:
            raise SublidError(
                f"{other.id} in {other.split} is the same audio as {utterance.id} in {utterance.split}; remove one"
            )
        if not utterance.language:
            raise SublidError(f"{utterance.id} has no language; add it to the utt2lang of {utterance.split}")


def main(step: Step) -> None:
    utterances, settings = step.utterances(), step.settings
    check_splits(step, utterances)
    languages = sorted({utterance.language for utterance in utterances} - set(settings.outside_languages))
    transcribed = load_json(step.input("pronunciations", "languages.json"))
    plan = Plan(step.all_settings, languages, transcribed)
    if len(plan.languages) < 2:
        raise SublidError("identification needs two or more languages")
    for language, label in respellings(languages, step.plan.labels).items():
        raise SublidError(
            f"'{language}' is the ready-made language '{label}'; call it that in every utt2lang"
        )
    for split in dict.fromkeys(("train", "dev" if settings.dev_share else "train")):
        if lacking := set(languages) - {u.language for u in utterances if u.split == split}:
            raise SublidError(
                f"{split} has no speech in {', '.join(sorted(lacking))}; add some, or take the language out"
            )
    save_json(step.output(step.out / "languages.json", folder=False), plan.languages)
    folder = step.output(step.out / "lang")
    save_json(folder / LANG_FILE, {"languages": languages, "transcribed": transcribed})
    write_symbols(folder / "languages.txt", plan.languages)
    step.say(f"systems: {', '.join(system.name for system in plan.systems)}")


if __name__ == "__main__":
    run_step(main, __doc__, [DATA, PRONUNCIATIONS], "")
