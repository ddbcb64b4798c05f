#!/usr/bin/env python3
"""Stage 10: packs what `sublid identify` needs into model/, which can be moved anywhere."""

import shutil

from sublid.corpus.datadir import read_data_dir
from sublid.corpus.inspection import Inspection
from sublid.corpus.marks import make_marks
from sublid.io.store import load_json, save_arrays, save_json
from sublid.model import FORMAT, MANIFEST, MARKS
from sublid.running.step import Step, run_step
from sublid.settings import shareable
from sublid.systems.parts import FOLDERS

LEFT_OUT = ("*.arpa", "*.ark", "*.scp", "held_out.json", "summary.json")


def main(step: Step) -> None:
    folder, plan = step.output("exp/model"), step.plan
    for name in FOLDERS:
        shutil.copytree(step.input(f"exp/{name}"), folder / name, ignore=shutil.ignore_patterns(*LEFT_OUT))
    inspections = load_json(step.input("data/audio.json"))["inspections"]
    heard = [
        utterance for split in ("train", "dev") for utterance in read_data_dir(step.input(f"data/{split}"))
    ]
    save_arrays(folder / MARKS, make_marks((u, Inspection(**inspections[u.id])) for u in heard))
    settings = shareable(step.settings) | {"systems": plan.system_names}
    manifest = {
        "format": FORMAT,
        "languages": plan.languages,
        "transcribed": plan.transcribed,
        "settings": settings,
    }
    save_json(folder / MANIFEST, manifest)


if __name__ == "__main__":
    run_step(main, __doc__)
