"""A run: what it remembers in exp/NAME/run.json, and the results that it shows."""

import sys
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from sublid.config.overrides import carry_over, differences
from sublid.config.recipes import find_file, merge, parse_assignments, read_recipe, settings_of
from sublid.errors import SublidError
from sublid.io.ledger import is_index, ledger_path, read_json, read_ledger, write_json
from sublid.io.outputs import Output
from sublid.io.paths import absolute, repoint_indexes
from sublid.layout import RECIPE_ROOT
from sublid.systems.names import split_system_name
from sublid.workflow.claim import data_folder

RESULT_FILES = ("results.json", "scores.tsv", "suspects.tsv", "report.html")
_ADVICE = "choose another --name"


def configure(exp: Path, recipe: str, corpus: str, assignments: Iterable[str]) -> str:
    """Writes exp/run.json, and gives the corpus. An empty `recipe` or `corpus` is the one that the run remembers."""
    exp = absolute(exp)
    old = read_json(exp / "run.json") or {"recipe": "", "corpus": "", "overrides": {}, "location": str(exp)}
    shipped = RECIPE_ROOT / "recipes"
    if recipe or not old["recipe"]:
        path = find_file(recipe or "demo", shipped, "recipe")
        recipe = path.stem if path.parent == shipped else str(path)
    elif Path(old["recipe"]).is_absolute() and not Path(old["recipe"]).exists():
        old["overrides"] = differences(old["settings"], read_recipe(shipped / "folders.toml"))
        old["recipe"] = "folders"
    recipe = recipe or old["recipe"]
    given, values = parse_assignments(assignments), read_recipe(find_file(recipe, shipped, "recipe"))
    kept, note = old["overrides"], ""
    if kept and recipe != old["recipe"]:
        readers = old["settings"].get("readers", ()), values.get("readers", ())
        kept, note = carry_over(kept, given, same_corpus=len({"demo" in each for each in readers}) == 1)
    overrides = merge(kept, given)
    settings = settings_of(merge(values, overrides))
    for system in settings.systems:
        split_system_name(system)
    if corpus and recipe == "demo":
        raise SublidError("the demo recipe makes its own speech; for a corpus, add --recipe folders")
    corpus = _choose_corpus(exp, corpus, old["corpus"])
    if old["location"] != str(exp):
        _follow_move(Path(old["location"]), exp)
    memory = {"recipe": recipe, "corpus": corpus, "overrides": overrides, "location": str(exp)}
    write_json(exp / "run.json", memory | {"settings": asdict(settings)})
    if note:
        print(f"note: the recipe changes from {old['recipe']} to {recipe}. {note}", file=sys.stderr)
    return str(exp.parent.parent / corpus) if corpus else ""


def _choose_corpus(exp: Path, given: str, remembered: str) -> str:
    """A corpus inside the work folder is remembered relative to it, so that the two can move together."""
    if not given:
        return remembered
    work, path = exp.parent.parent.resolve(), Path(given).resolve()
    if not path.exists():
        raise SublidError(f"the corpus {given} does not exist")
    has_run = (data_folder(exp) / "corpus").exists() or (exp / "model").exists()
    if has_run and (not remembered or (work / remembered).resolve() != path):
        raise SublidError(
            f"the run '{exp.name}' was made from {work / remembered if remembered else 'another corpus'}; "
            f"choose another --name for {given}"
        )
    return str(path.relative_to(work) if path.is_relative_to(work) else path)


def _follow_move(old: Path, exp: Path) -> None:
    """Points the run's own indexes at its archives' new place."""
    data = data_folder(exp)
    outputs = [*exp.iterdir(), *data.glob("*"), *data.glob("*/*.scp")]
    files = [output / name for output in outputs for name in read_ledger(output).get("files", ())]
    indexes = [file for file in files if is_index(file) and file.is_file()]
    repoint_indexes(indexes, old, exp)
    repoint_indexes(indexes, data_folder(old), data)


def set_results_aside(exp: Path) -> None:
    """Moves results that may no longer describe the run to previous/. The model stays."""
    for name in RESULT_FILES:
        if Output(exp / name, _ADVICE, read_ledger(exp / name).get("step", "")).check():
            previous = Output(exp / "previous" / name, _ADVICE)
            (exp / name).replace(previous.begin(folder=False))
            previous.commit()
            ledger_path(exp / name).unlink()
