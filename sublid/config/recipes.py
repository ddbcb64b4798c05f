"""From a recipe file and `--set` options to settings."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sublid.config.settings import KEYS, Settings, encoder_names, make_settings
from sublid.errors import SublidError
from sublid.io.ledger import read_json
from sublid.io.paths import absolute
from sublid.layout import RECIPE_ROOT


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
    if "encoder" in values:
        whole = str(values["encoder"])
        names = [whole] if (folder / whole / "config.json").is_file() else encoder_names(whole)
        values["encoder"] = "+".join(
            resolve(n) if (folder / n / "config.json").is_file() else n for n in names
        )
    return values


def settings_of(values: Mapping[str, Any]) -> Settings:
    """An empty entry of a table takes away the one that a base recipe gave."""
    return make_settings(
        {
            key: {n: e for n, e in value.items() if e != ""} if isinstance(value, dict) else value
            for key, value in values.items()
        }
    )


def find_config(name: str) -> Path:
    return absolute(find_file(name, RECIPE_ROOT / "recipes", "recipe or run.json"))


def read_config(path: Path | None) -> Settings:
    """The settings of a recipe or of a run's run.json; the defaults for None."""
    if path is None or path.suffix != ".json":
        return settings_of(read_recipe(path) if path else {})
    memory = read_json(path)
    if not isinstance(memory, dict) or "settings" not in memory:
        raise SublidError(f"{path} is not the run.json of a run")
    return make_settings(memory["settings"], str(path))
