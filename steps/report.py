#!/usr/bin/env python3
"""Stage 10: report.html."""

from sublid.corpus.datadir import read_data_dir
from sublid.evaluation.exhibits import make_example
from sublid.evaluation.report import write_report
from sublid.features.views import chance
from sublid.io.store import load_json
from sublid.model import Model
from sublid.running.files import log_posteriors_of
from sublid.running.step import Step, run_step


def main(step: Step) -> None:
    if not step.settings.report:
        return
    test = sorted(read_data_dir(step.input("data/test")), key=lambda utterance: chance(utterance.id))
    example = make_example(Model(step.input("exp/model")), test, step.settings.allow_pipes)
    path, results = step.output("exp/report.html", folder=False), load_json(step.input("exp/results.json"))
    write_report(path, results, step.plan.languages, *log_posteriors_of(step), example, results["control"])


if __name__ == "__main__":
    run_step(main, __doc__)
