#!/usr/bin/env python3
"""Stage 1: frames, speech flags and windows of every utterance and of its cuts, crops and copies.

Each data directory gets a feats.scp and a vad.scp. What OUT already holds is taken over where nothing has changed.
"""

from collections import Counter
from pathlib import Path

from sublid.corpus.datadir import FEATURE_INDEXES, write_keyed
from sublid.errors import SublidError
from sublid.io.archive import Archive, merge_archives
from sublid.io.tables import write_table
from sublid.items import in_blocks, read_items
from sublid.stages.extraction import Task, extract, frontend_of, plan_tasks
from sublid.stages.features import ITEMS, ORIGIN, points_to_our_features, write_origin
from sublid.workflow.command import run_step
from sublid.workflow.inputs import DATA, FRONTEND
from sublid.workflow.step import Step

VERSION = 2
MOST_SILENT = 0.5
COPY_COST = 0.02  # of taking features over, beside extracting them


def check_speech(step: Step, tasks: list[Task], folder: Path) -> None:
    items = read_items(folder / ITEMS)
    silent = [task.utterance for task in tasks if not items[task.utterance.id][0]["speech_seconds"]]
    if not silent:
        return
    write_table(folder / "no_speech.tsv", ("utterance", "split"), [(u.id, u.split) for u in silent])
    totals = Counter((task.utterance.language, task.utterance.split) for task in tasks)
    for (language, split), count in Counter((u.language, u.split) for u in silent if u.language).items():
        if count > MOST_SILENT * totals[language, split]:
            examples = [u.id for u in silent if (u.language, u.split) == (language, split)][:3]
            raise SublidError(
                f"no speech was found in {count} of the {totals[language, split]} {split} utterances of "
                f"'{language}' ({', '.join(examples)}); check the audio, or set frontend=mfcc and speech_detection=false"
            )
    step.warn(
        f"No speech was found in {len(silent)} utterances, listed in {step.out.name}/no_speech.tsv. "
        "They train nothing, and count as errors."
    )


def main(step: Step) -> None:
    claim = {"advice": "work on a copy of the data directory without it", "recognise": points_to_our_features}
    indexes = {
        (data, name): step.output(data / name, folder=False, editable=True, **claim)
        for data in step.paths("data")
        for name in FEATURE_INDEXES
    }
    folder, tasks = step.output(), plan_tasks(step, step.utterances())
    if taken := sum(bool(task.earlier) for task in tasks):
        step.say(f"{taken} of {len(tasks)} utterances keep their features")
    blocks = in_blocks(
        tasks,
        lambda task: (task.utterance.duration or 10) * (COPY_COST if task.earlier else 1),
        frontend_of(step).block_seconds,
    )
    shards = step.map(extract, list(blocks))
    (folder / ITEMS).write_bytes(b"".join((shard / ITEMS).read_bytes() for shard in shards))
    check_speech(step, tasks, folder)
    merge_archives(shards, folder)
    if not (folder / "feats.scp").exists():
        raise SublidError("the data directories hold no audio that is as long as one frame")
    write_origin(folder / ORIGIN, step.out, step.paths("frontend")[0])
    for name in FEATURE_INDEXES:
        offsets, ark = Archive((folder / name).with_suffix("")).offsets, (step.out / name).with_suffix(".ark")
        for data in step.paths("data"):
            write_keyed(
                indexes[data, name],
                {key: f"{ark}:{offsets[key]}" for key in step.labels(data) if key in offsets},
            )


if __name__ == "__main__":
    run_step(main, __doc__, [FRONTEND, DATA], "features")
