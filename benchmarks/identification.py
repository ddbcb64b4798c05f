"""How the default model holds up: telephone clips, 2 s clips and unknown languages.

Each fold's model meets only that fold's test clips. The runs are those of accuracy.py.
"""

import argparse
import io
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.accuracy import run_folds
from sublid.arrays import Floats
from sublid.errors import reported
from sublid.evaluation.metrics import cavg, cross_entropy, min_cavg
from sublid.io.audio import Source, stream_audio
from sublid.io.tables import read_table
from sublid.model import Model

RATE = 16000
Clip = tuple[Floats, str]


def samples_of(path: Path) -> Floats:
    return np.concatenate(list(stream_audio(Source(str(path)), RATE)))


def clips_of(task: Path, fold: str) -> list[Clip]:
    rows = (row for _, row in read_table(task, ("path", "fold")) if row["fold"] == fold)
    return [(samples_of(task.parent / row["path"]), row["language"]) for row in rows]


def as_mu_law(samples: Floats) -> Floats:
    """Through a real 8 kHz mu-law WAV file."""
    file = io.BytesIO()
    soundfile.write(file, soxr.resample(samples, RATE, 8000).clip(-1, 1), 8000, "ULAW", format="WAV")
    file.seek(0)
    return soxr.resample(soundfile.read(file, dtype="float32")[0], 8000, RATE)


def middle(samples: Floats) -> Floats:
    return samples[max(len(samples) // 2 - RATE, 0) :][: 2 * RATE]


def judge(model: Model, samples: Floats) -> tuple[Floats, float]:
    """The log posteriors, and the log-odds of an unknown language; NaN without speech."""
    verdict = model.verdict()
    verdict.add(
        model.ear([model.choose_system(None)]).hear(
            [soxr.resample(samples, RATE, model.parts.frontend.sample_rate)[None]]
        )
    )
    opinion = verdict.leading()
    return opinion.log_posteriors, opinion.novelty if verdict.speech_seconds else np.nan


def equal_error_rate(known: Floats, unknown: Floats) -> float:
    rates = np.array(
        [((known > cut).mean(), (unknown <= cut).mean()) for cut in np.concatenate([known, unknown])]
    )
    return float(rates[np.abs(rates[:, 0] - rates[:, 1]).argmin()].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("task", type=Path, help="a manifest with a fold column")
    parser.add_argument(
        "--unknown", type=Path, help="another such manifest, whose other languages are the unknown ones"
    )
    parser.add_argument("--work-dir", type=Path, default=Path())
    parser.add_argument("--name", default="accuracy", help="the start of the runs' names")
    arguments, options = parser.parse_known_args()
    judged: dict[str, list[tuple[Floats, float, str]]] = defaultdict(list)
    folders = run_folds(arguments.task, arguments.work_dir, arguments.name, options)
    for folder in folders:
        model, fold = Model(folder / "model"), folder.name.rpartition("-")[2]
        clips = clips_of(arguments.task, fold)
        conditions = {"whole": clips, "mu-law": [(as_mu_law(samples), name) for samples, name in clips]}
        conditions["middle 2 s"] = [(middle(samples), name) for samples, name in clips]
        if arguments.unknown:
            conditions["unknown"] = [
                clip for clip in clips_of(arguments.unknown, fold) if clip[1] not in model.languages
            ]
        for condition, examples in conditions.items():
            judged[condition] += [(*judge(model, samples), name) for samples, name in examples]
    figures, margins = (
        {},
        {condition: np.array([row[1] for row in rows]) for condition, rows in judged.items()},
    )
    for condition, rows in judged.items():
        figures[condition] = {"clips": len(rows), "rejected": float((margins[condition] > 0).mean())}
        if condition == "unknown":
            figures[condition]["eer"] = equal_error_rate(margins["whole"], margins["unknown"])
            continue
        scores, labels = (
            np.array([row[0] for row in rows]),
            np.array([model.languages.index(row[2]) for row in rows]),
        )
        figures[condition]["accuracy"] = float(
            ((scores.argmax(axis=1) == labels) & ~np.isnan(margins[condition])).mean()
        )
        figures[condition] |= {
            metric.__name__: metric(scores, labels) for metric in (cavg, min_cavg, cross_entropy)
        }
    for condition, entry in figures.items():
        print(condition, json.dumps({name: round(value, 4) for name, value in entry.items()}))


if __name__ == "__main__":
    with reported():
        main()
