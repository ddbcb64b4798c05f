#!/usr/bin/env python3
"""Stage 10: the control that classifies from non-speech alone, which shows telltale microphones, rooms or coding."""

from collections import Counter
from pathlib import Path

import numpy as np

from sublid.corpus.ids import chance
from sublid.corpus.utterance import Utterance
from sublid.evaluation.control import background, background_control
from sublid.features.views import opening
from sublid.io.archive import Archive, merge_archives, write_archive
from sublid.io.store import save_json
from sublid.items import in_blocks
from sublid.stages.features import read_frontend
from sublid.workflow.command import run_step
from sublid.workflow.inputs import DATA, FRONTEND, LANG
from sublid.workflow.job import Job
from sublid.workflow.step import Step

VERSION = 1
CONTROL_UTTERANCES, CONTROL_SECONDS = 60, 15  # a language and split


def measure(job: Job, utterances: list[Utterance], folder: Path) -> None:
    frontend = job.load(read_frontend, job.input("frontend"))
    openings = (
        opening(u, CONTROL_SECONDS, frontend.sample_rate, job.settings.allow_pipes) for u in utterances
    )
    vectors = (background(frontend.in_band(samples), frontend.sample_rate) for samples in openings)
    write_archive(
        folder / "backgrounds",
        ((u.id, vector) for u, vector in zip(utterances, vectors) if vector is not None),
    )


def sample_of(step: Step, utterances: list[Utterance], split: str) -> list[Utterance]:
    taken: Counter[str] = Counter()
    sample = []
    for utterance in sorted(
        (u for u in utterances if u.split == split), key=lambda utterance: chance(utterance.id)
    ):
        taken[utterance.language] += 1
        if utterance.language in step.plan.languages and taken[utterance.language] <= CONTROL_UTTERANCES:
            sample.append(utterance)
    return sample


def main(step: Step) -> None:
    folder, languages, utterances = step.output(), step.plan.languages, step.utterances()
    train, test = (sample_of(step, utterances, split) for split in ("train", "test"))
    merge_archives(step.map(measure, list(in_blocks(train + test, lambda _: 1, 100))), step.scratch)
    found = Archive(step.scratch / "backgrounds")
    train_labels, test_labels = (
        np.array([languages.index(u.language) for u in side]) for side in (train, test)
    )
    control = background_control(
        [found.get(u.id) for u in train],
        train_labels,
        [found.get(u.id) for u in test],
        test_labels,
        len(languages),
    )
    if control["above_chance"]:
        step.warn(
            f"Non-speech alone names the language {control['accuracy']:.0%} of the time, where chance is "
            f"{control['chance']:.0%}: the languages differ in microphone, room or coding, so the results "
            "overstate accuracy on other recordings."
        )
    save_json(folder / "control.json", control)


if __name__ == "__main__":
    run_step(main, __doc__, [LANG, FRONTEND, DATA], "control")
