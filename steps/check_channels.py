#!/usr/bin/env python3
"""Stage 10: the control that classifies from non-speech alone, which shows a telltale recording channel."""

from collections import Counter
from pathlib import Path

import numpy as np

from sublid.corpus.datadir import read_data_dir
from sublid.corpus.utterance import Utterance
from sublid.evaluation.control import background, background_control
from sublid.features.views import chance, opening
from sublid.io.archive import Archive, merge_archives, write_archive
from sublid.io.store import save_json
from sublid.items import in_blocks
from sublid.running.files import parts_of
from sublid.running.run import Run
from sublid.running.step import Step, run_step

CONTROL_UTTERANCES, CONTROL_SECONDS = 60, 15  # a language and split


def measure(run: Run, utterances: list[Utterance], folder: Path) -> None:
    frontend = parts_of(run).frontend
    openings = (
        opening(u, CONTROL_SECONDS, frontend.sample_rate, run.settings.allow_pipes) for u in utterances
    )
    vectors = (background(next(frontend.cut([samples])), frontend.sample_rate) for samples in openings)
    write_archive(
        folder / "backgrounds",
        ((u.id, vector) for u, vector in zip(utterances, vectors) if vector is not None),
    )


def sample_of(step: Step, split: str) -> list[Utterance]:
    taken: Counter[str] = Counter()
    sample = []
    for utterance in sorted(
        read_data_dir(step.input(f"data/{split}")), key=lambda utterance: chance(utterance.id)
    ):
        taken[utterance.language] += 1
        if utterance.language in step.plan.languages and taken[utterance.language] <= CONTROL_UTTERANCES:
            sample.append(utterance)
    return sample


def main(step: Step) -> None:
    languages = step.plan.languages
    train, test = sample_of(step, "train"), sample_of(step, "test")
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
    save_json(step.output("exp/control") / "control.json", control)


if __name__ == "__main__":
    run_step(main, __doc__)
