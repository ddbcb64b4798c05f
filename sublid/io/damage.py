"""What happens when only part of a recording can be read."""

from dataclasses import dataclass

from sublid.io.source import AudioError


@dataclass
class Damage:
    """Hears of faults from a decoder, which then goes on. `reason` is the first; `strict` refuses the grave ones."""

    strict: bool
    reason: str | None = None

    def report(self, reason: str, grave: bool = True) -> None:
        if grave and self.strict:
            raise AudioError(reason)
        self.reason = self.reason or reason

    def check_length(self, present: float, stated: float, slack: float = 0, grave: bool = True) -> None:
        """All three are in one unit. A loss of under 1% is never grave."""
        if present < stated - slack:
            share = min(present / stated, 0.99)
            self.report(
                f"is truncated: it holds {share:.0%} of the audio that its header states",
                grave and share < 0.99,
            )
