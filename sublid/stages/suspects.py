"""The utterances whose labels a classifier that never heard their speakers disagrees with."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sublid.arrays import Floats
from sublid.items import WHOLE, Item
from sublid.systems.names import main_system
from sublid.systems.scorers.base import VectorScorer
from sublid.workflow.job import Job

COLUMNS = ("utterance", "split", "language", "heard", "language_posterior", "heard_posterior", "path")
_MOST_POSTERIOR = 0.25


def find_suspects(
    job: Job, items: Sequence[Item], log_posteriors: Mapping[str, Floats]
) -> list[dict[str, Any]]:
    """The least likely label first. Only a linear system can judge training speech, being cross-validated."""
    plan = job.plan
    linear = {scorer.name for scorer in plan.scorers if isinstance(scorer, VectorScorer)}
    judges = [system.name for system in plan.systems if system.name in linear]
    posteriors, suspects = (
        np.exp(log_posteriors[judges[-1] if judges else main_system(plan.system_names)]),
        [],
    )
    for item, row in zip(items, posteriors):
        if item.view == WHOLE and item.speech_seconds and (judges or item.split != "train"):
            own, heard = float(row[plan.languages.index(item.language)]), plan.languages[row.argmax()]
            if heard != item.language and own < _MOST_POSTERIOR:
                cells = (
                    item.id,
                    item.split,
                    item.language,
                    heard,
                    round(own, 6),
                    round(float(row.max()), 6),
                    item.path,
                )
                suspects.append(dict(zip(COLUMNS, cells)))
    return sorted(suspects, key=lambda suspect: suspect["language_posterior"])
