"""`sublid record`: takes one speaker through a protocol and stores the accepted takes."""

import argparse
from collections.abc import Callable
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from sublid.errors import SublidError
from sublid.recording.protocol import TEMPLATE, Prompt, check_name, read_protocol

if TYPE_CHECKING:
    from sublid.recording.store import Speaker


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--corpus", type=Path, metavar="DIR", help="the folder that collects the takes")
    add("--language", metavar="LABEL", help="a new speaker's native language, such as kn")
    add("--speaker", metavar="ID", help="the speaker to resume or enrol (default: a new id)")
    add("--protocol", type=Path, default=TEMPLATE, metavar="FILE", help="the prompts (default: the template)")
    add("--prompt", action="append", metavar="ID", help="record only this prompt; may be repeated")
    add("--input", metavar="FILE", help="take the answers from a sound file, or - for standard input")
    add("--raw-rate", type=int, metavar="HZ", help="standard input is bare mono 16-bit samples, not WAV")
    add("--device", metavar="NAME", help="the microphone's name or number")
    add("--output-device", metavar="NAME", help="the loudspeaker's name or number")
    add("--list-devices", action="store_true", help="list the sound devices and stop")
    add("--template", action="store_true", help="print the template protocol and stop")


def run(args: argparse.Namespace) -> int:
    """Returns the exit status: 1 if a file or standard input left a required prompt unanswered."""
    if args.template:
        print(TEMPLATE.read_text(encoding="utf-8"), end="")
        return 0
    if args.list_devices:
        from sublid.recording.inputs import list_devices

        print(list_devices())
        return 0
    return _sit(args)


def _sit(args: argparse.Namespace) -> int:
    from sublid.recording.store import Speaker, new_speaker

    if args.corpus is None:
        raise SublidError("give --corpus, the folder that collects the takes.")
    named = Speaker(args.corpus / check_name(args.speaker, "--speaker")) if args.speaker else None
    language = _native_language(named, args.language)
    prompts = _chosen(read_protocol(args.protocol, language), args.prompt)
    record = _recorder(args)
    speaker = named or new_speaker(args.corpus)
    speaker.enrol(language)
    with speaker.locked():
        resume = f"--speaker {speaker.folder.name}"
        print(f"Speaker {speaker.folder.name} ({language}). To resume, run this command with {resume}.")
        record(speaker, speaker.unanswered(prompts))
        left = speaker.unanswered(prompts)
    required = [prompt.id for prompt in left if not prompt.optional]
    print(f"\n{len(prompts) - len(left)} of {len(prompts)} takes are in {speaker.folder}.")
    if required:
        print(f"Still to record, with {resume}: {', '.join(required)}")
    return 1 if required and args.input else 0


def _native_language(speaker: "Speaker | None", given: str | None) -> str:
    enrolled = speaker.native_language() if speaker else None
    if enrolled and given and given != enrolled:
        raise SublidError(
            f"this speaker's language is {enrolled}, not {given}. Check --speaker and --language."
        )
    if not enrolled and not given:
        raise SublidError("this is a new speaker: give --language, or the --speaker of an earlier sitting.")
    return enrolled or check_name(given, "--language")


def _chosen(prompts: list[Prompt], wanted: list[str] | None) -> list[Prompt]:
    by_id = {prompt.id: prompt for prompt in prompts}
    if unknown := [name for name in wanted or [] if name not in by_id]:
        raise SublidError(f"the protocol has no prompt {unknown[0]!r}. It has: {', '.join(by_id)}")
    return [by_id[name] for name in dict.fromkeys(wanted or by_id)]


def _recorder(args: argparse.Namespace) -> Callable[["Speaker", list[Prompt]], None]:
    """Opens the input first, so that one that does not work enrols no speaker."""
    from sublid.io.audio import Source, stream_audio
    from sublid.recording.detector import SAMPLE_RATE
    from sublid.recording.display import metered
    from sublid.recording.inputs import SoundCard, standard_input
    from sublid.recording.sitting import record_live, record_stream

    if args.raw_rate is not None and args.input != "-":
        raise SublidError("--raw-rate describes standard input. Use it with `--input -`.")
    if args.input is None:
        return partial(record_live, card=SoundCard(args.device, args.output_device))
    chunks = (
        metered(standard_input(args.raw_rate))
        if args.input == "-"
        else stream_audio(Source(args.input), SAMPLE_RATE)
    )
    return partial(record_stream, chunks=chain(list(islice(chunks, 1)), chunks), is_file=args.input != "-")
