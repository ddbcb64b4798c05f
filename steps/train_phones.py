#!/usr/bin/env python3
"""Stage 4: phone HMMs, from timed labels or by flat start from transcripts, and their alignments.

The alignments go to the folder `alignments` beside OUT.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sublid.errors import SublidError
from sublid.features.frontend import PIECE_SECONDS
from sublid.io.archive import merge_archives
from sublid.io.store import load_arrays, load_json, save_arrays
from sublid.items import WHOLE, Item
from sublid.stages.archives import Archives, archive, write_symbols
from sublid.stages.features import blocks_of, speech_of
from sublid.stages.tokens import SYMBOLS, write_units
from sublid.systems.tokenizers import Tokenizer
from sublid.training.hmms import Transcribed, batches_in, train
from sublid.training.phone_examples import save_labelled, save_transcribed
from sublid.units.estimation import flat_inventory
from sublid.units.inventory import Inventory
from sublid.workflow.command import run_step
from sublid.workflow.inputs import FEATURED_DATA, LANG, PRONUNCIATIONS
from sublid.workflow.job import Job
from sublid.workflow.step import Step

VERSION = 2


def prepare(job: Job, block: tuple[Tokenizer, list[Item], bool], folder: Path) -> None:
    tokenizer, items, timed = block
    (save_labelled if timed else save_transcribed)(job, tokenizer, items, folder)


def write_alignments(job: Job, block: tuple[Tokenizer, Path, Inventory], folder: Path) -> None:
    tokenizer, batch, inventory = block
    alignments = load_arrays(batch, Transcribed).alignments(inventory)
    with Archives(folder) as archives:
        for key, (units, lengths) in zip(load_json(batch.with_name("keys.json")), alignments):
            write_units(archives, tokenizer, key, units, np.cumsum(lengths))


def usable_items(step: Step, tokenizer: Tokenizer, timed: bool) -> list[Item]:
    """A speed copy can use its utterance's transcript if it covers all of it."""
    known = archive(step, "pronunciations", f"{tokenizer.name}/{'labels' if timed else 'transcripts'}")
    short = {item.id for item in speech_of(step).items if item.duration <= PIECE_SECONDS and not timed}
    items = speech_of(step).training(tokenizer.language)
    return [
        item for item in items if item.utterance in known and (item.view == WHOLE or item.utterance in short)
    ]


def main(step: Step) -> None:
    alignments, folder = step.output(step.out.with_name("alignments")), step.output()
    tokenizers, settings = step.plan.phone_tokenizers, step.settings
    if not tokenizers:
        return
    facts = {t: load_json(step.input("pronunciations") / t.name / "summary.json") for t in tokenizers}
    items = {t: usable_items(step, t, facts[t]["timed"]) for t in tokenizers}
    shards = step.map(
        prepare,
        [(t, block, facts[t]["timed"]) for t in tokenizers for block in blocks_of(items[t])],
        "examples",
    )
    batches = batches_in(shards, tokenizers)
    untimed = [tokenizer for tokenizer in tokenizers if not facts[tokenizer]["timed"]]
    for tokenizer in tokenizers:
        advice = f"over {PIECE_SECONDS} s long or have more phones than their frames can hold"
        if not batches[tokenizer]:
            raise SublidError(
                f"all transcribed utterances of '{tokenizer.language}' are {advice}; cut them into sentences"
            )
        if tokenizer in untimed:
            used = {key for batch in batches[tokenizer] for key in load_json(batch.with_name("keys.json"))}
            if left := sum(item.view == WHOLE and item.id not in used for item in items[tokenizer]):
                step.warn(
                    f"{left} transcribed utterances of '{tokenizer.language}' train no phones: they are {advice}."
                )
    streams = speech_of(step).frontend.streams
    flat = {tokenizer: flat_inventory(facts[tokenizer]["phones"], streams) for tokenizer in tokenizers}
    inventories = train(
        step, flat, batches, settings.phone_gaussians, settings.flat_start_passes if untimed else 0
    )
    for tokenizer, inventory in inventories.items():
        save_arrays(folder / f"{tokenizer.name}.npz", replace(inventory, penalty=settings.phone_penalty))
        write_symbols(alignments / tokenizer.name / SYMBOLS, facts[tokenizer]["phones"])
    blocks = [
        (tokenizer, batch, inventories[tokenizer]) for tokenizer in untimed for batch in batches[tokenizer]
    ]
    merge_archives(shards + step.map(write_alignments, blocks, "alignment"), alignments)


if __name__ == "__main__":
    run_step(main, __doc__, [LANG, PRONUNCIATIONS, FEATURED_DATA], "phones")
