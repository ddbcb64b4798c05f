"""The score of a front end whose network names languages itself."""

import numpy as np

from sublid.arrays import Floats
from sublid.systems.parts import Parts
from sublid.systems.scorers.base import Evidence, Heard, Scorer

_NO_LABEL = -100.0


class OwnLabels(Scorer):
    """The mean of the windows' log-posteriors, weighted by their speech. Nothing is fitted."""

    has_bias = False

    def evidence(self, heard: Heard) -> list[Evidence]:
        parts = heard.parts
        return [
            Evidence(window.weight * over_languages(parts, np.asarray(window.log_posteriors)), window.weight)
            for window in heard.piece.windows
        ]


def over_languages(parts: Parts, log_posteriors: Floats) -> Floats:
    """The front end's log-posteriors [..., labels] as [..., languages]. A language with no label has next to none."""
    columns = parts.once(
        over_languages, lambda: [parts.languages.index(name) for name in parts.frontend.labels]
    )
    placed = np.full((*log_posteriors.shape[:-1], len(parts.languages)), _NO_LABEL)
    placed[..., columns] = log_posteriors
    return placed
