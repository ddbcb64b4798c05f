"""What one system, under a user's options, makes of some pooled speech."""

from dataclasses import dataclass

import numpy as np

from sublid.arrays import Floats
from sublid.backends.calibration import log_softmax
from sublid.systems.decisions import Decider
from sublid.systems.windows import Pool

_NOVELTY_SCALE = 12.0  # turns a detector's margin into log-odds
_RULED_OUT_LEAD = 4.0  # nats by which another language must beat all the allowed ones


@dataclass(frozen=True)
class Opinion:
    """`log_posteriors` [N] are under equal priors, and `novelty` is the log-odds of a language outside the N."""

    log_posteriors: Floats
    novelty: float

    def with_unknown(self) -> Floats:
        """[N + 1], with an unknown language last. That comes first exactly when the speech is novel."""
        return np.append(self.log_posteriors, self.log_posteriors.max() + self.novelty)


@dataclass(frozen=True)
class Judge:
    """`log_priors` [N] are minus infinity for the languages that are ruled out."""

    decider: Decider
    system: str
    log_priors: Floats
    force: bool = False

    def opinion(self, pool: Pool) -> Opinion:
        raw = {name: scores[None] for name, scores in pool.scores.items()}
        seconds = np.array([pool.speech_seconds])
        novelty = max(_NOVELTY_SCALE * pool.novelty, float(self.decider.novelty(raw, seconds)[0]))
        return Opinion(self.decider.log_posteriors(self.system, raw, seconds)[0], novelty)

    def posteriors(self, opinion: Opinion) -> Floats:
        """[N], under the priors."""
        return np.exp(log_softmax(opinion.log_posteriors + self.log_priors))

    def unknown_odds(self, opinion: Opinion) -> float:
        """The log-odds that the speech is in none of the allowed languages."""
        allowed, scores = np.isfinite(self.log_priors), opinion.log_posteriors
        lead = scores[~allowed].max(initial=-np.inf) - scores[allowed].max()
        return max(opinion.novelty, float(lead) - _RULED_OUT_LEAD)

    def answer(self, opinion: Opinion) -> int | None:
        """The language's number, or None for an unknown one."""
        if not self.force and self.unknown_odds(opinion) > 0:
            return None
        return int(self.posteriors(opinion).argmax())

    def score(self, opinion: Opinion, answer: int | None) -> float:
        if answer is None:
            return float(np.exp(-np.logaddexp(0, -self.unknown_odds(opinion))))
        return float(self.posteriors(opinion)[answer])
