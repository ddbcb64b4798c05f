"""The score of a front end whose network names languages itself."""

import numpy as np

from sublid.systems.scorers.base import Evidence, Heard, Scorer


class OwnLabels(Scorer):
    """The mean of the windows' log-posteriors, weighted by their speech. Nothing is fitted."""

    has_bias = False

    def evidence(self, heard: Heard) -> list[Evidence]:
        parts = heard.parts
        columns = parts.once(self, lambda: [parts.frontend.labels.index(name) for name in parts.languages])
        return [
            Evidence(window.weight * np.asarray(window.log_posteriors, np.float64)[columns], window.weight)
            for window in heard.piece.windows
        ]
