"""`sublid languages`."""

import argparse

from sublid.commands.shared import add_model_option
from sublid.languages import language_name
from sublid.models.ready_made import languages_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_option(parser)


def run(args: argparse.Namespace) -> int:
    for label in languages_of(args.model):
        print(f"{label}\t{language_name(label)}")
    return 0
