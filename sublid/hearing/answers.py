"""What `identify` returns."""

from dataclasses import dataclass, field

UNKNOWN = "unknown"  # the key in `shares` of speech in none of the languages


@dataclass(frozen=True)
class Span:
    """Speech from `start` to `end` seconds. `language` is None for an unknown one, and `score` is its posterior.

    `channel` counts from 0, and is None for mono audio and for channels that are mixed.
    """

    start: float
    end: float
    language: str | None
    score: float
    channel: int | None


@dataclass(frozen=True)
class Identification:
    """`language` has the largest of the `shares` of the speech. It is None, with a `reason`, when none is named.

    `scores` holds each language's posterior. `warning` says that a damaged file was read only in part.
    """

    language: str | None
    scores: dict[str, float] | None
    speech_seconds: float
    reason: str | None = None
    spans: list[Span] | None = None
    shares: dict[str, float] = field(default_factory=dict)
    warning: str | None = None
