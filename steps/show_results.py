#!/usr/bin/env python3
"""Prints the table of a run's results."""

import argparse
from pathlib import Path

from sublid.errors import reported
from sublid.evaluation.tables import format_table
from sublid.io.store import load_json

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exp", type=Path, help="the run's folder, exp/NAME")
    exp = parser.parse_args().exp
    with reported():
        print(f"\n{format_table(load_json(exp / 'results.json'))}\n\nResults and model: {exp}")
