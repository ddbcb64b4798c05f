#!/usr/bin/env python3
"""Stage 8: Zissman's bias of each score (3.13), and the scores with it removed."""

from sublid.backends.bias import estimate_bias
from sublid.io.archive import write_archive
from sublid.io.store import save_json
from sublid.items import WHOLE
from sublid.stages.features import speech_of
from sublid.stages.scores import score_matrix
from sublid.workflow.command import run_step
from sublid.workflow.inputs import FEATURED_DATA, LANG, SCORES
from sublid.workflow.step import Step

VERSION = 1


def main(step: Step) -> None:
    folder, speech = step.output(), speech_of(step)
    items = [item for item in speech.spoken if speech.is_scored(item)]
    fitted = [item.view == WHOLE and item.split == step.settings.fit_on for item in items]
    biases = {}
    for scorer in step.plan.fitted_scorers:
        labels = speech.fitted_labels([item for item, is_fitted in zip(items, fitted) if is_fitted])
        raw = score_matrix(step, "scores", scorer.name, items)
        biases[scorer.name] = estimate_bias(raw[fitted], labels) * scorer.has_bias
        write_archive(folder / scorer.name, zip((item.id for item in items), raw - biases[scorer.name]))
    write_archive(folder / "bias", biases.items())
    save_json(folder / "bias.json", {name: bias.tolist() for name, bias in biases.items()})


if __name__ == "__main__":
    run_step(main, __doc__, [LANG, SCORES, FEATURED_DATA], "bias")
