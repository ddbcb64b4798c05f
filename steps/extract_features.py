#!/usr/bin/env python3
"""Stage 1: frames and speech flags of every utterance and of its cuts, crops and copies."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from sublid.corpus.datadir import read_data_dir
from sublid.corpus.utterance import SPLITS, Utterance
from sublid.errors import SublidError
from sublid.features.views import Audio, views_of, whole_item
from sublid.io.archive import merge_archives
from sublid.io.tables import write_table
from sublid.items import WHOLE, Item, in_blocks, read_items, write_items
from sublid.running.files import Outputs, parts_of
from sublid.running.run import Run
from sublid.running.step import Step, run_step

BLOCK_SECONDS = {"mfcc": 900, "encoder": 120}
COPIED_SECONDS = 6 * 3600  # crops and copies are made of about this much speech
MOST_SILENT = 0.5


def extract(run: Run, block: tuple[list[Utterance], float], folder: Path) -> None:
    utterances, share = block
    frontend, items = parts_of(run).frontend, []
    with Outputs(folder) as outputs:
        for utterance in utterances:
            audio = Audio(utterance, frontend.sample_rate, run.settings.allow_pipes)
            for item, blocks in views_of(whole_item(utterance), audio, run.settings, share):
                features = frontend.extract(blocks)
                outputs.write_features(item.id, features)
                items.append(replace(item, speech_seconds=frontend.speech_seconds(features)))
    write_items(folder / "items.jsonl", items)


def check_speech(step: Step, wholes: list[Item], folder: Path) -> None:
    silent = [item for item in wholes if not item.speech_seconds]
    if not silent:
        return
    write_table(folder / "no_speech.tsv", ("utterance", "split"), [(item.id, item.split) for item in silent])
    totals = Counter((item.language, item.split) for item in wholes)
    for (language, split), count in Counter((item.language, item.split) for item in silent).items():
        if count > MOST_SILENT * totals[language, split]:
            examples = [item.id for item in silent if (item.language, item.split) == (language, split)][:3]
            raise SublidError(
                f"no speech was found in {count} of the {totals[language, split]} {split} utterances of "
                f"'{language}' ({', '.join(examples)}); check the audio, or set frontend=mfcc and speech_detection=false"
            )
    step.warn(
        f"No speech was found in {len(silent)} utterances, listed in features/no_speech.tsv. "
        "They train nothing, and count as errors."
    )


def main(step: Step) -> None:
    folder = step.output("exp/features")
    step.input("data/audio.json")
    utterances = [utterance for split in SPLITS for utterance in read_data_dir(step.input(f"data/{split}"))]
    share = COPIED_SECONDS / sum(utterance.duration for utterance in utterances if utterance.split != "test")
    blocks = in_blocks(
        utterances, lambda utterance: utterance.duration, BLOCK_SECONDS[step.settings.frontend]
    )
    shards = step.map(extract, [(block, share) for block in blocks])
    items = [item for shard in shards for item in read_items(shard / "items.jsonl")]
    check_speech(step, [item for item in items if item.view == WHOLE], folder)
    write_items(folder / "items.jsonl", items)
    merge_archives(shards, folder)


if __name__ == "__main__":
    run_step(main, __doc__)
