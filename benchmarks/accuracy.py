#!/usr/bin/env python3
"""Accuracy over a task's five speaker-disjoint folds, each trained and tested through run.sh.

Options that this script does not know go to run.sh, such as --recipe ogi_ts or --set frontend=mfcc.
"""

import argparse
import csv
import json
import subprocess
from pathlib import Path

import numpy as np

from sublid.errors import reported
from sublid.evaluation.results import summarise
from sublid.evaluation.tables import format_table
from sublid.io.outputs import replacing
from sublid.io.store import save_json
from sublid.io.tables import read_table, write_table
from sublid.items import Item
from sublid.layout import run_command
from sublid.stages.scores import log_posteriors_of
from sublid.workflow.reopen import open_run


def with_text(task: Path, work_dir: Path) -> Path:
    """A copy of the task's manifest, with the sentences of those clips that lie in a Common Voice locale."""
    rows = [
        row | {"path": str((task.parent / row["path"]).resolve())}
        for _, row in read_table(task, ("path", "fold"))
    ]
    sentences = {}
    for locale in {Path(row["path"]).parent.parent for row in rows}:
        if (locale / "validated.tsv").exists():
            with (locale / "validated.tsv").open(encoding="utf-8-sig") as table:
                for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE):
                    sentences[str(locale / "clips" / row["path"])] = row["sentence"]
    copy = work_dir / "data" / task.name
    if sentences and not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        write_table(
            copy, [*rows[0], "text"], ([*row.values(), sentences.get(row["path"], "")] for row in rows)
        )
    return copy if sentences else task


def run_folds(
    task: Path, work_dir: Path, name: str, options: list[str], folds: list[str] | None = None
) -> list[Path]:
    """The experiment folder of each fold. Finished stages are not redone."""
    folders = []
    for fold in folds or sorted({row["fold"] for _, row in read_table(task, ("path", "fold"))}):
        folders.append(work_dir / "exp" / f"{name}-{task.stem}-{fold}")
        arguments = [
            "--recipe=folders",
            f"--corpus={task}",
            f"--work-dir={work_dir}",
            f"--name={folders[-1].name}",
        ]
        command, environment = run_command(
            [*arguments, "--set=report=false", f"--set=reader_options.test_fold={fold}", *options]
        )
        subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
    return folders


def pooled_results(folders: list[Path]) -> dict:
    """The test figures of all folds' test sets together; the train and dev figures are means over folds."""
    items: list[Item] = []
    rows: dict[str, list] = {}
    for folder in folders:
        run = open_run(folder)
        scored, log_posteriors = log_posteriors_of(run)
        tested = [item.split == "test" for item in scored]
        items += [item for item in scored if item.split == "test"]
        for system, matrix in log_posteriors.items():
            rows.setdefault(system, []).append(matrix[tested])
    pooled = {system: np.concatenate(parts) for system, parts in rows.items()}
    results = summarise(run.plan.languages, items, pooled, run.settings.cut_seconds)
    each = [json.loads((folder / "results.json").read_text())["systems"] for folder in folders]
    for system, entry in results["systems"].items():
        for key in (
            "train_accuracy",
            "dev_accuracy",
            "accuracy_with_bias_removal",
            "accuracy_without_bias_removal",
        ):
            figures = [fold[system].get(key) for fold in each]
            entry[key] = None if None in figures else float(np.mean(figures))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("task", type=Path, help="a manifest with a fold column")
    parser.add_argument("--work-dir", type=Path, default=Path())
    parser.add_argument("--name", default="accuracy", help="the start of the runs' names")
    parser.add_argument(
        "--transcribed", action="store_true", help="add the clips' sentences, for phone systems"
    )
    arguments, options = parser.parse_known_args()
    task = with_text(arguments.task, arguments.work_dir) if arguments.transcribed else arguments.task
    results = pooled_results(run_folds(task, arguments.work_dir, arguments.name, options))
    path = arguments.work_dir / "exp" / f"{arguments.name}-{arguments.task.stem}.json"
    with replacing(path, "choose another --name") as partial:
        save_json(partial, results)
    print(f"{format_table(results)}\n\nAll figures: {path}")


if __name__ == "__main__":
    with reported():
        main()
