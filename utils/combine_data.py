#!/usr/bin/env python3
"""Joins Kaldi data directories into a new one, with all their tables."""

import argparse
from pathlib import Path

from sublid.corpus.editing import combine_data_dirs
from sublid.errors import reported


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out_dir", type=Path, help="a new folder; it comes first, as in Kaldi")
    parser.add_argument("data_dirs", type=Path, nargs="+", metavar="data_dir")
    arguments = parser.parse_args()
    print("\n".join(combine_data_dirs(arguments.data_dirs, arguments.out_dir)))


if __name__ == "__main__":
    with reported():
        main()
