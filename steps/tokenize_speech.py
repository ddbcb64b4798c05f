#!/usr/bin/env python3
"""Stage 5: decodes the speech into each tokenizer's units, with no language model."""

from pathlib import Path

import numpy as np

from sublid.io.archive import merge_archives
from sublid.io.transcripts import ctm_text
from sublid.items import WHOLE, Item
from sublid.running.files import (
    Outputs,
    blocks_of,
    is_scored,
    parts_of,
    pieces_of,
    speech_of,
    spoken_items,
    trains_models,
)
from sublid.running.run import Run
from sublid.running.step import Step, run_step
from sublid.systems.unit_scores import FREE, UnitScorer, unit_tier


def tokenize(run: Run, items: list[Item], folder: Path) -> None:
    parts = parts_of(run)
    scorer, searches = (
        run.load(UnitScorer, parts),
        [(tokenizer, FREE) for tokenizer in run.plan.decoded_tokenizers],
    )
    with Outputs(folder) as outputs:
        for item in items:
            for (tokenizer, _), decoding in scorer.decode(pieces_of(run, item), searches).items():
                outputs.write_units(tokenizer, item.id, decoding.units, decoding.ends)
                outputs[f"{tokenizer.name}/scores"][item.id] = np.array([decoding.score])
                if item.view == WHOLE and run.settings.write_ctm:
                    with (folder / tokenizer.name / "units.ctm").open("a", encoding="utf-8") as ctm:
                        ctm.write(
                            ctm_text(item.id, unit_tier(parts, tokenizer, decoding, speech_of(run, item)))
                        )


def main(step: Step) -> None:
    folder = step.output("exp/tokens")
    if not step.plan.decoded_tokenizers:
        return
    scored = [item for item in spoken_items(step) if item.language in step.plan.languages]
    shards = step.map(
        tokenize, blocks_of([item for item in scored if trains_models(item) or is_scored(step, item)])
    )
    merge_archives(shards, folder)
    for shard in shards:
        for part in shard.glob("*/units.ctm"):
            with (folder / part.relative_to(shard)).open("ab") as ctm:
                ctm.write(part.read_bytes())


if __name__ == "__main__":
    run_step(main, __doc__)
