#!/usr/bin/env python3
"""Starts a run, or changes its settings. Writes exp/NAME/run.json, which is the steps' --config, and prints the corpus."""

import argparse
import os
import sys

from sublid.errors import reported
from sublid.io.paths import absolute
from sublid.workflow import processes
from sublid.workflow.claim import adopt_first_release, claim
from sublid.workflow.command import add_job_options
from sublid.workflow.runs import configure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exp", type=absolute, help="the run's folder, exp/NAME")
    parser.add_argument("--recipe", default="", help="a recipe's name or file (default: the run's, or demo)")
    parser.add_argument("--corpus", default="", help="the corpus (default: the run's)")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a recipe key")
    add_job_options(parser)
    arguments = parser.parse_args()
    exp = arguments.exp
    claim(exp, arguments.corpus)
    descriptor = os.environ.get(processes.RUN_LOCK) or os.open(exp / ".lock", os.O_CREAT | os.O_WRONLY)
    processes.lock(int(descriptor), exp)
    adopt_first_release(exp)
    corpus = configure(exp, arguments.recipe, arguments.corpus, arguments.set)
    sys.stdout.buffer.write(os.fsencode(f"{corpus}\n"))


if __name__ == "__main__":
    with reported():
        main()
