#!/usr/bin/env python3
"""Stage 7: every item's score vectors, with joint decoding where a system needs it."""

from collections import Counter
from pathlib import Path

from sublid.errors import SublidError
from sublid.io.archive import merge_archives
from sublid.io.store import load_json, save_json
from sublid.items import Item
from sublid.running.files import Outputs, blocks_of, decoding_of, is_scored, parts_of, pieces_of, spoken_items
from sublid.running.run import Run
from sublid.running.step import Step, run_step
from sublid.systems.unit_scores import FREE, UnitScorer, searches_of


def score_items(run: Run, items: list[Item], folder: Path) -> None:
    scorer = run.load(UnitScorer, parts_of(run))
    scores = [score for score in run.plan.scores if not score.is_linear]
    searches, decoded = searches_of(scores), run.plan.decoded_tokenizers
    scorer.segment_use.clear()
    with Outputs(folder) as outputs:
        for item in items:
            decodings = scorer.decode(pieces_of(run, item), searches) if searches else {}
            decodings.update({(tokenizer, FREE): decoding_of(run, tokenizer, item) for tokenizer in decoded})
            for score in scores:
                outputs[score.name][item.id] = scorer.score(score, decodings)
    save_json(folder / "segment_use.json", list(scorer.segment_use.items()))


def main(step: Step) -> None:
    folder = step.output("exp/scores")
    if all(score.is_linear for score in step.plan.scores):
        return
    shards = step.map(score_items, blocks_of([item for item in spoken_items(step) if is_scored(step, item)]))
    merge_archives(shards, folder)
    use: Counter[tuple[str, bool]] = Counter()
    for shard in shards:
        use.update({tuple(key): count for key, count in load_json(shard / "segment_use.json")})
    shares = {
        language: use[language, True] / (use[language, True] + use[language, False])
        for language, _ in sorted(use)
    }
    for language, share in shares.items():
        if not share:
            raise SublidError(
                f"the decoder of '{language}' never chose a phone segment; raise beam or add text"
            )
    save_json(folder / "segment_shares.json", shares)


if __name__ == "__main__":
    run_step(main, __doc__)
