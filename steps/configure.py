#!/usr/bin/env python3
"""Starts a run, or changes its settings: writes exp/NAME/run.json, which the other steps read."""

import argparse
import os
from pathlib import Path

from sublid.errors import reported
from sublid.running import processes
from sublid.running.claim import adopt_first_release, claim
from sublid.running.recipes import configure
from sublid.running.step import add_job_options


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exp", type=Path, help="the run's folder, exp/NAME")
    parser.add_argument("--recipe", default="", help="a recipe's name or file (default: the run's, or demo)")
    parser.add_argument("--corpus", default="", help="the corpus (default: the run's)")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a recipe key")
    add_job_options(parser)
    arguments = parser.parse_args()
    claim(arguments.exp, arguments.corpus)
    descriptor = os.environ.get(processes.RUN_LOCK) or os.open(
        arguments.exp / ".lock", os.O_CREAT | os.O_WRONLY
    )
    processes.lock(int(descriptor), arguments.exp)
    adopt_first_release(arguments.exp.absolute())
    configure(arguments.exp, arguments.recipe, arguments.corpus, arguments.set)


if __name__ == "__main__":
    with reported():
        main()
