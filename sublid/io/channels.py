"""How users name a channel. Options and Python count from 0, and tables count from 1."""

import re

from sublid.errors import SublidError

_NAMES = {"left": 0, "right": 1, "a": 0, "b": 1}


def parse_channel(text: str, first: int) -> int:
    """The channel, counted from 0, that a name means, or a number in a place that counts from `first`."""
    if text.lower() in _NAMES:
        return _NAMES[text.lower()]
    if re.fullmatch(r"[0-9]{1,3}", text) and int(text) >= first:
        return int(text) - first
    advice = f"write {first}, left or A for the first channel, and {first + 1}, right or B for the second"
    if text == "0":
        raise SublidError(f"the channel is 0, but tables count from 1, unlike --channel; {advice}")
    raise SublidError(f"the channel {text!r} is not a number from {first}; {advice}")


def table_channel(cell: str, where: str) -> int | None:
    """An empty cell means all the channels."""
    try:
        return parse_channel(cell, 1) if cell else None
    except SublidError as error:
        raise SublidError(f"{where}: {error}") from None


def missing_channel(channels: int) -> str:
    """Why a recording cannot give a channel, in words that hold wherever the number came from."""
    from_0, from_1 = (
        f"{first} to {first + channels - 1}" if channels > 1 else f"just {first}" for first in (0, 1)
    )
    return (
        f"has only {channels} channel(s), and not the one asked for: --channel and Python count from 0 "
        f"({from_0}), and tables count from 1 ({from_1})"
    )
