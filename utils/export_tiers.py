#!/usr/bin/env python3
"""Exports a run's decoded units, or a data directory's timed phones, as CTM files or TextGrids."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from sublid.corpus.datadir import read_data_dir
from sublid.errors import SublidError, reported
from sublid.io.transcripts import ctm_text, textgrid_text
from sublid.items import WHOLE
from sublid.stages.features import speech_of
from sublid.stages.tokens import read_decodings
from sublid.systems.searches import unit_tier
from sublid.systems.tokenizers import file_name
from sublid.workflow.reopen import open_run

Tiers = dict[str, list[tuple[float, float, str]]]


def tiers_in(folder: Path) -> Iterator[tuple[str, Tiers]]:
    if not (folder / "run.json").exists():
        yield from ((u.id, {"phones": list(u.phones)}) for u in read_data_dir(folder) if u.phones)
        return
    job = open_run(folder)
    speech, tokenizers = speech_of(job), job.plan.decoded_tokenizers
    for item in (item for item in speech.spoken if item.view == WHOLE and speech.is_scored(item)):
        pieces = speech.pieces(item)
        decodings = {each: read_decodings(job, each, item, pieces) for each in tokenizers}
        yield (
            item.id,
            {each.name: unit_tier(speech.parts, each, pieces, own) for each, own in decodings.items()},
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "source", type=Path, help="exp/NAME after stage 5, or a data directory with phones.ctm"
    )
    parser.add_argument(
        "out", type=Path, help="a new folder, for a CTM a tokenizer or a TextGrid an utterance"
    )
    parser.add_argument("--format", choices=("ctm", "textgrid"), default="ctm")
    arguments = parser.parse_args()
    if arguments.out.exists() and any(arguments.out.iterdir()):
        raise SublidError(f"{arguments.out} is not empty; choose a new folder")
    arguments.out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        ctms = {}
        for key, tiers in tiers_in(arguments.source):
            if arguments.format == "textgrid":
                (arguments.out / f"{file_name(key)}.TextGrid").write_text(
                    textgrid_text(tiers), encoding="utf-8"
                )
                continue
            for name, tier in tiers.items():
                if name not in ctms:
                    ctms[name] = stack.enter_context(
                        (arguments.out / f"{name}.ctm").open("w", encoding="utf-8")
                    )
                ctms[name].write(ctm_text(key, tier))
    if not any(arguments.out.iterdir()):
        raise SublidError(f"{arguments.source} has no decoded units or timed phones")


if __name__ == "__main__":
    with reported():
        main()
