#!/usr/bin/env python3
"""Stage 7: every item's score vectors, with joint decoding where a scorer needs it.

Speech that a linear back end was trained on keeps its cross-validated scores.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np

from sublid.arrays import Floats
from sublid.io.archive import merge_archives
from sublid.io.store import load_json, save_json
from sublid.items import WHOLE, Item
from sublid.stages.archives import Archives, archive
from sublid.stages.features import blocks_of, speech_of
from sublid.stages.scores import FACTS, HELD_OUT, NOVELTY, phones_of
from sublid.stages.tokens import read_decodings
from sublid.systems.scorers.base import Scorer, VectorScorer
from sublid.systems.windows import Listener, Pool
from sublid.workflow.command import run_step
from sublid.workflow.inputs import FEATURED_DATA, LANG, LINEAR, LM, PHONES, PHONOTACTICS, TOKENS, UNITS
from sublid.workflow.job import Job
from sublid.workflow.step import Step

VERSION = 2


def scorers_of(job: Job) -> list[Scorer]:
    return [scorer.configured(job.settings) for scorer in job.plan.scorers]


def stored_scores(job: Job, scorers: list[Scorer], item: Item) -> dict[str, Floats]:
    """What steps/train_linear.py gave this item, if it had the same features."""
    names = [scorer.name for scorer in scorers if isinstance(scorer, VectorScorer)]
    if (
        not names
        or job.load(load_json, job.input("linear") / HELD_OUT)["keys"].get(item.utterance) != item.key
    ):
        return {}
    return {name: found[item.id] for name in names if item.id in (found := archive(job, "linear", name))}


def listen(job: Job, item: Item, scorers: list[Scorer], detector: Scorer | None, archives: Archives) -> Pool:
    """Also keeps the phones that each scorer finds in a test utterance with its own language's decoder."""
    speech, pool, phones = speech_of(job), Pool(), defaultdict(list)
    listener, pieces = Listener(speech.parts, scorers, detector), speech.pieces(item)
    free = {
        search: read_decodings(job, search.tokenizer, item, pieces)
        for search in listener.searches
        if not search.ngram
    }
    for number, piece in enumerate(pieces):
        pool.add(listener.score(piece, {search: own[number] for search, own in free.items()}))
        for scorer in scorers if (item.view, item.split) == (WHOLE, "test") else ():
            for tokenizer, found in scorer.phones(speech.parts, listener.decodings).items():
                if tokenizer.language == item.language:
                    phones[phones_of(scorer.name, tokenizer)].append(found)
    for name, parts in phones.items():
        archives[name][item.id] = np.concatenate(parts)
    return pool


def score_items(job: Job, items: list[Item], folder: Path) -> None:
    scorers, novelty, tallies = job.load(scorers_of, job), dict[str, float](), dict[str, Floats]()
    detector = next((scorer for scorer in scorers if scorer.detects_unknown), None)
    with Archives(folder) as archives:
        for item in items:
            scores, judge = stored_scores(job, scorers, item), detector if item.view == WHOLE else None
            if (others := [scorer for scorer in scorers if scorer.name not in scores]) or judge:
                pool = listen(job, item, others, judge, archives)
                scores |= pool.scores
                novelty |= {item.id: pool.novelty} if np.isfinite(pool.novelty) else {}
                tallies |= {
                    name: np.add(tallies.get(name, 0), own.tallies) for name, own in pool.evidence.items()
                }
            for name, vector in scores.items():
                archives[name][item.id] = vector
    save_json(folder / NOVELTY, novelty)
    save_json(folder / "tallies.json", {name: own.tolist() for name, own in tallies.items()})


def main(step: Step) -> None:
    folder, speech = step.output(), speech_of(step)
    shards = step.map(score_items, blocks_of(filter(speech.is_scored, speech.spoken)))
    merge_archives(shards, folder)
    save_json(
        folder / NOVELTY,
        {key: value for shard in shards for key, value in load_json(shard / NOVELTY).items()},
    )
    tallies, facts = [load_json(shard / "tallies.json") for shard in shards], dict[str, dict[str, object]]()
    for scorer in scorers_of(step) if shards else ():
        total = np.sum([own[scorer.name] for own in tallies if scorer.name in own], axis=0)
        for language, found in scorer.facts(speech.parts, total).items():
            facts.setdefault(language, {}).update(found)
    save_json(folder / FACTS, facts)


if __name__ == "__main__":
    run_step(main, __doc__, [LANG, UNITS, PHONES, LM, PHONOTACTICS, LINEAR, TOKENS, FEATURED_DATA], "scores")
