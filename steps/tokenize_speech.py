#!/usr/bin/env python3
"""Stage 5: decodes the speech into each tokenizer's units, with no language model."""

from pathlib import Path

from sublid.io.archive import merge_archives
from sublid.io.transcripts import ctm_text
from sublid.items import SPEED, WHOLE, Item
from sublid.stages.archives import Archives, write_symbols
from sublid.stages.features import blocks_of, speech_of
from sublid.stages.tokens import SYMBOLS, write_decodings
from sublid.systems.searches import tokenize, unit_tier
from sublid.systems.tokenizers import POOLED
from sublid.workflow.command import run_step
from sublid.workflow.inputs import FEATURED_DATA, LANG, PHONES, UNITS
from sublid.workflow.job import Job
from sublid.workflow.step import Step

VERSION = 1


def decode(job: Job, items: list[Item], folder: Path) -> None:
    speech, tokenizers = speech_of(job), job.plan.decoded_tokenizers
    with Archives(folder) as archives:
        for item in items:
            pieces = speech.pieces(item)
            for tokenizer, decodings in tokenize(speech.parts, pieces, tokenizers).items():
                write_decodings(archives, tokenizer, item.id, decodings)
                if item.view == WHOLE and job.settings.write_ctm:
                    with (folder / tokenizer.name / "units.ctm").open("a", encoding="utf-8") as ctm:
                        ctm.write(ctm_text(item.id, unit_tier(speech.parts, tokenizer, pieces, decodings)))


def main(step: Step) -> None:
    folder, speech = step.output(), speech_of(step)
    if not step.plan.decoded_tokenizers:
        return
    for tokenizer in step.plan.decoded_tokenizers:
        write_symbols(folder / tokenizer.name / SYMBOLS, speech.parts.unit_names(tokenizer))
    # The n-grams learn from speed copies too, which are not scored.
    copies = {item.id for item in speech.training(POOLED) if item.view == SPEED}
    items = [item for item in speech.spoken if item.id in copies or speech.is_scored(item)]
    shards = step.map(decode, blocks_of(items))
    merge_archives(shards, folder)
    for shard in shards:
        for part in shard.glob("*/units.ctm"):
            with (folder / part.relative_to(shard)).open("ab") as ctm:
                ctm.write(part.read_bytes())


if __name__ == "__main__":
    run_step(main, __doc__, [LANG, UNITS, PHONES, FEATURED_DATA], "tokens")
