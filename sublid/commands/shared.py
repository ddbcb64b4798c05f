"""What the commands that apply a model have in common."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import BinaryIO, TypeVar

from sublid.errors import SublidError
from sublid.io.audio import find_audio
from sublid.io.channels import parse_channel
from sublid.io.source import RAW_FORMATS
from sublid.model import Model
from sublid.models.names import DEFAULT_MODEL, READY_MADE
from sublid.workflow import processes

T = TypeVar("T")
R = TypeVar("R")
STANDARD_INPUT = "-"
AUDIO_KEYWORDS = ("channel", "track", "sample_rate", "raw_format")
_INPUTS_PER_JOB = 16  # fewer do not repay a worker's start
_JOB_BYTES, _BYTES_PER_STORED_BYTE = 300 << 20, 2

open_model = cache(Model)


def add_model_option(parser: argparse.ArgumentParser) -> None:
    about = f"{', '.join(READY_MADE)} or a model's folder, such as exp/NAME/model (default: {DEFAULT_MODEL})"
    parser.add_argument("--model", default=DEFAULT_MODEL, metavar="NAME|DIR", help=about)


def add_job_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--nj",
        type=processes.job_count,
        default=0,
        metavar="N",
        help=f"parallel jobs (default: one for every {_INPUTS_PER_JOB} files, up to the cores)",
    )


def _channel(text: str) -> int:
    try:
        return parse_channel(text, 0)
    except SublidError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_audio_options(parser: argparse.ArgumentParser, required: bool = True) -> None:
    add = parser.add_argument
    add("inputs", nargs="+" if required else "*", metavar="FILE_OR_FOLDER", help="- is standard input")
    about = (
        "use only this channel: 0, left or A is the first, and 1, right or B the second (tables count from 1)"
    )
    add("--channel", type=_channel, metavar="N", help=about)
    add(
        "--track",
        type=int,
        metavar="N",
        help="use this audio track; 0 is the first (default: the file's own)",
    )
    add("--raw-rate", dest="sample_rate", type=int, metavar="HZ", help="of mono audio without a header")
    add("--raw-format", choices=RAW_FORMATS, help=f"of its samples (default: {RAW_FORMATS[0]})")


def check_audio_options(args: argparse.Namespace) -> None:
    """Workers have no standard input, so a command that reads it runs as one process."""
    if args.raw_format and args.sample_rate is None:
        raise SublidError("--raw-format needs --raw-rate")
    if reads_standard_input(args):
        args.nj = 1


def reads_standard_input(args: argparse.Namespace) -> bool:
    return bool({STANDARD_INPUT, "/dev/stdin", "/dev/fd/0"} & set(args.inputs))


def audio_named(path: str) -> str | BinaryIO:
    return sys.stdin.buffer if path == STANDARD_INPUT else path


def audio_paths(inputs: Sequence[str]) -> list[str]:
    """Files as they were given, and each folder's audio in sorted order."""
    paths = [str(path) for name in inputs for path in (find_audio(name) if Path(name).is_dir() else [name])]
    if not paths:
        raise SublidError(f"there is no audio in {', '.join(inputs)}")
    return paths


def job_count(model: Model, num_inputs: int) -> int:
    """As many as pay, as there are cores for, and as fit in half of the memory, since each loads the model."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    needed = _JOB_BYTES + _BYTES_PER_STORED_BYTE * sum(model.manifest.files.values())
    return min(processes.available_cores(), num_inputs // _INPUTS_PER_JOB, memory // 2 // needed)


def jobs_for(args: argparse.Namespace, num_inputs: int) -> int:
    """What --nj says, or else `job_count`."""
    return max(1, min(args.nj or job_count(open_model(args.model), num_inputs), num_inputs))


def in_order(function: Callable[[T], R], inputs: Sequence[T], args: argparse.Namespace) -> Iterator[R]:
    """`function` of each input, in this process or in as many as --nj says."""
    num_jobs = jobs_for(args, len(inputs))
    return processes.map_chunks(function, processes.in_chunks(inputs, len(inputs), num_jobs), num_jobs)
