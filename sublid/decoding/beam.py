"""Beam search under an n-gram of any order, over units that are chains of HMM states.

An instance is a unit together with the history that follows it, which one n-gram node names.
Back-off is exact: a unit that a history lists is never reached through a shorter one.
"""

from typing import NamedTuple

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.decoding.viterbi import NONE
from sublid.kernels import kernel


class Network(NamedTuple):
    """Chains [U, longest] of columns of the state scores, and an n-gram with its weights applied."""

    chains: Ints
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
    """A row an instance: its node, the span of live states, and their scores and links."""

    node: Ints
    low: Ints
    high: Ints
    score: Floats
    link: Ints


@kernel
def _make_active(rows: int, longest: int) -> _Active:
    node, low, high = np.empty(rows, np.int32), np.empty(rows, np.int32), np.empty(rows, np.int32)
    return _Active(node, low, high, np.empty((rows, longest)), np.empty((rows, longest), np.int32))


@kernel
def search_beam(scores: Floats, net: Network, beam: float, rows: int, links: int) -> tuple[Ints, Ints, float]:
    """The best units, their end frames and the path's score, for state scores [T >= 3, S].

    Gives no units if it needs more than `rows` instances or `links` unit ends.
    """
    num_frames, num_units = len(scores), len(net.lengths)
    now, spare = _make_active(rows, net.chains.shape[1]), _make_active(rows, net.chains.shape[1])
    row_of = np.full(len(net.unit), -1, np.int32)
    trail = np.empty((links, 3), np.int32)  # node, end frame and previous link of each finished unit
    trail_score = np.empty(links)
    listed = np.full(num_units, -1, np.int32)
    count, first_link, num_links, threshold = 0, 0, 0, NONE / 2
    for t in range(num_frames):
        frame, frames_left = scores[t], num_frames - t
        count, top = _advance(frame, net, now, count, spare, row_of, threshold, frames_left)
        now, spare = spare, now
        for u in range(num_units if t == 0 else 0):
            if net.lengths[u] <= frames_left:
                score = net.first[u] + frame[net.chains[u, 0]]
                count, top = _enter(now, count, row_of, u + 1, score, -1), max(top, score)
        count, top = _expand(
            frame,
            net,
            now,
            count,
            row_of,
            trail,
            trail_score,
            first_link,
            num_links,
            listed,
            top,
            beam,
            frames_left,
        )
        if count + num_units > rows or num_links + count > links:
            return np.empty(0, np.int32), np.empty(0, np.int32), NONE
        threshold, first_link = max(top - beam, NONE / 2), num_links
        for row in range(count):
            u = net.unit[now.node[row]]
            last = net.lengths[u] - 1
            if now.high[row] == last and now.score[row, last] >= threshold:
                trail[num_links, 0], trail[num_links, 1] = now.node[row], t + 1
                trail[num_links, 2] = now.link[row, last]
                trail_score[num_links] = now.score[row, last] + net.leave[net.chains[u, last]]
                num_links += 1
    link = first_link + np.argmax(trail_score[first_link:num_links])
    total, k = trail_score[link], num_frames
    units, ends = np.empty(num_frames, np.int32), np.empty(num_frames, np.int32)
    while link >= 0:
        k -= 1
        units[k], ends[k], link = net.unit[trail[link, 0]], trail[link, 1], trail[link, 2]
    return units[k:], ends[k:], total


@kernel
def _advance(
    frame: Floats,
    net: Network,
    old: _Active,
    count: int,
    new: _Active,
    row_of: Ints,
    threshold: float,
    frames_left: int,
) -> tuple[int, float]:
    """Moves the instances within `threshold` one frame on, from `old` to `new`."""
    kept, top = 0, NONE
    for row in range(count):
        node, low, high = old.node[row], old.low[row], old.high[row]
        while low <= high and old.score[row, low] < threshold:
            low += 1
        while low <= high and old.score[row, high] < threshold:
            high -= 1
        u = net.unit[node]
        begin, end = max(low, net.lengths[u] - frames_left), min(high + 1, net.lengths[u] - 1)
        if low > high or begin > end:
            row_of[node] = -1
            continue
        for j in range(begin, end + 1):
            column = net.chains[u, j]
            stay = old.score[row, j] + net.stay[column] if j <= high else NONE
            enter = old.score[row, j - 1] + net.leave[net.chains[u, j - 1]] if j > low else NONE
            new.link[kept, j] = old.link[row, j - (enter > stay or j > high)]
            new.score[kept, j] = max(stay, enter) + frame[column]
            top = max(top, new.score[kept, j])
        new.node[kept], new.low[kept], new.high[kept], row_of[node] = node, begin, end, kept
        kept += 1
    return kept, top


@kernel
def _enter(now: _Active, count: int, row_of: Ints, node: int, score: float, link: int) -> int:
    """Offers `score` to the first state of an instance; gives the new number of instances."""
    row = row_of[node]
    if row < 0:
        row, count = count, count + 1
        row_of[node], now.node[row], now.low[row], now.high[row] = row, node, 1, 0
    for j in range(now.low[row]):
        now.score[row, j] = NONE
    now.low[row] = 0
    if score > now.score[row, 0]:
        now.score[row, 0], now.link[row, 0] = score, link
    return count


@kernel
def _expand(
    frame: Floats,
    net: Network,
    now: _Active,
    count: int,
    row_of: Ints,
    trail: Ints,
    trail_score: Floats,
    first_link: int,
    num_links: int,
    listed: Ints,
    top: float,
    beam: float,
    frames_left: int,
) -> tuple[int, float]:
    """Starts every unit that may follow those that ended on the previous frame."""
    if first_link == num_links:
        return count, top
    num_units = len(net.lengths)
    opening = np.empty(num_units)
    best_unigram = NONE
    for u in range(num_units):
        opening[u] = frame[net.chains[u, 0]] if net.lengths[u] <= frames_left else NONE
        best_unigram = max(best_unigram, opening[u] + net.log_prob[u + 1])
    for link in range(first_link, num_links):
        if count + num_units > len(now.node):
            break
        history, base = trail[link, 0], trail_score[link]
        while history > 0 or base + best_unigram >= top - beam:
            for node in range(net.children[history], net.children[history + 1]):
                u = net.unit[node]
                score = base + net.log_prob[node] + opening[u]
                if score >= max(top - beam, NONE / 2) and listed[u] != link:
                    count, top = _enter(now, count, row_of, net.state[node], score, link), max(top, score)
                listed[u] = link
            if history == 0:
                break
            history, base = net.suffix[history], base + net.backoff[history]
    return count, top
