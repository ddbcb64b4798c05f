"""The `sublid` command. Each sub-command is a module with `add_arguments` and `run`."""

import argparse
import os
import sys
from importlib import import_module

from sublid.errors import reported
from sublid.layout import run_command
from sublid.workflow.processes import prepare_process

COMMANDS = {
    "run": (None, "train and evaluate: run.sh with this Python"),
    "identify": ("sublid.commands.identify", "name the language of audio files"),
    "languages": ("sublid.commands.languages", "list a model's languages"),
    "download": ("sublid.commands.download", "prepare a ready-made model ahead of use"),
    "evaluate": ("sublid.commands.evaluate", "measure a model on another corpus"),
    "tokenize": ("sublid.commands.tokenize", "print units with their times"),
    "sweep": ("sublid.commands.sweep", "run a grid of settings"),
    "record": ("sublid.recording.command", "record a speaker for a new corpus"),
}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *arguments: object, **options: object) -> None:
        from importlib.metadata import version

        print(f"sublid {version('sublid')}")
        parser.exit()


def main() -> None:
    listing = "\n".join(f"  {name:11}{about}" for name, (_, about) in COMMANDS.items())
    parser = argparse.ArgumentParser(
        "sublid",
        description="Tells which language is spoken in a recording.",
        epilog=f"commands:\n{listing}\n\n`sublid COMMAND --help` lists a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND")
    name = parser.parse_args(sys.argv[1:2] or ["--help"]).command
    module, about = COMMANDS[name]
    with reported():
        if module is None:
            os.execvpe("bash", *run_command(sys.argv[2:]))
        prepare_process()
        command = import_module(module)
        parser = argparse.ArgumentParser(f"sublid {name}", description=f"{about.capitalize()}.")
        command.add_arguments(parser)
        sys.stdout.reconfigure(errors="surrogateescape")  # type: ignore[union-attr]
        sys.exit(command.run(parser.parse_intermixed_args(sys.argv[2:])))


if __name__ == "__main__":
    main()
