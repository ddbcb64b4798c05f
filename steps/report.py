#!/usr/bin/env python3
"""Stage 10: the results as one page."""

from sublid.corpus.ids import chance
from sublid.evaluation.exhibits import make_example
from sublid.evaluation.report import write_report
from sublid.io.store import load_json
from sublid.model import Model
from sublid.stages.scores import log_posteriors_of
from sublid.stages.suspects import find_suspects
from sublid.workflow.command import run_step
from sublid.workflow.inputs import FEATURED_DATA, LANG, MODEL, POSTERIORS, RESULTS
from sublid.workflow.step import Step

VERSION = 2


def main(step: Step) -> None:
    path = step.output(folder=False)
    if not step.settings.report:
        return
    test = sorted(
        (u for u in step.utterances() if u.split == "test"), key=lambda utterance: chance(utterance.id)
    )
    example = make_example(Model(step.input("model")), test, step.settings.allow_pipes)
    results = load_json(step.input("results"))
    scored = log_posteriors_of(step)
    write_report(
        path, results, step.plan.languages, *scored, example, results["control"], find_suspects(step, *scored)
    )


if __name__ == "__main__":
    run_step(main, __doc__, [LANG, MODEL, POSTERIORS, RESULTS, FEATURED_DATA], "report.html")
