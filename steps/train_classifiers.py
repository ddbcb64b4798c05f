#!/usr/bin/env python3
"""Stage 9: fits each system's classifier and calibration, and the fusion, on held-out scores."""

import numpy as np

from sublid.backends.calibration import fit_calibration
from sublid.io.store import load_json, save_arrays, save_json
from sublid.items import SPEED
from sublid.stages.features import speech_of
from sublid.stages.scores import HELD_OUT, score_matrix
from sublid.systems.decisions import Decider
from sublid.systems.names import FUSION
from sublid.training.classifiers import ItemFacts, fit_classifier, fit_fusion
from sublid.workflow.command import run_step
from sublid.workflow.inputs import BIAS, FEATURED_DATA, LANG, LINEAR, SCORES
from sublid.workflow.step import Step

VERSION = 1


def main(step: Step) -> None:
    folder, speech, plan, settings = step.output(), speech_of(step), step.plan, step.settings
    items = [item for item in speech.spoken if item.view != SPEED and item.language in plan.languages]
    utterances = np.unique([item.utterance for item in items], return_inverse=True)[1]
    seconds = np.array([item.speech_seconds for item in items])
    rows = ItemFacts(speech.labels(items), seconds, utterances, speech.folds(items))
    held_out = {name: set(keys) for name, keys in load_json(step.input("linear") / HELD_OUT)["items"].items()}
    fitted = {item.id for item in items if item.split == settings.fit_on}
    names = [scorer.name for scorer in plan.fitted_scorers]
    raw = {
        name: score_matrix(step, "linear" if name in held_out else "scores", name, items) for name in names
    }
    usable = {name: np.array([item.id in held_out.get(name, fitted) for item in items]) for name in names}
    decider = Decider(speech.parts, plan.systems, settings.remove_bias)
    likelihoods = {name: decider.likelihoods(name, raw[name]) for name in names}
    for system in plan.fitted_systems:
        name, scores = system.scorer, likelihoods[system.scorer]
        if system.classifier:
            classifier, scores = fit_classifier(
                system.classifier, raw[name], rows, usable[name], len(plan.languages), settings
            )
            save_arrays(folder / f"{system.name}.npz", classifier)
        calibration = fit_calibration(rows.held_out([scores], usable[name]), offsets=False)
        save_arrays(folder / f"{system.name}.calibration.npz", calibration)
    if plan.fuses:
        members, calibration = fit_fusion(likelihoods, usable, list(held_out), rows)
        save_json(folder / "fusion.json", members)
        save_arrays(folder / f"{FUSION}.calibration.npz", calibration)
        step.say(f"fusion uses {', '.join(members)}")


if __name__ == "__main__":
    run_step(main, __doc__, [LANG, LINEAR, SCORES, BIAS, FEATURED_DATA], "classifiers")
