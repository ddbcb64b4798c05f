"""Makes sure that exp/NAME and data/NAME are a run's own before anything is written to them."""

import sys
from pathlib import Path

from sublid.errors import SublidError, reported
from sublid.io.ledger import ledger_path, list_files, read_json, read_ledger, write_json
from sublid.io.paths import absolute

_UNRECORDED = ["previous/results.json", "previous/scores.tsv", "previous/report.html"]
_UNRECORDED += [f"sweep/{name}.{kind}" for name in ("sweep", "channels") for kind in ("csv", "png")]


def data_folder(exp: Path) -> Path:
    return exp.parent.parent / "data" / exp.name


def claim(exp: Path, corpus: str) -> None:
    """Creates the folder of a new run, unless it or the run's data folder holds something else."""
    exp = absolute(exp)
    memory = read_json(exp / "run.json")
    is_run = isinstance(memory, dict) and {"recipe", "corpus", "overrides", "settings"} <= memory.keys()
    for folder in (data_folder(exp), exp) if corpus and not (is_run and memory["corpus"]) else ():
        if Path(corpus).resolve().is_relative_to(folder.resolve()):
            raise SublidError(
                f"the corpus {corpus} is in {folder}, where the run '{exp.name}' would write; choose another --name"
            )
    for folder in () if is_run else (data_folder(exp), exp):
        for entry in sorted(folder.glob("[!.]*")) if folder.is_dir() else filter(Path.exists, [folder]):
            if not read_ledger(entry):
                raise SublidError(
                    f"{entry} exists, and sublid did not write it; choose another --name or --work-dir"
                )
    try:
        exp.mkdir(parents=True, exist_ok=True)
    except OSError:
        raise SublidError(f"cannot write to {exp}; choose another --work-dir") from None


def adopt_first_release(exp: Path) -> None:
    """Gives ledgers to the outputs of a run of version 0.1, whose records list them."""
    records = [path for path in exp.glob("records/[!.]*.json") if "outputs" in (read_json(path) or ())]
    if not records:
        return
    roots = {"exp": exp, "data": data_folder(exp)}
    listings = {exp / name: list_files(exp / name) for name in _UNRECORDED if (exp / name).is_file()}
    for path in records:
        for name, description in read_json(path)["outputs"].items():
            root, _, entry = name.partition("/")
            listings[roots[root] / entry] = description["files"]
    for output, files in listings.items():
        if not read_ledger(output):
            write_json(ledger_path(output), {"files": files})
    for path in records:
        path.unlink()
    if not any((exp / "records").iterdir()):
        (exp / "records").rmdir()


if __name__ == "__main__":
    with reported():
        claim(Path(sys.argv[1]), sys.argv[2])
