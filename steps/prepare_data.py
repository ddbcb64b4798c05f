#!/usr/bin/env python3
"""Stage 0: decodes every file once, drops what is unusable, and splits the rest by speaker."""

from dataclasses import asdict, replace
from pathlib import Path

from sublid.corpus.datadir import read_data_dir, write_data_dir
from sublid.corpus.inspection import Inspection, inspect_audio, needs_telephone_band
from sublid.corpus.screening import screen
from sublid.corpus.splits import split_by_speaker
from sublid.corpus.utterance import SPLITS, Utterance
from sublid.errors import SublidError
from sublid.io.store import load_json, save_json
from sublid.io.tables import write_table
from sublid.items import in_blocks
from sublid.running.run import Run
from sublid.running.step import Step, run_step

BLOCK_FILES = 100


def inspect(run: Run, utterances: list[Utterance], folder: Path) -> None:
    found = {
        utterance.id: asdict(inspect_audio(utterance, run.settings.allow_pipes)) for utterance in utterances
    }
    save_json(folder / "inspections.json", found)


def split(step: Step, utterances: list[Utterance]) -> list[Utterance]:
    """A language from outside the task only trains, and not on a voice that is held out."""
    settings = step.settings
    if absent := set(settings.outside_languages) - {utterance.language for utterance in utterances}:
        raise SublidError(f"outside_languages: the corpus has no {', '.join(sorted(absent))}")
    task = [utterance for utterance in utterances if utterance.language not in settings.outside_languages]
    task, warnings = split_by_speaker(task, settings.dev_share, settings.test_share, settings.seed)
    for warning in warnings:
        step.warn(warning)
    held_out = {utterance.speaker for utterance in task if utterance.split != "train"} - {""}
    outside = [
        u for u in utterances if u.language in settings.outside_languages and u.speaker not in held_out
    ]
    return task + [replace(utterance, split="train") for utterance in outside]


def main(step: Step) -> None:
    folders = {name: step.output(f"data/{name}") for name in SPLITS}
    utterances = read_data_dir(step.input("data/corpus") / "all")
    shards = step.map(inspect, list(in_blocks(utterances, lambda _: 1, BLOCK_FILES)))
    inspections = {
        key: Inspection(**found)
        for shard in shards
        for key, found in load_json(shard / "inspections.json").items()
    }
    kept, dropped = screen(utterances, inspections)
    rows = [(utterance.audio.path, utterance.language, reason) for utterance, reason in dropped]
    write_table(step.output("data/dropped.tsv", folder=False), ("path", "language", "reason"), rows)
    for number, (path, _, reason) in enumerate(rows):
        (step.say if number < 10 else step.log)(f"dropped {path}: {reason}")
    if dropped:
        step.warn(
            f"{len(dropped)} of {len(utterances)} utterances were dropped; data/{step.data.name}/dropped.tsv says why."
        )
    kept = split(step, kept)
    for name, folder in folders.items():
        write_data_dir(folder, [utterance for utterance in kept if utterance.split == name])
    languages = sorted({utterance.language for utterance in kept} - set(step.settings.outside_languages))
    save_json(step.output("data/languages.json", folder=False), languages)
    audio = {
        "narrow_band": needs_telephone_band(kept, inspections),
        "inspections": {u.id: asdict(inspections[u.id]) for u in kept},
    }
    save_json(step.output("data/audio.json", folder=False), audio)
    step.say(", ".join(f"{sum(utterance.split == name for utterance in kept)} {name}" for name in SPLITS))


if __name__ == "__main__":
    run_step(main, __doc__)
