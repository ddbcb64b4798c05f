#!/usr/bin/env python3
"""Stage 8: Zissman's bias of each score (3.13), and the scores with it removed."""

from sublid.backends.bias import estimate_bias
from sublid.io.archive import write_archive
from sublid.io.store import save_json
from sublid.items import WHOLE
from sublid.running.files import is_scored, labels_of, raw_scores, spoken_items
from sublid.running.step import Step, run_step


def main(step: Step) -> None:
    folder = step.output("exp/bias")
    items = [item for item in spoken_items(step) if is_scored(step, item)]
    fitted = [item.view == WHOLE and item.split == step.settings.fit_on for item in items]
    labels, biases = labels_of(step, items), {}
    for score in step.plan.scores:
        raw = raw_scores(step, score.name, items)
        # A linear back end is trained on all languages at once and has no bias.
        biases[score.name] = estimate_bias(raw[fitted], labels[fitted]) * (not score.is_linear)
        write_archive(folder / score.name, zip((item.id for item in items), raw - biases[score.name]))
    write_archive(folder / "bias", biases.items())
    save_json(folder / "bias.json", {name: bias.tolist() for name, bias in biases.items()})


if __name__ == "__main__":
    run_step(main, __doc__)
