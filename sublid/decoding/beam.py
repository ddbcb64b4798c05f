"""Beam search under an n-gram of any order, over units that are chains of HMM states.

An instance is a unit together with the history that follows it, which one n-gram node names.
Back-off is exact: a unit that a history lists is never reached through a shorter one.
"""

from typing import NamedTuple

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.decoding.viterbi import NONE
from sublid.kernels import borrowed, kernel, subroutine
from sublid.lm.ngram import find_child

_NODE, _END, _PREVIOUS = range(3)  # the columns of the trail, which has a row for each finished unit
_TRAIL_ROWS = 256


class Network(NamedTuple):
    """Chains [U, longest] of columns of the state scores, and an n-gram with its weights applied.

    States have the same number in `tails` [U, longest] if the rest of their chains is the same.
    """

    chains: Ints
    tails: Ints
    lengths: Ints
    stay: Floats
    leave: Floats
    first: Floats
    unit: Ints
    log_prob: Floats
    suffix: Ints
    backoff: Floats
    children: Ints
    state: Ints


class _Active(NamedTuple):
    """Rows from 1: an instance's node, the span of its live states, and their scores and trail links."""

    node: Ints
    low: Ints
    high: Ints
    score: Floats
    link: Ints
    row_of: Ints


class _Arrivals(NamedTuple):
    """Rows from 1: finished units at their own history, or backed off to it from a `longer` one.

    Those at one history form a list through `following`, which starts with the `best`.
    """

    history: Ints
    longer: Ints
    link: Ints
    following: Ints
    score: Floats
    best: Ints


class BeamSearch:
    """Keeps states within `beam` of a frame's best, and finished units within `end_beam` of its best one.

    Units that end together have the same sounds ahead, and only their histories could reorder them,
    so `end_beam` can be much the narrower. A state that far behind another with the same tail would
    end that far behind, and is dropped at once.
    """

    def __init__(self, net: Network, beam: float, end_beam: float) -> None:
        self._net, self._beams = net, (float(beam), float(end_beam))
        self._idle: list[tuple[_Active, _Arrivals, Floats]] = []

    def __call__(self, scores: Floats) -> tuple[Ints, Ints, float]:
        """The best units, their end frames and the path's score, for state scores [T >= 3, S]."""
        try:
            tables = self._idle.pop()
        except IndexError:
            tables = self._make_tables()
        found = _search(scores, self._net, *tables, *self._beams)
        self._idle.append(tables)
        return found

    def _make_tables(self) -> tuple[_Active, _Arrivals, Floats]:
        """Room for every instance at once. Only the pages that a search touches take memory."""
        net, depth, node = self._net, 1, len(self._net.unit) - 1
        while node:
            depth, node = depth + 1, net.suffix[node]
        rows = int(net.state.max()) + 1
        nodes, low, high, row_of, best = np.zeros((5, rows), np.int32)
        history, longer, link, following = np.empty((4, depth * rows), np.int32)
        states = (rows, net.chains.shape[1])
        return (
            _Active(nodes, low, high, np.empty(states), np.empty(states, np.int32), row_of),
            _Arrivals(history, longer, link, following, np.empty(depth * rows), best),
            np.empty(rows),
        )


