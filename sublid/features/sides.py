"""Tells the channels of one sound, which are mixed, from the sides of a call, which are heard apart."""

import numpy as np

from sublid.arrays import Floats
from sublid.io.mixing import mixed

_FRAME_RATE = 50
_LAG = 2  # frames
_SILENT = 1e-6  # of the strongest channel's power
_ALIKE = 0.55


def find_sides(channels: Floats, sample_rate: int) -> list[tuple[int | None, Floats]]:
    """Each separate sound in samples [C, S], with its channel; None for a mix of several, or the only one.

    Channels hold one sound if their levels rise and fall together, which a delay, a filter or an inverted
    wire does not hide.
    """
    size = sample_rate // _FRAME_RATE
    if len(channels) == 1 or channels.shape[1] < _FRAME_RATE // 2 * size:
        return [(None, mixed(channels))]
    power = channels[:, : channels.shape[1] // size * size].reshape(len(channels), -1, size).var(axis=2)
    total, levels = power.mean(axis=1), power.astype(np.float64) ** 0.25
    changes = levels[:, _LAG:] - levels[:, :-_LAG]
    changes /= np.linalg.norm(changes, axis=1, keepdims=True) + 1e-30
    groups: list[list[int]] = []
    for channel in np.argsort(-total, kind="stable").tolist():
        if groups and total[channel] <= _SILENT * total.max():
            break
        alike = next((group for group in groups if changes[group[0]] @ changes[channel] > _ALIKE), None)
        if alike is None:
            groups.append([channel])
        else:
            alike.append(channel)
    return [
        (group[0], channels[group[0]]) if len(group) == 1 else (None, mixed(channels[group]))
        for group in sorted(map(sorted, groups))
    ]
