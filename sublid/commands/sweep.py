"""`sublid sweep`: one run taken through a grid of settings.

Keys of earlier stages change most slowly, so the run's own records let each point reuse what it shares
with the one before.
"""

import argparse
import math
import subprocess
from itertools import product
from pathlib import Path
from typing import Any

from sublid.config.recipes import find_file, parse_assignments, read_toml
from sublid.config.settings import KEYS
from sublid.corpus.ids import digest
from sublid.corpus.utterance import SPLITS
from sublid.errors import SublidError
from sublid.evaluation.sweep_output import write_sweep
from sublid.evaluation.sweep_summary import format_sweep
from sublid.io.ledger import read_json, write_json
from sublid.layout import RECIPE_ROOT, run_command
from sublid.stages.inspections import AUDIO_FILE
from sublid.workflow.claim import data_folder
from sublid.workflow.reads import stamp
from sublid.workflow.records import version_of

_SWEEPS = RECIPE_ROOT / "recipes" / "sweeps"
_EACH_LANGUAGE = "*"
_MOST_POINTS = 10000
_AS_FOR_RUN = "as for `sublid run`"
_PASSED_ON = ("recipe", "corpus", "nj", "cmd")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shipped = ", ".join(sorted(path.stem for path in _SWEEPS.glob("*.toml")))
    parser.add_argument(
        "sweep", nargs="?", metavar="NAME|FILE", help=f"a sweep's TOML file, or one of {shipped}"
    )
    parser.add_argument(
        "--grid", action="append", default=[], metavar="KEY=A,B", help="an axis; * stands for each language"
    )
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="a key that stays fixed"
    )
    parser.add_argument("--name", help="the run's name (default: the sweep file's, or sweep)")
    parser.add_argument("--work-dir", type=Path, default=Path(), metavar="DIR", help=_AS_FOR_RUN)
    for option in _PASSED_ON:
        parser.add_argument(f"--{option}", help=_AS_FOR_RUN)


def _text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _axes(described: dict[str, Any], options: list[str]) -> dict[str, list[str]]:
    axes = {
        key: [_text(v) for v in (values if isinstance(values, list) else [values])]
        for key, values in described.items()
    }
    axes |= {key: values.split(",") for key, _, values in (option.partition("=") for option in options)}
    if not axes:
        raise SublidError("name a sweep, or give at least one --grid KEY=A,B")
    for key, values in axes.items():
        for value in values:
            parse_assignments([f"{key}={value}"])
    return dict(sorted(axes.items(), key=lambda axis: list(KEYS).index(axis[0].partition(".")[0])))


def _launch(arguments: list[str]) -> None:
    command, environment = run_command(arguments)
    if subprocess.run(command, env=environment, stdout=subprocess.DEVNULL).returncode:
        raise SublidError("the sweep stopped there; run it again to go on from that point")


def _identity(exp: Path, axes: dict[str, list[str]]) -> str:
    """Everything besides its place in the grid that a point's results depend on."""
    settings = read_json(exp / "run.json")["settings"]
    fixed = {key: value for key, value in settings.items() if not (key in axes or key.startswith("slurm_"))}
    stamps = [stamp(data_folder(exp) / name) for name in (*SPLITS, AUDIO_FILE, "pronunciations")]
    versions = [version_of(script) for script in sorted((RECIPE_ROOT / "steps").glob("*.py"))]
    return digest(fixed, stamps, versions)


def run(args: argparse.Namespace) -> int:
    path = find_file(args.sweep, _SWEEPS, "sweep") if args.sweep else None
    described = read_toml(path) if path else {}
    if unknown := set(described) - {"recipe", "set", "grid"}:
        raise SublidError(f"{path}: unknown key '{unknown.pop()}'; a sweep has recipe, [set] and [grid]")
    axes = _axes(described.get("grid", {}), args.grid)
    name = args.name or (path.stem if path else "sweep")
    exp = args.work_dir / "exp" / name
    args.recipe = args.recipe or (None if (exp / "run.json").exists() else described.get("recipe"))
    fixed = [
        "report=false",
        *(f"{key}={_text(value)}" for key, value in described.get("set", {}).items()),
        *args.set,
    ]
    common = [
        f"--name={name}",
        f"--work-dir={args.work_dir}",
        *(f"--set={assignment}" for assignment in fixed),
    ]
    common += [f"--{option}={getattr(args, option)}" for option in _PASSED_ON if getattr(args, option)]
    _launch(
        [
            *common,
            "--stop-stage=0",
            *(f"--set={key}={values[0]}" for key, values in axes.items() if values != [_EACH_LANGUAGE]),
        ]
    )
    languages, identity = read_json(data_folder(exp) / "languages.json"), _identity(exp, axes)
    axes = {key: languages if values == [_EACH_LANGUAGE] else values for key, values in axes.items()}
    count = math.prod(map(len, axes.values()))
    if count > _MOST_POINTS:
        raise SublidError(f"the grid has {count} points, and the limit is {_MOST_POINTS}")
    done = []
    for number, values in enumerate(product(*axes.values()), 1):
        point = dict(zip(axes, values))
        assignments = [f"{key}={value}" for key, value in point.items()]
        saved = exp / "sweep" / "points" / f"{digest(identity, point)}.json"
        print(
            f"{number}/{count} {' '.join(assignments)}{': done before' if saved.exists() else ''}", flush=True
        )
        if not saved.exists():
            _launch([*common, *(f"--set={assignment}" for assignment in assignments)])
            write_json(saved, read_json(exp / "results.json"))
        done.append((point, read_json(saved)))
    write_sweep(exp / "sweep", done)
    run_options = ["--name", name, *(["--work-dir", str(args.work_dir)] if args.work_dir != Path() else [])]
    varied = [key.partition(".")[0] for key, values in axes.items() if len(values) > 1]
    print(f"\n{format_sweep(done, run_options, all(KEYS[key].metadata['stage'] for key in varied))}")
    print(f"Tables and plots: {exp / 'sweep'}")
    return 0
