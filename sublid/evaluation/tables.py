"""Results as text for a terminal, and the formats of their numbers."""

import math
import textwrap
from collections.abc import Mapping, Sequence

from sublid.evaluation.results import Results, recall_note


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def percent_range(interval: Sequence[float] | None, dash: str = "-") -> str:
    """The ends are rounded outwards, so that a narrow interval does not look like a certainty."""
    if not interval:
        return "-"
    low, high = (round(1000 * end, 6) for end in interval)
    return f"{percent(math.floor(low) / 1000)}{dash}{percent(math.ceil(high) / 1000)}"


def decimal(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def columns_as_lines(columns: Mapping[str, Sequence[str]]) -> list[str]:
    """With their titles. The first is flush left, and one that has no figures is left out."""
    lines: list[str] = []
    for title, cells in columns.items():
        width = max(map(len, [title, *cells]))
        if not lines:
            lines = [cell.ljust(width) for cell in (title, *cells)]
        elif set(cells) != {"-"}:
            lines = [f"{line}  {cell:>{width}}" for line, cell in zip(lines, [title, *cells])]
    return lines


def _phone_lines(results: Results) -> list[str]:
    rows = {
        language: {"free": facts.get("phone_accuracy"), **facts.get("constrained_phone_accuracy", {})}
        for language, facts in results.get("phones", {}).items()
    }
    if all(figure is None for row in rows.values() for figure in row.values()):
        return []
    decoders = dict.fromkeys(name for row in rows.values() for name in row)
    columns = {name: [percent(row.get(name)) for row in rows.values()] for name in decoders}
    return ["", "Phone accuracy in %, by decoder", "", *columns_as_lines({"language": list(rows), **columns})]


def format_table(results: Results) -> str:
    """The closing table for a terminal, then `results["warnings"]`."""
    counts, systems = results["counts"], results["systems"].values()
    columns = {
        "test": [percent(system["accuracy"]) for system in systems],
        "95% interval": [percent_range(system["interval"]) for system in systems],
        "identify": [percent(system["answers"]["right"]) for system in systems],
        "train": [percent(system["train_accuracy"]) for system in systems],
        "dev": [percent(system["dev_accuracy"]) for system in systems],
        **{
            f"{length} s": [percent(system["cuts"][length]["accuracy"]) for system in systems]
            for length, count in counts["cuts"].items()
            if count
        },
        "Cavg": [decimal(system["cavg"]) for system in systems],
    }
    lines = columns_as_lines({"system": list(results["systems"]), **columns})
    heading = (
        f"Accuracy in % on {counts['test']} test utterances; "
        f"chance among {len(results['languages'])} languages is {percent(1 / len(results['languages']))}"
    )
    notes = [
        textwrap.fill(f"warning: {text}", 100, subsequent_indent="  ") for text in results.get("warnings", ())
    ]
    legend = "`test` counts the top language; `identify` also counts it as an error when none is named."
    recall = textwrap.wrap(recall_note(results), 100)
    if suspects := counts.get("suspects"):
        recall.append(f"The labels of {suspects} utterances are in doubt; suspects.tsv lists them.")
    return "\n".join(
        [heading, "", *lines, "", legend, *recall, *_phone_lines(results), *([""] if notes else []), *notes]
    )
