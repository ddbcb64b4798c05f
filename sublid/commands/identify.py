"""`sublid identify`."""

import argparse
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from sublid.batch import answers
from sublid.batch.entry import Entry
from sublid.commands.shared import (
    AUDIO_KEYWORDS,
    add_audio_options,
    add_job_option,
    add_model_option,
    audio_named,
    audio_paths,
    check_audio_options,
    in_order,
    jobs_for,
    open_model,
    reads_standard_input,
)
from sublid.config.settings import make_settings
from sublid.errors import SublidError
from sublid.io.inputs import Audio
from sublid.io.source import AudioError, Source
from sublid.model import Identification, check_max_seconds
from sublid.workflow.processes import available_cores

# The options that are keywords of `Model.identify`. A batch uses an earlier answer only if all of them match.
_KEYWORDS = ("system", "languages", "priors", "force", "timeline", "max_seconds", *AUDIO_KEYWORDS)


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
    add_audio_options(parser, required=False)
    parser.add_argument("--system", metavar="NAME", help="default: fusion, or the model's first system")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each input")
    parser.add_argument(
        "--timeline", action="store_true", help="also give spans, for speech that changes language"
    )
    parser.add_argument("--languages", type=_names, metavar="A,B", help="choose among these only")
    parser.add_argument("--priors", type=_priors, metavar="A=3,B=1", help="relative weights; others have 1")
    parser.add_argument("--force", action="store_true", help="name a language whenever there is any speech")
    parser.add_argument(
        "--max-seconds", type=float, metavar="S", help="hear only so much, spread over a long file"
    )
    parser.add_argument("--live", action="store_true", help="print updates while one input is still coming")
    batch = parser.add_argument_group("batches")
    batch.add_argument(
        "--list",
        metavar="PATH",
        help="a list of paths (- is standard input), a manifest or a Kaldi data directory",
    )
    batch.add_argument(
        "--output",
        type=Path,
        metavar="FILE",
        help="write a .tsv, .csv or .jsonl table; repeat the command to resume",
    )
    batch.add_argument(
        "--cmd", choices=("local", "slurm"), default="local", help="where the jobs of --output run"
    )
    batch.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="allow_pipes, or a slurm_ key"
    )
    parser.set_defaults(refuse=parser.error)


def _identify(model: str, options: dict[str, Any], audio: Audio) -> Identification:
    """A channel that a source names comes before the option's."""
    if isinstance(audio, Source) and audio.channel is not None:
        options = options | {"channel": audio.channel}
    try:
        return open_model(model).identify(audio, **options)
    except AudioError as error:
        return answers.unreadable(error.reason)


def _identify_file(model: str, options: dict[str, Any], path: str) -> Identification:
    return _identify(model, options, audio_named(path))


def _show(entry: Entry, answer: Identification, args: argparse.Namespace, **extra: bool) -> None:
    if args.json:
        print(answers.json_line(entry, answer, args.timeline, **extra), flush=True)
        return
    print(answers.plain_line(entry, answer), flush=True)
    if answer.warning:
        print(f"warning: {entry.name} {answer.warning}", file=sys.stderr)


def _print(found: Iterable[tuple[Entry, Identification]], args: argparse.Namespace) -> int:
    status = 0
    for entry, answer in found:
        _show(entry, answer, args)
        status |= answers.is_unreadable(answer)
    return status


def _check_arguments(args: argparse.Namespace) -> None:
    if bool(args.inputs) == bool(args.list):
        args.refuse("give either FILE_OR_FOLDER or --list")
    if args.live and (len(args.inputs) != 1 or args.output or args.max_seconds):
        args.refuse("--live takes one input, such as -, and neither --output nor --max-seconds")
    if (args.output or args.set) and reads_standard_input(args):
        args.refuse("audio from standard input cannot be part of a batch; redirect what is printed")
    check_audio_options(args)
    check_max_seconds(args.max_seconds)
    if args.cmd == "slurm" and not args.output:
        args.refuse("--cmd slurm needs --output FILE")
    if args.output and args.output.suffix.lower() not in answers.SUFFIXES:
        args.refuse(f"the name of --output must end in one of {', '.join(answers.SUFFIXES)}")
    if args.output and args.json and args.output.suffix.lower() != ".jsonl":
        args.refuse("with --json, the name of --output must end in .jsonl")


def _run_batch(args: argparse.Namespace, options: dict[str, Any]) -> int:
    from sublid.batch.disk import room_on_disk
    from sublid.batch.inputs import Inputs
    from sublid.batch.lists import is_data_dir, read_list
    from sublid.batch.run import Batch
    from sublid.config.recipes import parse_assignments

    values = parse_assignments(args.set)
    if others := [key for key in values if key != "allow_pipes" and not key.startswith("slurm_")]:
        raise SublidError(
            f"--set {others[0]} has no effect on identify, which takes allow_pipes and the slurm_ keys"
        )
    settings, model = make_settings(values, "--set"), open_model(args.model)
    identify = partial(_identify, str(model.folder), options)
    entries = (
        read_list(args.list, settings.allow_pipes)
        if args.list
        else map(Entry.of_file, audio_paths(args.inputs))
    )
    with room_on_disk():
        if not args.output:
            inputs = Inputs(entries)
            return _print(inputs.map(identify, jobs_for(args, len(inputs))), args)
        with Batch(args.output, model.folder, options, is_data_dir(args.list)) as batch:
            num_missing = batch.plan(Inputs(entries))
            if args.cmd == "slurm":
                batch.work_on_slurm(identify, args.nj or available_cores(), settings)
            else:
                batch.work_here(identify, jobs_for(args, num_missing))
            return int(batch.write() > 0)


def run(args: argparse.Namespace) -> int:
    _check_arguments(args)
    model, options = open_model(args.model), {name: getattr(args, name) for name in _KEYWORDS}
    model.choose_system(args.system)
    model.log_priors(args.languages, args.priors)
    if args.live:
        from sublid.commands.live import updates

        for answer, is_final in updates(model, args.inputs[0], options):
            _show(Entry.of_file(args.inputs[0]), answer, args, final=is_final)
        return 0
    if args.list or args.output or args.set:
        return _run_batch(args, options)
    paths = audio_paths(args.inputs)
    found = in_order(partial(_identify_file, args.model, options), paths, args)
    return _print(zip(map(Entry.of_file, paths), found), args)
