"""`sublid tokenize`."""

import argparse
import os
import sys
import warnings
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from sublid.commands.shared import (
    AUDIO_KEYWORDS,
    add_audio_options,
    add_job_option,
    audio_named,
    audio_paths,
    check_audio_options,
    in_order,
    open_model,
)
from sublid.errors import SublidError
from sublid.io.paths import absolute
from sublid.io.source import AudioError
from sublid.io.text import ANY_BYTES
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
        "--output", type=Path, metavar="DIR", help="write each input's file there, in place of printing"
    )


def _tokenize(args: argparse.Namespace, named: tuple[str, str]) -> str | AudioError:
    model, (name, path) = open_model(args.model), named
    first = model.tokenizers[0].name if model.tokenizers and args.format == "ctm" else None
    try:
        with warnings.catch_warnings(record=True) as damage:
            options = {key: getattr(args, key) for key in AUDIO_KEYWORDS}
            tiers = model.tokenize(audio_named(path), tokenizer=args.tokenizer or first, **options)
    except AudioError as error:
        return error
    for warning in damage:
        print(f"warning: {warning.message}", file=sys.stderr)
    return ctm_text(name, next(iter(tiers.values()))) if args.format == "ctm" else textgrid_text(tiers)


def by_name(paths: Iterable[str]) -> dict[str, str]:
    """Each file once, under the first of these that no other has: its name without the extension, that
    with its folders below the one that holds all such files, and that with the extension."""
    given = {absolute(path): path for path in paths}
    detail = dict.fromkeys(given, 0)
    names = {file: file.stem for file in given}
    while True:
        counts = Counter(names.values())
        if len(counts) == len(names):
            return {names[file]: path for file, path in given.items()}
        detail |= {file: min(detail[file] + 1, 2) for file, name in names.items() if counts[name] > 1}
        root = os.path.commonpath([file.parent for file in given if detail[file]])
        for file in filter(detail.get, given):
            below = str(file.relative_to(root))
            names[file] = below.removesuffix(file.suffix) if detail[file] == 1 else below


def _write(folder: Path, name: str, content: bytes) -> None:
    target = folder / name
    if not target.parent.resolve().is_relative_to(folder.resolve()):
        raise SublidError(f"a link leads {target} out of {folder}; remove it or choose another --output")
    if target.is_symlink() or target.exists() and target.read_bytes() != content:
        raise SublidError(f"{target} exists; remove it or choose another --output")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(content)


def run(args: argparse.Namespace) -> int:
    check_audio_options(args)
    open_model(args.model)
    paths, args.inputs, status = by_name(audio_paths(args.inputs)), None, 0
    if args.format == "textgrid" and len(paths) > 1 and not args.output:
        raise SublidError("a TextGrid holds one recording; give --output DIR for several")
    for name, text in zip(paths, in_order(partial(_tokenize, args), list(paths.items()), args)):
        if isinstance(text, AudioError):
            print(f"error: {text}", file=sys.stderr)
            status = 1
        elif args.output:
            extension = "ctm" if args.format == "ctm" else "TextGrid"
            _write(args.output, f"{name}.{extension}", text.encode(errors=ANY_BYTES))
        else:
            print(text, end="")
    return status
