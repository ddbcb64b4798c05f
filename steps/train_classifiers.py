#!/usr/bin/env python3
"""Stage 9: fits each system's classifier and calibration, and the fusion, on held-out scores."""

from pathlib import Path

import numpy as np

from sublid.arrays import Floats
from sublid.backends.calibration import Calibration, fit_calibration
from sublid.backends.flatness import fit_flatness
from sublid.io.store import load_json, save_arrays, save_json
from sublid.items import SPEED, WHOLE
from sublid.stages.features import speech_of
from sublid.stages.scores import HELD_OUT, score_matrix
from sublid.systems.decisions import Decider, flatness_file
from sublid.systems.names import FUSION, main_system
from sublid.training.classifiers import ItemFacts, fit_classifier, fit_fusion
from sublid.workflow.command import run_step
from sublid.workflow.inputs import BIAS, FEATURED_DATA, LANG, LINEAR, SCORES
from sublid.workflow.step import Step

VERSION = 2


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
    whole, main_name = np.array([item.view == WHOLE for item in items]), main_system(plan.system_names)

    def keep(name: str, calibration: Calibration, scores: list[Floats], scorers: list[str]) -> None:
        """The main system also tells unknown languages, if no scorer does and its scores are of unseen speech."""
        save_arrays(folder / f"{name}.calibration.npz", calibration)
        is_unseen = settings.fit_on == "dev" or set(scorers) <= held_out.keys()
        if name == main_name and is_unseen and not any(each.detects_unknown for each in plan.scorers):
            utterances = rows.held_out(
                scores, np.logical_and.reduce([whole, *map(usable.__getitem__, scorers)])
            )
            save_arrays(folder / Path(flatness_file(name)).name, fit_flatness(calibration, utterances))

    for system in plan.fitted_systems:
        name, scores = system.scorer, likelihoods[system.scorer]
        if system.classifier:
            classifier, scores = fit_classifier(
                system.classifier, raw[name], rows, usable[name], len(plan.languages), settings
            )
            save_arrays(folder / f"{system.name}.npz", classifier)
        keep(
            system.name,
            fit_calibration(rows.held_out([scores], usable[name]), offsets=False),
            [scores],
            [name],
        )
    if plan.fuses:
        members, calibration = fit_fusion(likelihoods, usable, list(held_out), rows)
        save_json(folder / "fusion.json", members)
        keep(FUSION, calibration, [likelihoods[name] for name in members], members)
        step.say(f"fusion uses {', '.join(members)}")


if __name__ == "__main__":
    run_step(main, __doc__, [LANG, LINEAR, SCORES, BIAS, FEATURED_DATA], "classifiers")
