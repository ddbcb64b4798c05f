#!/usr/bin/env python3
"""Repairs a Kaldi data directory in place, after copying its tables to .backup/N/.

Sorts the tables, rebuilds spk2utt, drops utterances that lack audio, a speaker, a language or their
features, and prefixes ids with their speakers if Kaldi's order needs it.
"""

import argparse
from pathlib import Path

from sublid.corpus.editing import fix_data_dir
from sublid.errors import reported


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    print("\n".join(fix_data_dir(parser.parse_args().data_dir)) or "nothing to fix")


if __name__ == "__main__":
    with reported():
        main()
