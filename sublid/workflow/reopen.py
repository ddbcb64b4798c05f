"""Opens a run's folders, for tools that look into it."""

import json
from dataclasses import asdict
from pathlib import Path

from sublid.config.recipes import read_config
from sublid.corpus.utterance import SPLITS
from sublid.io.paths import absolute
from sublid.workflow import inputs
from sublid.workflow.claim import data_folder
from sublid.workflow.job import Call, Job


def open_run(exp: Path) -> Job:
    """A job that has all the folders of the run in exp/NAME as its inputs."""
    exp = absolute(exp)
    data, kinds = data_folder(exp), [kind for kind in vars(inputs).values() if isinstance(kind, inputs.Input)]
    in_data = (inputs.LANG, inputs.PRONUNCIATIONS)
    folders = [
        (kind.name, (data if kind in in_data else exp) / kind.name) for kind in kinds if not kind.holds
    ]
    folders += [("data", data / split) for split in SPLITS]
    return Job(Call(json.dumps(asdict(read_config(exp / "run.json"))), tuple(folders), exp))
