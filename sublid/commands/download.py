"""`sublid download`."""

import argparse
from pathlib import Path

from sublid.models.names import DEFAULT_MODEL, READY_MADE
from sublid.models.ready_made import cached_model, export_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", choices=READY_MADE, default=DEFAULT_MODEL, help=f"default: {DEFAULT_MODEL}"
    )
    parser.add_argument(
        "--output", type=Path, metavar="DIR", help="write the whole model there, to use with --model DIR"
    )


def run(args: argparse.Namespace) -> int:
    if args.output:
        export_model(args.name, args.output)
    print(args.output or cached_model(args.name))
    return 0
