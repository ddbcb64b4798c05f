"""From a recipe file, `--set` options and what a run remembers, to the run's settings."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sublid.errors import SublidError
from sublid.io.ledger import read_json, read_ledger, write_json
from sublid.running.layout import RECIPE_ROOT, repoint_indexes
from sublid.settings import KEYS, make_settings
from sublid.systems.plan import split_system_name


def find_file(name: str, folder: Path, kind: str) -> Path:
    """A TOML file by its path, or by the name of one that is shipped in `folder`."""
    for path in (folder / f"{name}.toml", Path(name)):
        if path.is_file():
            return path.absolute()
    shipped = ", ".join(sorted(path.stem for path in folder.glob("*.toml")))
    raise SublidError(f"no {kind} '{name}': give a file, or one of {shipped}")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise SublidError(f"{path} is not TOML in UTF-8: {error}") from None


def read_recipe(path: Path, seen: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A recipe's values over those of the recipe that its key `base` names."""
    values = read_toml(path)
    base = str(values.pop("base", ""))
    make_settings({"fit_on": "train"} | values, str(path))
    values = _with_absolute_paths(values, path.parent)
    if not base:
        return values
    if path in seen:
        raise SublidError(f"{path} is its own base")
    beside = path.parent / base
    found = beside if beside.is_file() else find_file(base, RECIPE_ROOT / "recipes", "recipe")
    return merge(read_recipe(found.resolve(), (*seen, path)), values)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """KEY=VALUE, or KEY.NAME=VALUE for one entry of a table."""
    values: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise SublidError(f"--set {assignment}: expected KEY=VALUE")
        table, dot, name = key.partition(".")
        values = merge(values, {table: {name: value} if dot else value})
    make_settings({"fit_on": "train"} | values, "--set")
    return _with_absolute_paths(values, Path.cwd())


def merge(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """Tables are merged entry by entry."""
    merged = dict(old)
    for key, value in new.items():
        both_tables = isinstance(value, dict) and isinstance(old.get(key), dict)
        merged[key] = old[key] | value if both_tables else value
    return merged


def _with_absolute_paths(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    def resolve(name: str) -> str:
        return str((folder / Path(name).expanduser()).resolve()) if name else ""

    for key, value in values.items():
        if KEYS[key].metadata["path"]:
            values[key] = {name: resolve(str(path)) for name, path in value.items()}
    if "readers" in values:
        readers = make_settings({"readers": values["readers"]}).readers
        values["readers"] = [resolve(name) if name.endswith(".py") else name for name in readers]
    for name, value in values.get("reader_options", {}).items():
        if isinstance(value, str) and (folder / value).is_file():
            values["reader_options"][name] = resolve(value)
    if (folder / values.get("encoder", "") / "config.json").is_file() and "encoder" in values:
        values["encoder"] = resolve(values["encoder"])
    return values


def configure(exp: Path, recipe: str, corpus: str, assignments: Iterable[str]) -> None:
    """Writes exp/run.json. An empty `recipe` or `corpus` is the one that the run remembers."""
    exp = exp.absolute()
    old = read_json(exp / "run.json") or {"recipe": "", "corpus": "", "overrides": {}, "location": str(exp)}
    shipped = RECIPE_ROOT / "recipes"
    if recipe or not old["recipe"]:
        path = find_file(recipe or "demo", shipped, "recipe")
        recipe = path.stem if path.parent == shipped else str(path)
    elif Path(old["recipe"]).is_absolute() and not Path(old["recipe"]).exists():
        old["overrides"], old["recipe"] = old["settings"], "folders"
    recipe = recipe or old["recipe"]
    overrides = merge(old["overrides"] if recipe == old["recipe"] else {}, parse_assignments(assignments))
    values = merge(read_recipe(find_file(recipe, shipped, "recipe")), overrides)
    settings = make_settings(
        {
            key: {n: e for n, e in value.items() if e != ""} if isinstance(value, dict) else value
            for key, value in values.items()
        }
    )
    for system in settings.systems:
        split_system_name(system)
    if corpus and recipe == "demo":
        raise SublidError("the demo recipe makes its own speech; for a corpus, add --recipe folders")
    corpus = _choose_corpus(exp, corpus, old["corpus"])
    if old["location"] != str(exp):
        ours = (out / name for out in exp.iterdir() for name in read_ledger(out).get("files", ()))
        repoint_indexes(ours, exp, exp)
    memory = {"recipe": recipe, "corpus": corpus, "overrides": overrides, "location": str(exp)}
    write_json(exp / "run.json", memory | {"settings": asdict(settings)})


def _choose_corpus(exp: Path, given: str, remembered: str) -> str:
    """A corpus inside the work folder is remembered relative to it, so that the two can move together."""
    if not given:
        return remembered
    work, path = exp.parent.parent.resolve(), Path(given).resolve()
    if not path.exists():
        raise SublidError(f"the corpus {given} does not exist")
    has_run = any((exp / "records").glob("*.json")) or (exp / "model").exists()
    if has_run and (not remembered or (work / remembered).resolve() != path):
        raise SublidError(
            f"the run '{exp.name}' was made from {work / remembered if remembered else 'another corpus'}; "
            f"choose another --name for {given}"
        )
    return str(path.relative_to(work) if path.is_relative_to(work) else path)
