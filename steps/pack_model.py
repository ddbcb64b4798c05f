#!/usr/bin/env python3
"""Stage 10: packs what `sublid identify` needs into one folder, which can be moved anywhere.

DATA is all the speech that the models learnt from, which `sublid evaluate` will then recognise.
"""

import shutil
from pathlib import Path

from sublid.corpus.marks import make_marks
from sublid.io.ledger import files_under, read_ledger
from sublid.io.store import load_json, save_arrays
from sublid.models.manifest import MARKS, Manifest, Tier, list_sizes, write_manifest
from sublid.stages.features import DESCRIPTION, IDENTITY, SAMPLE
from sublid.stages.inspections import inspect_data
from sublid.stages.scores import HELD_OUT
from sublid.workflow import inputs
from sublid.workflow.command import run_step
from sublid.workflow.step import Step

VERSION = 2
PACKED = [inputs.FRONTEND, inputs.UNITS, inputs.PHONES, inputs.LM, inputs.PHONOTACTICS, inputs.LINEAR]
PACKED += [inputs.BIAS, inputs.CLASSIFIERS]
LEFT_OUT = ("*.arpa", "*.ark", "*.scp", "summary.json", HELD_OUT, DESCRIPTION, IDENTITY, SAMPLE)


def copy_parts(source: Path, target: Path) -> None:
    """Files that a user has put beside ours are not part of the model."""
    ours = read_ledger(source).get("files") or [path.relative_to(source) for path in files_under(source)]
    for name in (Path(name) for name in ours if not any(map(Path(name).match, LEFT_OUT))):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)


def main(step: Step) -> None:
    folder, plan, settings = step.output(), step.plan, step.settings
    for kind in PACKED:
        copy_parts(step.input(kind.name), folder / kind.name)
    utterances = step.utterances()
    inspections = inspect_data(step, utterances)
    save_arrays(
        folder / MARKS, make_marks((utterance, inspections[utterance.id]) for utterance in utterances)
    )
    scorers = [scorer.configured(settings) for scorer in plan.scorers]
    manifest = Manifest(
        list(plan.languages),
        {"frontend": load_json(step.input("frontend") / DESCRIPTION)},
        [Tier("frontend", scorers, list(plan.systems), plan.fuses, settings.remove_bias)],
        list(settings.cut_seconds),
        list_sizes(folder, files_under(folder)),
    )
    write_manifest(folder, manifest)


if __name__ == "__main__":
    run_step(main, __doc__, [inputs.LANG, *PACKED, inputs.DATA], "model")
