"""`sublid tokenize`."""

import argparse
import sys
from functools import partial
from pathlib import Path

from sublid.commands.shared import add_audio_options, add_job_option, audio_paths, in_order, open_model
from sublid.errors import SublidError
from sublid.io.source import AudioError
from sublid.io.transcripts import ctm_text, textgrid_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", required=True, metavar="DIR", help="a trained model, such as exp/NAME/model"
    )
    add_job_option(parser)
    add_audio_options(parser)
    parser.add_argument("--format", choices=("ctm", "textgrid"), default="ctm")
    parser.add_argument(
        "--tokenizer", metavar="NAME", help="default: the first for CTM, a tier each for TextGrid"
    )
    parser.add_argument(
        "--output", type=Path, metavar="DIR", help="write a file an input there, in place of printing"
    )


def _tokenize(args: argparse.Namespace, named: tuple[str, str]) -> str | AudioError:
    model, (name, path) = open_model(args.model), named
    first = model.tokenizers[0].name if model.tokenizers and args.format == "ctm" else None
    try:
        tiers = model.tokenize(path, tokenizer=args.tokenizer or first, channel=args.channel)
    except AudioError as error:
        return error
    return ctm_text(name, next(iter(tiers.values()))) if args.format == "ctm" else textgrid_text(tiers)


def run(args: argparse.Namespace) -> int:
    open_model(args.model)
    paths, args.inputs, status = audio_paths(args.inputs), None, 0
    if args.format == "textgrid" and len(paths) > 1 and not args.output:
        raise SublidError("a TextGrid holds one recording; give --output DIR for several")
    names = [Path(path).stem for path in paths]
    if len(set(names)) < len(names):
        names = [f"{name}-{number}" for number, name in enumerate(names, 1)]
    for name, text in zip(names, in_order(partial(_tokenize, args), list(zip(names, paths)), args)):
        if isinstance(text, AudioError):
            print(f"error: {text}", file=sys.stderr)
            status = 1
        elif args.output:
            target = args.output / f"{name}.{'ctm' if args.format == 'ctm' else 'TextGrid'}"
            if target.is_symlink() or target.exists() and target.read_bytes() != text.encode():
                raise SublidError(f"{target} exists; remove it or choose another --output")
            args.output.mkdir(parents=True, exist_ok=True)
            target.write_text(text, encoding="utf-8")
        else:
            print(text, end="")
    return status
