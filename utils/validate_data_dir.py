#!/usr/bin/env python3
"""Checks a Kaldi data directory: its tables, their order, its audio and any features. Changes nothing."""

import argparse
from pathlib import Path

from sublid.corpus.validation import find_problems
from sublid.errors import SublidError, reported


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decode", action="store_true", help="read all the audio too")
    parser.add_argument("--allow-pipes", action="store_true", help="with --decode, run wav.scp's commands")
    parser.add_argument("data_dir", type=Path)
    args = parser.parse_args()
    problems = find_problems(args.data_dir, args.decode, args.allow_pipes)
    if problems:
        heading = f"{args.data_dir} is not valid (utils/fix_data_dir.py sorts tables and makes them agree):"
        raise SublidError("\n  ".join([heading, *problems]))
    print(f"{args.data_dir} is valid")


if __name__ == "__main__":
    with reported():
        main()
