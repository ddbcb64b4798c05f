#!/usr/bin/env python3
"""Copies the utterances that meet all the conditions to a new Kaldi data directory, with all their tables."""

import argparse
from collections import defaultdict
from itertools import islice
from pathlib import Path

from sublid.corpus.caps import in_turns
from sublid.corpus.editing import Tables, subset_data_dir
from sublid.errors import SublidError, reported
from sublid.io.text import read_fields, unescape


def choose(tables: Tables, args: argparse.Namespace) -> list[str]:
    speakers = {key: values[0] for key, values in tables["utt2spk"].items()}
    languages = {key: unescape(values[0]) for key, values in tables.get("utt2lang", {}).items()}
    keys = sorted(speakers)
    for wanted, value_of in (
        (args.language, languages),
        (first_fields(args.spk_list), speakers),
        (first_fields(args.utt_list), dict(zip(keys, keys))),
    ):
        if wanted is not None:
            wanted = set(wanted)
            if unknown := wanted - set(value_of.values()):
                raise SublidError(f"{args.data_dir} has no {min(unknown)}")
            keys = [key for key in keys if value_of[key] in wanted]
    if args.per_language is None:
        return keys
    by_language = defaultdict(list)
    for key in keys:
        by_language[languages.get(key)].append(key)
    turns = (in_turns(own, lambda key: (speakers[key], key), 0, args.seed) for own in by_language.values())
    return [key for own in turns for key in islice(own, max(0, args.per_language))]


def first_fields(path: Path | None) -> list[str] | None:
    return [fields[0] for _, fields in read_fields(path)] if path else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--language", action="append", help="keep this language; may be repeated")
    parser.add_argument("--spk-list", type=Path, metavar="FILE", help="keep these speakers, one a line")
    parser.add_argument("--utt-list", type=Path, metavar="FILE", help="keep these utterances, one a line")
    parser.add_argument(
        "--per-language", type=int, metavar="N", help="keep N, from as many speakers as possible"
    )
    parser.add_argument("--seed", type=int, default=0, help="decides what --per-language keeps")
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("out_dir", type=Path)
    args = parser.parse_args()
    count = subset_data_dir(args.data_dir, args.out_dir, lambda tables: choose(tables, args))
    print(f"wrote {count} utterances to {args.out_dir}")


if __name__ == "__main__":
    with reported():
        main()
