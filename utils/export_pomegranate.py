#!/usr/bin/env python3
"""Exports a trained inventory of HMMs to pomegranate, as JSON with one model for each unit.

With the `pomegranate` extra installed, load it like this:

    from sublid.units.export import build, loop
    units = json.load(open("units.json", encoding="utf-8"))
    models = {name: build(unit) for name, unit in units.items()}   # a DenseHMM each
    tokenizer = build(loop(units))                                 # all of them in a loop
"""

import argparse
from pathlib import Path

from sublid.errors import reported
from sublid.io.outputs import replacing
from sublid.io.store import load_arrays, save_json
from sublid.units.export import describe
from sublid.units.inventory import Inventory


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("inventory", type=Path, help="an inventory's .npz, from stage 4 or a packed model")
    parser.add_argument("output", type=Path, help="the JSON file to write")
    arguments = parser.parse_args()
    units = describe(load_arrays(arguments.inventory, Inventory))
    with replacing(arguments.output, "name another output file") as path:
        save_json(path, units)


if __name__ == "__main__":
    with reported():
        main()
