"""A sweep's results as text for a terminal, and its best point."""

import shlex
import textwrap
from collections.abc import Sequence

from sublid.evaluation.sweep_output import Point
from sublid.evaluation.tables import columns_as_lines, decimal, percent, percent_range
from sublid.systems.names import main_system


def format_sweep(points: Sequence[Point], run_options: Sequence[str], same_data: bool) -> str:
    """`run_options` name the run. `same_data` says that no axis changes the corpus or its split."""
    rows = [(point, name, entry) for point, results in points for name, entry in results["systems"].items()]
    columns = {
        **{key: [point[key] or '""' for point, _, _ in rows] for key in points[0][0]},
        "system": [system for _, system, _ in rows],
        "train": [percent(entry["train_accuracy"]) for _, _, entry in rows],
        "dev": [percent(entry["dev_accuracy"]) for _, _, entry in rows],
        "test": [percent(entry["accuracy"]) for _, _, entry in rows],
        "95% interval": [percent_range(entry["interval"]) for _, _, entry in rows],
        "Cavg": [decimal(entry["cavg"]) for _, _, entry in rows],
    }
    lines = ["Accuracy in %", "", *columns_as_lines(columns), ""]
    return "\n".join(lines + _best_point(points, run_options, same_data))


def _best_point(points: Sequence[Point], run_options: Sequence[str], same_data: bool) -> list[str]:
    """Each point stands for the system that its model answers with. Test figures play no part in the choice."""
    mains = [(point, main_system(list(results["systems"])), results["systems"]) for point, results in points]
    rows = [
        (point, name, all_[name]) for point, name, all_ in mains if all_[name]["dev_accuracy"] is not None
    ]
    if not rows:
        return textwrap.wrap(
            "There is no dev set, so no best point is chosen: one picked by its test accuracy would look "
            "better than it is. To choose one, sweep with --set dev_share=0.2.",
            100,
        )
    point, system, entry = max(rows, key=lambda row: row[2]["dev_accuracy"])
    assignments = [f"{key}={value}" for key, value in point.items()]
    lines = [
        f"Best point on dev: {' '.join(assignments)}",
        f"There, {system} has {percent(entry['dev_accuracy'])}% on dev and {percent(entry['accuracy'])}% on test.",
    ]
    if (ties := sum(other["dev_accuracy"] == entry["dev_accuracy"] for _, _, other in rows)) > 1:
        lines.append(f"It is the first of {ties} points that are equally good on dev.")
    if not same_data:
        lines.append("The grid changes the data, so the points may not have the same dev and test sets.")
    command = ["sublid", "run", *run_options, *(word for each in assignments for word in ("--set", each))]
    return [*lines, f"To make its model: {shlex.join(command)}"]
