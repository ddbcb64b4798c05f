"""The figures of a run that come from its scores and units, and not from its posteriors."""

from typing import Any

import numpy as np

from sublid.backends.bias import sum_branches
from sublid.evaluation.branch_study import study_branches
from sublid.evaluation.phone_accuracy import phone_accuracy
from sublid.io.archive import Archive
from sublid.io.store import load_json
from sublid.items import Item
from sublid.stages.archives import archive
from sublid.stages.features import speech_of
from sublid.stages.scores import FACTS, phones_of, score_matrix
from sublid.systems.tokenizers import Tokenizer
from sublid.workflow.job import Job


def add_score_studies(job: Job, wholes: list[Item], results: dict[str, Any]) -> None:
    """Accuracy with and without bias removal, and for each combination of parallel branches."""
    settings, labels = job.settings, speech_of(job).labels(wholes)
    splits = np.array([item.split for item in wholes])
    spoken = np.array([item.speech_seconds > 0 for item in wholes])
    biases, scorers = (
        load_json(job.input("bias") / "bias.json"),
        {each.name: each for each in job.plan.scorers},
    )
    for system in job.plan.systems:
        scorer, entry = scorers[system.scorer], results["systems"][system.name]
        if system.classifier or not scorer.has_bias:
            continue
        raw = score_matrix(job, "scores", scorer.name, wholes)
        corrected = (raw - biases[scorer.name]) * spoken[:, None]
        for key, scores in (
            ("accuracy_with_bias_removal", corrected),
            ("accuracy_without_bias_removal", raw),
        ):
            right = (sum_branches(scores, len(job.plan.languages)).argmax(axis=1) == labels) & spoken
            entry[key] = float(right[splits == "test"].mean())
        if scorer.is_parallel and settings.channel_study and settings.fit_on in splits:
            entry["channel_study"] = study_branches(
                [tokenizer.name for tokenizer in scorer.tokenizers],
                corrected if settings.remove_bias else raw,
                labels,
                spoken & (splits == settings.fit_on),
                {"train_accuracy": splits == "train", "accuracy": splits == "test"},
                settings.shrinkage,
            )


def describe_phones(job: Job, tokenizer: Tokenizer, wholes: list[Item]) -> dict[str, Any]:
    facts: dict[str, Any] = load_json(job.input("pronunciations") / tokenizer.name / "summary.json")
    known = archive(
        job, "pronunciations", f"{tokenizer.name}/{'labels' if facts['timed'] else 'transcripts'}"
    )
    tested = [item.id for item in wholes if item.split == "test" and item.id in known]

    def accuracy(decoded: Archive) -> float | None:
        pairs = ((known[key], decoded[key]) for key in tested if key in decoded)
        return phone_accuracy((own[:, 2] if facts["timed"] else own, found) for own, found in pairs)

    if tokenizer in job.plan.decoded_tokenizers:
        facts["phone_accuracy"] = accuracy(archive(job, "tokens", f"{tokenizer.name}/units"))
    names = {scorer.name: phones_of(scorer.name, tokenizer) for scorer in job.plan.scorers}
    facts["constrained_phone_accuracy"] = {
        scorer: accuracy(archive(job, "scores", name))
        for scorer, name in names.items()
        if (job.input("scores") / f"{name}.scp").exists()
    }
    facts.update(load_json(job.input("scores") / FACTS).get(tokenizer.language, {}))
    return facts