@kernel
def _search(
    scores: Floats,
    net: Network,
    active: _Active,
    arrivals: _Arrivals,
    ended: Floats,
    beam: float,
    end_beam: float,
) -> tuple[Ints, Ints, float]:
    net, active, arrivals = borrowed(net), borrowed(active), borrowed(arrivals)
    num_frames, opening = len(scores), np.empty(len(net.lengths))
    trail: Ints = np.empty((_TRAIL_ROWS, 3), np.int32)
    leaders, floors = np.empty(net.tails.max() + 1), np.empty(net.tails.max() + 1)
    count, first_link, num_links = 0, 0, 0
    for t in range(num_frames):
        count = _advance(scores[t], net, active, count, floors, leaders, num_frames - t)
        for u in range(len(opening)):
            opening[u] = scores[t, net.chains[u, 0]] if net.lengths[u] <= num_frames - t else NONE
            if t == 0 and opening[u] > NONE:
                count = _enter(active, count, u + 1, net.first[u] + opening[u], -1)
                leaders[net.tails[u, 0]] = net.first[u] + opening[u]
        num_arrivals = _back_off(net, arrivals, trail, ended, first_link, num_links)
        count = _start_units(
            opening, net, arrivals, num_arrivals, active, count, _threshold(leaders, beam), leaders, end_beam
        )
        threshold = _threshold(leaders, beam)
        for tail in range(len(leaders)):
            floors[tail] = max(threshold, leaders[tail] - end_beam)
        if num_links + count > len(trail):
            trail, num_links = _collect(trail[:num_links], active, count)
        first_link = num_links
        num_links = _end_units(net, active, count, trail, ended, first_link, t + 1, threshold, end_beam)
    if num_links == first_link:
        raise ValueError("the state scores are out of range")
    for row in range(1, count + 1):
        active.row_of[active.node[row]] = 0  # the tables serve the next search too
    best = 0
    for i in range(num_links - first_link):
        best = i if ended[i] > ended[best] else best
    units, ends = np.empty(num_frames, np.int32), np.empty(num_frames, np.int32)
    link, k = first_link + best, num_frames
    while link >= 0:
        k -= 1
        units[k], ends[k], link = net.unit[trail[link, _NODE]], trail[link, _END], trail[link, _PREVIOUS]
    return units[k:], ends[k:], ended[best]


@subroutine
def _threshold(leaders: Floats, beam: float) -> float:
    top = NONE
    for tail in range(len(leaders)):
        top = max(top, leaders[tail])
    return max(top - beam, NONE / 2)


@subroutine
def _advance(
    frame: Floats,
    net: Network,
    active: _Active,
    count: int,
    floors: Floats,
    leaders: Floats,
    frames_left: int,
) -> int:
    """Moves on by one frame the states that reach their tail's floor and can still finish.

    Closes up the rows, and notes each tail's best score in `leaders`; gives the rows' count.
    """
    for tail in range(len(leaders)):
        leaders[tail] = NONE
    kept, score, link = 0, active.score, active.link
    for row in range(1, count + 1):
        node, low, high = active.node[row], active.low[row], active.high[row]
        u = np.uint32(net.unit[node])
        while low <= high and score[row, low] < floors[net.tails[u, low]]:
            low += 1
        while low <= high and score[row, high] < floors[net.tails[u, high]]:
            high -= 1
        begin, end = max(low, net.lengths[u] - frames_left), min(high + 1, net.lengths[u] - 1)
        if low > high or begin > end:
            active.row_of[node] = 0
            continue
        kept += 1
        enter, entered = NONE, np.int32(-1)
        for j in range(np.uint32(low), np.uint32(end + 1)):
            column, tail = net.chains[u, j], net.tails[u, j]
            old, stayed = score[row, j] if j <= high else NONE, link[row, j]
            stay = old + net.stay[column]
            link[kept, j] = stayed if (stay >= enter) & (j <= high) else entered
            score[kept, j] = new = max(stay, enter) + frame[column]
            leaders[tail] = max(leaders[tail], new if j >= begin else NONE)
            enter, entered = old + net.leave[column], stayed
        active.node[kept], active.low[kept], active.high[kept], active.row_of[node] = node, begin, end, kept
    return kept


@subroutine
def _enter(active: _Active, count: int, node: int, score: float, link: int) -> int:
    """Offers `score` to the first state of an instance; gives the new number of instances."""
    row = active.row_of[node]
    if row == 0:
        row = count = count + 1
        active.row_of[node], active.node[row], active.low[row], active.high[row] = row, node, 1, 0
    for j in range(active.low[row]):
        active.score[row, j], active.link[row, j] = NONE, -1
    active.low[row] = 0
    if score > active.score[row, 0]:
        active.score[row, 0], active.link[row, 0] = score, link
    return count


