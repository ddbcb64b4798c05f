"""Maximum-likelihood segmentation (thesis 3.4.1.1)."""

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.kernels import kernel


def segment_at_rate(frames: Floats, segment_rate: float, frame_shift: float) -> Ints:
    """Cuts frames [T, D] into m = round(R t) segments of at most max(1 s, 4 / R); gives their ends."""
    longest = int(np.ceil(max(1.0, 4 / segment_rate) / frame_shift))
    count = min(max(round(segment_rate * len(frames) * frame_shift), 1), len(frames))
    return segment(frames, count, longest)


def segment(frames: Floats, num_segments: int, longest: int) -> Ints:
    """The ends b_1..b_m (b_m = T) that minimise (3.2) among segments of at most `longest` frames."""
    centred = frames - frames.mean(axis=0, dtype=np.float64)
    distortions = _distortions(np.ascontiguousarray(centred.T), min(longest, len(frames)))
    return _trellis(distortions, num_segments)


def centroids(frames: Floats, ends: Ints) -> Floats:
    """(3.3): the mean [m, D] of each segment."""
    starts = np.concatenate([[0], ends[:-1]])
    return (np.add.reduceat(frames, starts, axis=0) / (ends - starts)[:, None]).astype(np.float32)


@kernel
def _distortions(columns: Floats, longest: int) -> Floats:
    """(3.4), squared: entry [n, b] is the distortion of the n frames that end at boundary b."""
    dimensions, num_frames = columns.shape
    sums = np.zeros((dimensions, num_frames + 1))
    squares = np.zeros(num_frames + 1)
    for t in range(num_frames):
        squares[t + 1] = squares[t]
        for d in range(dimensions):
            sums[d, t + 1] = sums[d, t] + columns[d, t]
            squares[t + 1] += columns[d, t] ** 2
    distortions = np.zeros((longest + 1, num_frames + 1))
    for length in range(1, longest + 1):
        row = distortions[length, length:]
        for d in range(dimensions):
            after, before = sums[d, length:], sums[d]
            for b in range(len(row)):
                row[b] += (after[b] - before[b]) ** 2
        after = squares[length:]
        for b in range(len(row)):
            row[b] = after[b] - squares[b] - row[b] / length
    return distortions


@kernel
def _trellis(distortions: Floats, num_segments: int) -> Ints:
    """(3.5). A penalty for each segment proves most cells off the best path, so they are skipped."""
    longest, num_frames = distortions.shape[0] - 1, distortions.shape[1] - 1
    penalty = _balanced_penalty(distortions, num_segments)
    remaining, _ = _penalised_costs(distortions, penalty)
    bound = remaining[0] - penalty * num_segments
    slack = 1e-6 * (1 + abs(remaining[0]))
    best = np.empty((num_segments + 1, num_frames + 1))
    first, last = np.zeros(num_segments + 1, np.int64), np.zeros(num_segments + 1, np.int64)
    best[0, 0] = 0.0
    while not _fill(distortions, remaining, penalty, bound + slack, best, first, last):
        slack *= 8
    ends = np.empty(num_segments, np.int32)
    end = num_frames
    for i in range(num_segments, 0, -1):
        ends[i - 1] = end
        lowest, start = np.inf, 0
        for b in range(max(first[i - 1], end - longest), min(last[i - 1], end - 1) + 1):
            cost = best[i - 1, b] + distortions[end - b, end]
            if cost < lowest:
                lowest, start = cost, b
        end = start
    return ends


@kernel
def _fill(
    distortions: Floats,
    remaining: Floats,
    penalty: float,
    limit: float,
    best: Floats,
    first: Ints,
    last: Ints,
) -> bool:
    """Fills D(i, b) for b in first[i]..last[i], the cells that may lie on a path cheaper than `limit`."""
    longest, num_frames = distortions.shape[0] - 1, distortions.shape[1] - 1
    num_segments = len(first) - 1
    for i in range(1, num_segments + 1):
        left = num_segments - i
        low = max(first[i - 1] + 1, num_frames - left * longest)
        high = min(last[i - 1] + longest, num_frames - left)
        best[i, low : high + 1] = np.inf
        for length in range(1, longest + 1):
            begin, stop = max(low, first[i - 1] + length), min(high, last[i - 1] + length) + 1
            row, before, cost = best[i, begin:], best[i - 1, begin - length :], distortions[length, begin:]
            for b in range(stop - begin):
                row[b] = min(row[b], before[b] + cost[b])
        while low <= high and best[i, low] + remaining[low] - penalty * left > limit:
            low += 1
        while low <= high and best[i, high] + remaining[high] - penalty * left > limit:
            high -= 1
        if low > high:
            return False
        first[i], last[i] = low, high
    return True


@kernel
def _penalised_costs(distortions: Floats, penalty: float) -> tuple[Floats, int]:
    """The least distortion plus penalties from each boundary to the end, and the best path's length."""
    longest, num_frames = distortions.shape[0] - 1, distortions.shape[1] - 1
    costs, counts = np.zeros(num_frames + 1), np.zeros(num_frames + 1, np.int64)
    for b in range(num_frames - 1, -1, -1):
        lowest, end = np.inf, b
        for length in range(1, min(longest, num_frames - b) + 1):
            distortion = distortions[length, b + length]
            if distortion + costs[b + length] < lowest:
                lowest, end = distortion + costs[b + length], b + length
            elif distortion + costs[b + length] > lowest + penalty:
                break  # a longer segment loses to the same one cut here
        costs[b], counts[b] = lowest + penalty, counts[end] + 1
    return costs, counts[0]


@kernel
def _balanced_penalty(distortions: Floats, num_segments: int) -> float:
    """A penalty under which the free optimum has about `num_segments` segments; any value is correct."""
    longest, num_frames = distortions.shape[0] - 1, distortions.shape[1] - 1
    typical = min(longest, max(2, num_frames // num_segments))
    penalty = distortions[typical, typical:].mean() + 1e-12
    low, high = 0.0, np.inf
    for _ in range(12):
        count = _penalised_costs(distortions, penalty)[1]
        if abs(count - num_segments) <= 1:
            break
        low, high = (penalty, high) if count > num_segments else (low, penalty)
        guess = penalty * (count / num_segments) ** 1.5
        penalty = guess if low < guess < high else (low + high) / 2
    return penalty
