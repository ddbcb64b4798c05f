#!/usr/bin/env python3
"""Stage 0: decodes every file once, drops what is unusable, and splits the rest by speaker into OUT/{train,dev,test}."""

from dataclasses import replace

from sublid.corpus.datadir import write_data_dir
from sublid.corpus.leaks import number_voices, shared_speakers
from sublid.corpus.screening import screen
from sublid.corpus.splits import split_by_speaker
from sublid.corpus.utterance import SPLITS, Utterance
from sublid.errors import SublidError
from sublid.io.tables import write_table
from sublid.stages.corpora import respellings
from sublid.stages.inspections import AUDIO_FILE, inspect_all, read_audio_file, write_audio_file
from sublid.workflow.command import run_step
from sublid.workflow.inputs import Input
from sublid.workflow.step import Step

VERSION = 1
LISTED = Input("data", "list_corpus", "Kaldi data directories with languages", "wav.scp")


def split(step: Step, utterances: list[Utterance]) -> list[Utterance]:
    """A language from outside the task only trains, and not on a voice that is held out."""
    settings = step.settings
    if absent := set(settings.outside_languages) - {utterance.language for utterance in utterances}:
        raise SublidError(f"outside_languages: the corpus has no {', '.join(sorted(absent))}")
    task = [utterance for utterance in utterances if utterance.language not in settings.outside_languages]
    task, warnings = split_by_speaker(
        task, settings.dev_share, settings.test_share, settings.seed, may_be_alone=bool(step.plan.labels)
    )
    for warning in warnings:
        step.warn(warning)
    if not settings.outside_languages:
        return task
    both = task + [replace(u, split="train") for u in utterances if u.language in settings.outside_languages]
    voices = number_voices(both)
    held_out = {voice for utterance, voice in zip(task, voices) if utterance.split != "train"}
    return task + [u for u, voice in zip(both[len(task) :], voices[len(task) :]) if voice not in held_out]


def with_own_labels(step: Step, utterances: list[Utterance]) -> list[Utterance]:
    """A language that the front end has a label for takes that spelling."""
    labels = respellings({utterance.language for utterance in utterances}, step.plan.labels)
    for language, label in labels.items():
        step.warn(f"The corpus's '{language}' is the ready-made language '{label}', and adds to that label.")
    return [replace(u, language=labels.get(u.language, u.language)) for u in utterances]


def main(step: Step) -> None:
    advice = f"train on the data directories as they are, with --corpus {step.out} and another --name"
    folders = {name: step.output(step.out / name, advice=advice, editable=True) for name in SPLITS}
    utterances = step.utterances(own_splits=True)
    if unlabelled := [utterance.id for utterance in utterances if not utterance.language]:
        raise SublidError(f"{unlabelled[0]} has no language; add it to utt2lang")
    inspections = inspect_all(
        step, utterances, {} if step.call.fresh else read_audio_file(step.out)["inspections"]
    )
    kept, dropped = screen(utterances, inspections)
    rows = [(utterance.audio.path, utterance.language, reason) for utterance, reason in dropped]
    write_table(step.output(step.out / "dropped.tsv", folder=False), ("path", "language", "reason"), rows)
    for number, (path, _, reason) in enumerate(rows):
        (step.say if number < 10 else step.log)(f"dropped {path}: {reason}")
    if dropped:
        step.warn(
            f"{len(dropped)} of {len(utterances)} utterances were dropped; data/{step.out.name}/dropped.tsv says why."
        )
    kept = split(step, with_own_labels(step, kept))
    for name, folder in folders.items():
        write_data_dir(folder, [utterance for utterance in kept if utterance.split == name])
    write_audio_file(
        step.output(step.out / AUDIO_FILE, folder=False), utterances, inspections, shared_speakers(kept)
    )
    step.say(", ".join(f"{sum(utterance.split == name for utterance in kept)} {name}" for name in SPLITS))


if __name__ == "__main__":
    run_step(main, __doc__, [LISTED], "")
