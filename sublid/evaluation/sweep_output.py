"""A sweep's tables and plots."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from sublid.io.outputs import replacing
from sublid.io.tables import write_table

Point = tuple[dict[str, str], dict[str, Any]]
# By panel and line: the accuracies to average at each position on the x axis.
Panels = dict[str, dict[str, dict[str, list[float]]]]
_ADVICE = "choose another --name"
_FIGURES = ("accuracy", "train_accuracy", "dev_accuracy", "accuracy_without_bias_removal", "cavg")


def write_sweep(folder: Path, points: Sequence[Point]) -> None:
    """sweep.csv and sweep.png; channels.csv and channels.png where the channels were studied."""
    rows, branch_rows = [], []
    panels: Panels = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    branch_panels: Panels = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    *others, last = points[0][0]
    for point, results in points:
        line = " ".join(f"{key}={point[key]}" for key in others)
        for system, entry in results["systems"].items():
            row = {**point, "system": system, **{figure: entry.get(figure) for figure in _FIGURES}}
            for prefix, key in (("accuracy", "per_language"), ("train_accuracy", "train_per_language")):
                row |= {
                    f"{prefix} {language}": accuracy for language, accuracy in (entry.get(key) or {}).items()
                }
            for length, cut in entry["cuts"].items():
                row[f"accuracy {length} s"] = cut and cut["accuracy"]
                row |= {
                    f"accuracy {length} s {name}": value
                    for name, value in (cut or {}).get("per_language", {}).items()
                }
            rows.append(row)
            panels[system][line][point[last]].append(entry["accuracy"])
            for study in entry.get("channel_study", ()):
                count = len(study["channels"])
                branch_rows.append(
                    {
                        **point,
                        "system": system,
                        "count": count,
                        **study,
                        "channels": " ".join(study["channels"]),
                    }
                )
                for figure in ("train_accuracy", "accuracy"):
                    label = f"{line} {last}={point[last]} {figure}"
                    branch_panels[f"{system}, {study['classifier']}"][label][str(count)].append(study[figure])
    _write(folder / "sweep", rows, panels, last)
    if branch_rows:
        _write(folder / "channels", branch_rows, branch_panels, "channels (mean over all combinations)")


def _write(stem: Path, rows: Sequence[Mapping[str, Any]], panels: Panels, x_label: str) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    header = list(dict.fromkeys(column for row in rows for column in row))
    cells = [["" if row.get(column) is None else row[column] for column in header] for row in rows]
    with replacing(stem.with_suffix(".csv"), _ADVICE) as path:
        write_table(path, header, cells)
    columns = min(len(panels), 2)
    num_rows = -(-len(panels) // columns)
    with rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(5 * columns + 3.5, 3.5 * num_rows + 1), layout="constrained")
        for number, (title, lines) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(
                num_rows, columns, number, title=title, xlabel=x_label, ylabel="accuracy (%)"
            )
            for rank, (label, values) in enumerate(lines.items()):
                heights = [100 * mean(accuracies) for accuracies in values.values()]
                axes.plot(list(values), heights, marker="os^Dv"[rank // 10 % 5], label=label.strip())
            axes.grid(alpha=0.3)
        if any(label.strip() for label in lines):
            figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", fontsize="x-small")
        with replacing(stem.with_suffix(".png"), _ADVICE) as path:
            figure.savefig(path, dpi=110)
