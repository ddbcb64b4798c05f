#!/usr/bin/env python3
"""Stage 9: fits the classifiers, calibration and fusion, and writes every item's log posteriors."""

from pathlib import Path

import numpy as np

from sublid.backends.calibration import fit_calibration
from sublid.io.archive import write_archive
from sublid.io.store import load_json, save_arrays, save_json
from sublid.items import SPEED
from sublid.running.files import folds_of, is_scored, labels_of, parts_of, raw_scores, spoken_items
from sublid.running.step import Step, run_step
from sublid.systems.decisions import Decider, likelihood_scores
from sublid.systems.fitting import Rows, fit_classifier, fit_fusion
from sublid.systems.parts import Parts
from sublid.systems.plan import FUSION


def main(step: Step) -> None:
    folder, decisions = step.output("exp/classifiers"), step.output("exp/posteriors")
    plan, settings = step.plan, step.settings
    items = [item for item in spoken_items(step) if item.view != SPEED and item.language in plan.languages]
    utterances = np.unique([item.utterance for item in items], return_inverse=True)[1]
    seconds = np.array([item.speech_seconds for item in items])
    rows = Rows(labels_of(step, items), seconds, utterances, folds_of(step, items))
    held_out = {
        name: set(keys) for name, keys in load_json(step.input("exp/linear") / "held_out.json").items()
    }
    raw = {score.name: raw_scores(step, score.name, items) for score in plan.scores}
    usable = {
        score.name: np.array(
            [
                item.id in held_out[score.name] if score.is_linear else item.split == settings.fit_on
                for item in items
            ]
        )
        for score in plan.scores
    }
    likelihoods = {
        score.name: likelihood_scores(parts_of(step), score, raw[score.name]) for score in plan.scores
    }
    for system in plan.systems:
        name, scores = system.score.name, likelihoods[system.score.name]
        if system.classifier:
            fitted, scores = fit_classifier(
                system.classifier, raw[name], rows, usable[name], len(plan.languages), settings
            )
            save_arrays(folder / f"{system.name}.npz", fitted)
        calibration = fit_calibration(rows.trials([scores], usable[name]), offsets=False)
        save_arrays(folder / f"{system.name}.calibration.npz", calibration)
    if plan.fuses:
        names, calibration = fit_fusion(
            likelihoods, usable, [score.name for score in plan.scores if score.is_linear], rows
        )
        save_json(folder / "fusion.json", names)
        save_arrays(folder / f"{FUSION}.calibration.npz", calibration)
        step.say(f"fusion uses {', '.join(names)}")

    def locate(name: str) -> Path:
        return folder if name == "classifiers" else step.input(f"exp/{name}")

    decider = Decider(Parts(locate, settings, lambda: plan.languages), plan.systems)
    for name in plan.system_names:
        log_posteriors = zip(items, decider.log_posteriors(name, raw, seconds))
        write_archive(
            decisions / name, ((item.id, row) for item, row in log_posteriors if is_scored(step, item))
        )


if __name__ == "__main__":
    run_step(main, __doc__)
