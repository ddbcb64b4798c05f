#!/usr/bin/env python3
"""Stage 10: OUT/results.json, with every system's figures, and OUT/scores.tsv, with every utterance's posteriors.

OUT/suspects.tsv lists the utterances that may have wrong labels.
"""

from sublid.config.settings import shareable
from sublid.evaluation.results import summarise, write_scores
from sublid.io.store import load_json, save_json
from sublid.io.tables import write_table
from sublid.items import WHOLE
from sublid.stages.scores import log_posteriors_of
from sublid.stages.studies import add_score_studies, describe_phones
from sublid.stages.suspects import COLUMNS, find_suspects
from sublid.systems.names import FUSION
from sublid.workflow import inputs
from sublid.workflow.command import run_step
from sublid.workflow.step import Step

VERSION = 2


def main(step: Step) -> None:
    plan = step.plan
    items, log_posteriors = log_posteriors_of(step)
    wholes = [item for item in items if item.view == WHOLE]
    results = summarise(plan.languages, items, log_posteriors, step.settings.cut_seconds)
    add_score_studies(step, wholes, results)
    if plan.fuses:
        results["systems"][FUSION]["members"] = load_json(step.input("classifiers") / "fusion.json")
    results["phones"] = {each.language: describe_phones(step, each, wholes) for each in plan.phone_tokenizers}
    results["control"] = load_json(step.input("control") / "control.json")
    results["warnings"] = step.earlier_warnings()
    results["settings"] = shareable(step.settings)
    write_scores(step.output(step.out / "scores.tsv", folder=False), plan.languages, items, log_posteriors)
    suspects = find_suspects(step, items, log_posteriors)
    write_table(
        step.output(step.out / "suspects.tsv", folder=False),
        COLUMNS,
        (list(each.values()) for each in suspects),
    )
    results["counts"]["suspects"] = len(suspects)
    save_json(step.output(step.out / "results.json", folder=False), results)


if __name__ == "__main__":
    models = [inputs.LANG, inputs.PRONUNCIATIONS, inputs.BIAS, inputs.CLASSIFIERS, inputs.CONTROL]
    run_step(
        main, __doc__, [*models, inputs.TOKENS, inputs.SCORES, inputs.POSTERIORS, inputs.FEATURED_DATA], ""
    )
