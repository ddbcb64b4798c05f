#!/usr/bin/env python3
"""Stage 7: the linear back ends, their cross-validated scores, and the unknown-language detector."""

from sublid.io.store import save_json
from sublid.items import WHOLE
from sublid.stages.features import speech_of
from sublid.stages.scores import HELD_OUT
from sublid.systems.scorers.base import VectorScorer
from sublid.training.vectors import fit_and_score
from sublid.workflow.command import run_step
from sublid.workflow.inputs import FEATURED_DATA, LANG, UNITS
from sublid.workflow.step import Step

VERSION = 2


def main(step: Step) -> None:
    folder, scorers = step.output(), [each for each in step.plan.scorers if isinstance(each, VectorScorer)]
    held_out = {scorer.name: fit_and_score(step, scorer, folder) for scorer in scorers}
    keys = {item.id: item.key for item in speech_of(step).items if item.view == WHOLE} if scorers else {}
    save_json(folder / HELD_OUT, {"items": held_out, "keys": keys})


if __name__ == "__main__":
    run_step(main, __doc__, [LANG, UNITS, FEATURED_DATA], "linear")
