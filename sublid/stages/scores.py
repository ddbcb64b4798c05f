"""Folders of score vectors and of log posteriors, with an archive for each scorer or system."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sublid.arrays import Floats
from sublid.backends.calibration import log_softmax
from sublid.evaluation.trials import with_sources
from sublid.io.store import load_json
from sublid.items import CUT, WHOLE, Item
from sublid.stages.archives import archive
from sublid.stages.features import speech_of
from sublid.systems.tokenizers import Tokenizer
from sublid.workflow.job import Job

NOVELTY, FACTS = "novelty.json", "facts.json"  # beside the scores
HELD_OUT = "held_out.json"  # beside the linear back ends
REASONS = "reasons.json"  # beside the posteriors


def phones_of(scorer: str, tokenizer: Tokenizer) -> str:
    """The archive, beside the scores, of what a scorer's own decoder made of the test utterances."""
    return f"phones/{scorer}/{tokenizer.name}"


def score_matrix(job: Job, kind: str, name: str, items: Sequence[Item]) -> Floats:
    """A row for each item from the input of this kind. Those without speech, or that are not scored, get zeros."""
    scores, speech = archive(job, kind, name), speech_of(job)
    nothing = np.zeros_like(scores[next(iter(scores))])
    found = (item.id in scores or (item.speech_seconds and speech.is_scored(item)) for item in items)
    return np.array([scores[item.id] if is_found else nothing for item, is_found in zip(items, found)])


def log_posteriors_of(job: Job) -> tuple[list[Item], dict[str, Floats]]:
    """The whole utterances and test cuts, and each system's log posteriors; uniform without speech."""
    plan, reasons = job.plan, load_json(job.input("posteriors") / REASONS)
    items = [
        replace(item, reason=reasons[item.id]) if item.id in reasons else item
        for item in speech_of(job).items
        if item.view in (WHOLE, CUT) and item.language in plan.languages
    ]
    posteriors = {
        name: log_softmax(score_matrix(job, "posteriors", name, items)) for name in plan.system_names
    }
    return with_sources(items, job.utterances(audio=False)), posteriors
