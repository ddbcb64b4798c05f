"""`sublid identify`."""

import argparse
import json
from dataclasses import asdict
from functools import partial

from sublid.commands.shared import (
    add_audio_options,
    add_job_option,
    add_model_option,
    audio_paths,
    in_order,
    open_model,
)
from sublid.io.source import AudioError
from sublid.model import Identification

_UNREADABLE = "unreadable file"


def _priors(text: str) -> dict[str, float]:
    try:
        return {
            name.strip(): float(weight)
            for name, _, weight in (part.rpartition("=") for part in text.split(","))
        }
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected LANGUAGE=WEIGHT,... and not '{text}'") from None


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_option(parser)
    add_job_option(parser)
    add_audio_options(parser)
    parser.add_argument("--system", metavar="NAME", help="default: fusion, or the model's first system")
    parser.add_argument("--json", action="store_true", help="print one JSON object an input")
    parser.add_argument(
        "--timeline", action="store_true", help="also give spans, for speech that changes language"
    )
    parser.add_argument("--languages", type=_names, metavar="A,B", help="choose among these only")
    parser.add_argument("--priors", type=_priors, metavar="A=3,B=1", help="relative weights; others have 1")
    parser.add_argument("--force", action="store_true", help="name a language whenever there is any speech")


def _identify(args: argparse.Namespace, path: str) -> Identification:
    options = {
        name: getattr(args, name)
        for name in ("system", "languages", "priors", "force", "channel", "timeline")
    }
    try:
        return open_model(args.model).identify(path, **options)
    except AudioError as error:
        return Identification(
            None, None, 0.0, f"{_UNREADABLE}: {error.reason}", [] if args.timeline else None
        )


def _text(path: str, found: Identification) -> str:
    answer = (
        f"{found.language}\t{found.scores[found.language]:.3f}"
        if found.language and found.scores
        else f"-\t{found.reason}"
    )
    return "\n".join(
        [f"{path}\t{answer}", *(f"\t{s.start:.2f}\t{s.end:.2f}\t{s.language}" for s in found.spans or ())]
    )


def run(args: argparse.Namespace) -> int:
    paths, args.inputs, status = audio_paths(args.inputs), None, 0
    model = open_model(args.model)
    model.choose_system(args.system)
    model.log_priors(args.languages, args.priors)
    for path, found in zip(paths, in_order(partial(_identify, args), paths, args)):
        fields = {name: value for name, value in asdict(found).items() if name != "spans" or args.timeline}
        print(json.dumps({"path": path, **fields}) if args.json else _text(path, found), flush=True)
        status |= (found.reason or "").startswith(_UNREADABLE)
    return status
