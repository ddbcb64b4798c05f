"""Cuts speech into windows, so that as few as possible hold two voices. Frames here last 20 ms."""

from collections.abc import Callable

import numpy as np

from sublid.arrays import Bools, Floats, Ints

FRAME_SECONDS = 0.02

# In frames.
_TARGET_LENGTH = 500
_CONTEXT = 5
_CUT_REACH = 50
_SHORTEST_TURN = 90
_COMPARED = 300  # on each side of a change
_STRIDE = 10
_LONGEST_PAUSE = 100

# In nats for each dimension of the cepstra.
_CHANGE = 33.0
_PAUSE_BONUS = 0.06  # for each frame of a pause
_VARIANCE_FLOOR = 1e-2


def speech_windows(speech: Bools, cepstra: Callable[[Ints], Floats] | None = None) -> list[Ints]:
    """The frame numbers of each window, in order, from speech flags [T]. `cepstra` gives those of any frames.

    Speech keeps 0.1 s of context on either side, and the rest of each pause is dropped. What remains is cut
    where the voice changes. Each turn is shared evenly among the fewest windows of at most 10 s, and those
    cuts move to the deepest pause within a second, if there is one.
    """
    if not speech.any():
        return []
    nearby = np.convolve(speech, np.ones(2 * _CONTEXT + 1))[_CONTEXT:-_CONTEXT]
    kept = np.flatnonzero(nearby)
    changes = _changes(kept, cepstra(kept), nearby) if cepstra and len(kept) > 2 * _SHORTEST_TURN else []
    return [window for turn in np.split(kept, changes) for window in _evenly(turn, nearby)]


def _evenly(frames: Ints, nearby: Floats) -> list[Ints]:
    count = -(-len(frames) // _TARGET_LENGTH)
    cuts = np.arange(1, count) * len(frames) // count
    return np.split(frames, [_in_pause(frames, nearby, cut, _CUT_REACH) for cut in cuts.tolist()])


def _in_pause(frames: Ints, nearby: Floats, cut: int, reach: int) -> int:
    """The nearest place, within `reach` of a cut, that has the least speech around it."""
    places = cut + np.array(sorted(range(-reach, reach + 1), key=abs))
    after_pause = frames[places] - frames[places - 1] > 1
    return int(places[(nearby[frames[places]] - after_pause).argmin()])


def _changes(frames: Ints, cepstra: Floats, nearby: Floats) -> list[int]:
    """Cuts at the clearest change, and then each side again."""
    cuts = np.arange(_SHORTEST_TURN, len(frames) - _SHORTEST_TURN + 1, _STRIDE)
    if not len(cuts) or (margins := _margins(frames, cepstra, cuts)).max() <= 0:
        return []
    cut = _in_pause(frames, nearby, int(cuts[margins.argmax()]), _STRIDE)
    gaps = np.diff(frames[cut - _CUT_REACH - 1 : cut + _CUT_REACH])
    if gaps.max() > _LONGEST_PAUSE // 2:  # or a few words would belong to the turn beyond that gap
        cut += int(gaps.argmax()) - _CUT_REACH
    before = _changes(frames[:cut], cepstra[:cut], nearby)
    after = [cut + each for each in _changes(frames[cut:], cepstra[cut:], nearby)]
    if before and after:  # the middle of a turn stands out too, while the turns around it are in view
        between = slice(before[-1] + (cut - before[-1]) % _STRIDE, after[0])
        if _margins(frames[between], cepstra[between], np.array([cut - between.start]))[0] <= 0:
            return [*before, *after]
    return [*before, cut, *after]


def _margins(frames: Ints, cepstra: Floats, cuts: Ints) -> Floats:
    """Above 0 where the voice changes. A pause makes that likelier."""
    pauses = np.minimum(frames[cuts + _STRIDE // 2] - frames[cuts - _STRIDE // 2] - _STRIDE, _LONGEST_PAUSE)
    return change_scores(cepstra, cuts) / cepstra.shape[1] + _PAUSE_BONUS * pauses - _CHANGE


def change_scores(cepstra: Floats, cuts: Ints) -> Floats:
    """The log-likelihood that cepstra [T, D] gain from a Gaussian on each side of a cut, in place of one.

    The cuts are multiples of 10 frames, and frames after the last multiple are left out.
    """
    size = cepstra.shape[1]
    rows = np.ones((len(cepstra) // _STRIDE * _STRIDE, size + 1))
    rows[:, 1:] = cepstra[: len(rows)] - cepstra.mean(axis=0)
    blocks = rows.reshape(-1, _STRIDE, size + 1)
    moments = np.concatenate([np.zeros((1, size + 1, size + 1)), (blocks.mT @ blocks).cumsum(axis=0)])
    floor = np.diag([0, *[_VARIANCE_FLOOR] * size])

    def cost(first: Ints, end: Ints) -> Floats:
        """The moments of [1, x] have the determinant of the covariance of x."""
        means = (moments[end // _STRIDE] - moments[first // _STRIDE]) / (end - first)[:, None, None]
        return (end - first) * np.log(np.linalg.cholesky(means + floor).diagonal(axis1=1, axis2=2)).sum(
            axis=1
        )

    first, end = np.maximum(cuts - _COMPARED, 0), np.minimum(cuts + _COMPARED, len(rows))
    return cost(first, end) - cost(first, cuts) - cost(cuts, end)
