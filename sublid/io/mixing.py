"""Several channels as one."""

import numpy as np

from sublid.arrays import Floats


def mixed(channels: Floats) -> Floats:
    """(channels, frames) to (frames,), keeping the main channel's sound at its own level.

    A plain mean halves speech beside a silent channel and cancels it beside an inverted one. Here
    silent channels are left out, inverted ones are turned over, and the two sides of a call add up.
    """
    if len(channels) == 1:
        return channels[0]
    centred = channels - channels.mean(axis=1, keepdims=True)
    power = np.einsum("ij,ij->i", centred, centred).astype(np.float64)
    if not power.any():
        return channels[0]
    main = int(np.argmax(power >= 0.5 * power.max()))
    shared = np.einsum("ij,j->i", centred, centred[main]).astype(np.float64)
    signs = np.where(shared < -0.3 * np.sqrt(power * power[main]), -1.0, 1.0) * (power > 1e-4 * power[main])
    gain = max(1.0, round(float(signs @ shared / power[main]), 2))
    mono: Floats = np.einsum("i,ij->j", (signs / gain).astype(np.float32), channels)
    return mono