@subroutine
def _end_units(
    net: Network,
    active: _Active,
    count: int,
    trail: Ints,
    ended: Floats,
    first_link: int,
    end: int,
    threshold: float,
    end_beam: float,
) -> int:
    """Adds the units that finish here to the trail, and their scores to `ended`; gives its new length."""
    top, found = NONE, 0
    for row in range(1, count + 1):
        u = net.unit[active.node[row]]
        last = net.lengths[u] - 1
        if active.high[row] == last and active.score[row, last] >= threshold:
            ended[found] = active.score[row, last] + net.leave[net.chains[u, last]]
            trail[first_link + found, _NODE] = active.node[row]
            trail[first_link + found, _PREVIOUS] = active.link[row, last]
            top, found = max(top, ended[found]), found + 1
    link = first_link
    for i in range(found):
        if ended[i] >= top - end_beam:
            ended[link - first_link] = ended[i]
            trail[link, _NODE], trail[link, _END] = trail[first_link + i, _NODE], end
            trail[link, _PREVIOUS] = trail[first_link + i, _PREVIOUS]
            link += 1
    return link


@subroutine
def _back_off(
    net: Network, arrivals: _Arrivals, trail: Ints, ended: Floats, first_link: int, num_links: int
) -> int:
    """Lists finished units at their histories, and the best of each at the next shorter; gives the count."""
    count = 0
    for link in range(first_link, num_links):
        history, longer, score = trail[link, _NODE], 0, ended[link - first_link]
        while True:
            count, best = count + 1, arrivals.best[history]
            arrivals.history[count], arrivals.longer[count] = history, longer
            arrivals.link[count], arrivals.score[count] = link, score
            if best and score <= arrivals.score[best]:
                arrivals.following[count], arrivals.following[best] = arrivals.following[best], count
                break
            arrivals.following[count], arrivals.best[history] = best, count
            if history == 0:
                break
            history, longer, score = net.suffix[history], history, score + net.backoff[history]
    return count


@subroutine
def _start_units(
    opening: Floats,
    net: Network,
    arrivals: _Arrivals,
    num_arrivals: int,
    active: _Active,
    count: int,
    threshold: float,
    leaders: Floats,
    end_beam: float,
) -> int:
    """Starts the units that each history lists, from the best arrival whose longer history does not."""
    for best in range(1, num_arrivals + 1):
        history = arrivals.history[best]
        if arrivals.best[history] != best:
            continue
        arrivals.best[history] = 0
        for node in range(net.children[history], net.children[history + 1]):
            u = net.unit[node]
            step, tail = net.log_prob[node] + opening[u], net.tails[u, 0]
            needed, chosen, row = max(threshold, leaders[tail] - end_beam) - step, 0, best
            if arrivals.score[best] < needed:
                continue
            while row and chosen != best:
                longer = arrivals.longer[row]
                if arrivals.score[row] >= needed and (
                    longer == 0 or not find_child(net.unit, net.children, longer, u)
                ):
                    needed, chosen = arrivals.score[row], row
                row = arrivals.following[row]
            if chosen:
                count = _enter(active, count, net.state[node], needed + step, arrivals.link[chosen])
                leaders[tail] = max(leaders[tail], needed + step)
    return count


@kernel
def _collect(trail: Ints, active: _Active, count: int) -> tuple[Ints, int]:
    """A roomy copy of the trail without the units that no live path goes through, and its length."""
    moved = np.zeros(len(trail) + 1, np.int32)  # the last entry stands for link -1
    for row in range(1, count + 1):
        for j in range(active.low[row], active.high[row] + 1):
            moved[active.link[row, j]] = 1
    kept = 0
    for link in range(len(trail) - 1, -1, -1):
        moved[trail[link, _PREVIOUS]] |= moved[link]
        kept += moved[link]
    copy = np.empty((4 * (kept + count) + _TRAIL_ROWS, 3), np.int32)
    moved[-1], kept = -1, 0
    for link in range(len(trail)):
        if moved[link]:
            copy[kept, _NODE], copy[kept, _END] = trail[link, _NODE], trail[link, _END]
            copy[kept, _PREVIOUS] = moved[trail[link, _PREVIOUS]]
            moved[link], kept = kept, kept + 1
    for row in range(1, count + 1):
        for j in range(active.low[row], active.high[row] + 1):
            active.link[row, j] = moved[active.link[row, j]]
    return copy, kept
