#!/usr/bin/env python3
"""Stage 10: results.json, with every system's figures, and scores.tsv, with every utterance's posteriors."""

from typing import Any

import numpy as np

from sublid.backends.bias import sum_branches
from sublid.evaluation.branch_study import study_branches
from sublid.evaluation.phone_accuracy import phone_accuracy
from sublid.evaluation.results import summarise, write_scores
from sublid.io.store import load_json, save_json
from sublid.items import WHOLE, Item
from sublid.running.files import archive, labels_of, log_posteriors_of, raw_scores, score_matrix
from sublid.running.step import Step, run_step
from sublid.settings import shareable
from sublid.systems.plan import FUSION, Tokenizer, tokenizers_of


def add_score_studies(step: Step, wholes: list[Item], results: dict[str, Any]) -> None:
    """Accuracy with and without bias removal, and for each combination of channels."""
    settings, labels = step.settings, labels_of(step, wholes)
    splits = np.array([item.split for item in wholes])
    spoken = np.array([item.speech_seconds > 0 for item in wholes])
    for system in step.plan.systems:
        if system.classifier or system.score.is_linear:
            continue
        entry, name = results["systems"][system.name], system.name
        raw, corrected = (
            raw_scores(step, name, wholes),
            score_matrix(archive(step, f"exp/bias/{name}"), wholes),
        )
        for key, scores in (
            ("accuracy_with_bias_removal", corrected),
            ("accuracy_without_bias_removal", raw),
        ):
            right = (sum_branches(scores, len(step.plan.languages)).argmax(axis=1) == labels) & spoken
            entry[key] = float(right[splits == "test"].mean())
        if system.score.method == "parallel-lm" and settings.channel_study:
            entry["channel_study"] = study_branches(
                [tokenizer.name for tokenizer in system.score.tokenizers],
                corrected if settings.remove_bias else raw,
                labels,
                spoken & (splits == settings.fit_on),
                {"train_accuracy": splits == "train", "accuracy": splits == "test"},
                settings.shrinkage,
            )


def describe_phones(step: Step, tokenizer: Tokenizer, wholes: list[Item]) -> dict[str, Any]:
    facts = load_json(step.input("data/pronunciations") / tokenizer.name / "summary.json")
    if tokenizer in step.plan.decoded_tokenizers:
        known = archive(
            step, f"data/pronunciations/{tokenizer.name}/{'labels' if facts['timed'] else 'transcripts'}"
        )
        decoded = archive(step, f"exp/tokens/{tokenizer.name}/units")
        keys = [
            item.id for item in wholes if item.split == "test" and item.id in known and item.id in decoded
        ]
        facts["phone_accuracy"] = phone_accuracy(
            (known[key][:, 2] if facts["timed"] else known[key], decoded[key]) for key in keys
        )
    if tokenizer in tokenizers_of(step.plan.scores, "constrained-segments"):
        facts |= load_json(step.input("exp/phonotactics") / tokenizer.name / "summary.json")
        facts["decoded_segment_share"] = load_json(step.input("exp/scores") / "segment_shares.json")[
            tokenizer.language
        ]
    return dict(facts)


def main(step: Step) -> None:
    plan = step.plan
    items, log_posteriors = log_posteriors_of(step)
    wholes = [item for item in items if item.view == WHOLE]
    results = summarise(plan.languages, items, log_posteriors, step.settings.cut_seconds)
    add_score_studies(step, wholes, results)
    if plan.fuses:
        results["systems"][FUSION]["members"] = load_json(step.input("exp/classifiers") / "fusion.json")
    results["phones"] = {
        tokenizer.language: describe_phones(step, tokenizer, wholes) for tokenizer in plan.phone_tokenizers
    }
    results["control"] = load_json(step.input("exp/control") / "control.json")
    results["warnings"] = step.earlier_warnings()
    results["settings"] = shareable(step.settings)
    save_json(step.output("exp/results.json", folder=False), results)
    write_scores(step.output("exp/scores.tsv", folder=False), plan.languages, items, log_posteriors)


if __name__ == "__main__":
    run_step(main, __doc__)
