"""Timed labels as CTM and as Praat TextGrid. A tier is a sequence of (start, end, label), in seconds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from sublid.errors import SublidError
from sublid.io.text import escape, format_seconds, parse_seconds, read_fields, unescape

Span = tuple[float, float, str]


def ctm_text(name: str, tier: Iterable[Span], channel: int = 1) -> str:
    """Lines of `name channel start duration label`."""
    return "".join(
        f"{escape(name)} {channel} {format_seconds(start)} {format_seconds(end - start)} {escape(label)}\n"
        for start, end, label in tier
    )


def read_ctm(path: Path) -> dict[str, tuple[Span, ...]]:
    """Each name's tier, in time order."""
    tiers: dict[str, list[Span]] = {}
    for where, fields in read_fields(path):
        if fields[0].startswith((";;", "#")):
            continue
        if len(fields) not in (5, 6):
            raise SublidError(f"{where}: a CTM line is 'name channel start duration label'")
        start, duration = parse_seconds(fields[2], where), parse_seconds(fields[3], where)
        if start < 0 or duration < 0:
            raise SublidError(f"{where}: a start or a duration cannot be negative")
        span = (start, round(start + duration, 7), unescape(fields[4]))
        tiers.setdefault(unescape(fields[0]), []).append(span)
    return {name: tuple(sorted(tier)) for name, tier in tiers.items()}


def textgrid_text(tiers: Mapping[str, Sequence[Span]], duration: float = 0.0) -> str:
    """A TextGrid in Praat's long format that lasts `duration`, or to the last label if that is later."""
    duration = max([duration, *(end for tier in tiers.values() for _, end, _ in tier)])
    extent = ["xmin = 0", f"xmax = {format_seconds(duration)}"]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *extent]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for tier_number, (name, tier) in enumerate(tiers.items(), 1):
        intervals = list(_tile(tier, duration))
        body = ['class = "IntervalTier"', f"name = {_quoted(name)}", *extent]
        body.append(f"intervals: size = {len(intervals)}")
        for number, (start, end, label) in enumerate(intervals, 1):
            body += [
                f"intervals [{number}]:",
                f"    xmin = {format_seconds(start)}",
                f"    xmax = {format_seconds(end)}",
                f"    text = {_quoted(label)}",
            ]
        lines += [f"    item [{tier_number}]:", *(f"        {line}" for line in body)]
    return "\n".join(lines) + "\n"


def _tile(tier: Iterable[Span], duration: float) -> Iterator[Span]:
    """Praat's intervals have no gaps, no overlaps and no zero lengths."""
    reached = 0.0
    for start, end, label in [*sorted(tier), (duration, duration, "")]:
        start, end = round(start, 7), round(end, 7)
        if start > reached:
            yield reached, start, ""
            reached = start
        if end > reached:
            yield reached, end, label
            reached = end


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
