"""A control that hears no speech. If it tells the languages apart, their recording channels differ."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.features.speech import FRAME_RATE, detect_sound

_MAX_SECONDS = 60
_FRAME_FLAGS = 3  # a frame spans this many of the detector's
_SPEECH_MARGIN = 8  # flags either side of speech, which may hold its onset or echo
_MIN_FRAMES = 3
_BANDS = 24
_SHRINKAGE = 0.1
_CLEAR_ERRORS, _CLEAR_LEAD = 3.0, 0.05


def background(samples: Floats, sample_rate: int) -> Floats | None:
    """The mean and deviation [48] of the log spectrum away from speech; None with under 90 ms of that."""
    samples = samples[: _MAX_SECONDS * sample_rate]
    speech = detect_sound(samples, sample_rate)
    count, size = len(speech) // _FRAME_FLAGS, _FRAME_FLAGS * sample_rate // FRAME_RATE
    if count < _MIN_FRAMES:
        return None
    near = np.convolve(speech, np.ones(2 * _SPEECH_MARGIN + 1))[_SPEECH_MARGIN:] > 0
    quiet = ~near[: count * _FRAME_FLAGS].reshape(count, -1).any(axis=1)
    if quiet.sum() < _MIN_FRAMES:
        return None
    power = np.abs(np.fft.rfft(samples[: count * size].reshape(count, size)[quiet] * np.hanning(size))) ** 2
    edges = np.arange(_BANDS) + np.linspace(0, 1, _BANDS, endpoint=False) ** 2 * (size // 2 - _BANDS)
    bands = np.log(np.add.reduceat(power, edges.astype(int), axis=1) + 1e-10)
    return np.concatenate([bands.mean(axis=0), bands.std(axis=0)]).astype(np.float32)


def background_control(
    train_vectors: Sequence[Floats | None] | Floats,
    train_labels: Sequence[int] | Ints,
    test_vectors: Sequence[Floats | None] | Floats,
    test_labels: Sequence[int] | Ints,
    num_languages: int,
) -> dict[str, Any]:
    """Classifies `background` vectors, among the languages that have some on both sides.

    `accuracy` is the mean over those languages, so that unequal sets do not lift it above `chance`;
    both are None with fewer than two. `above_chance` takes a lead of 3 standard errors and 5 points.
    """
    sides = [
        [(vector, label) for vector, label in zip(vectors, labels) if vector is not None]
        for vectors, labels in ((train_vectors, train_labels), (test_vectors, test_labels))
    ]
    shared = set(range(num_languages)).intersection(*({label for _, label in side} for side in sides))
    columns = {label: column for column, label in enumerate(sorted(shared))}
    train, test = ([(vector, columns[label]) for vector, label in side if label in shared] for side in sides)
    counts = {"languages": len(shared), "train_count": len(train), "test_count": len(test)}
    if len(shared) < 2:
        return {"accuracy": None, "chance": None, "above_chance": False, **counts}
    vectors, labels = map(np.array, zip(*train))
    unseen, truth = map(np.array, zip(*test))
    right, sizes = _discriminate(vectors.astype(np.float64), labels, unseen) == truth, np.bincount(truth)
    accuracy, chance = float((np.bincount(truth, right) / sizes).mean()), 1 / len(shared)
    error = np.sqrt(chance * (1 - chance) * (1 / sizes).sum()) / len(shared)
    above = bool(accuracy - chance > max(_CLEAR_ERRORS * error, _CLEAR_LEAD))
    return {"accuracy": accuracy, "chance": chance, "above_chance": above, **counts}


def _discriminate(vectors: Floats, labels: Ints, unseen: Floats) -> Ints:
    """Linear discriminant analysis with equal priors and a shrunk covariance."""
    means = np.array([vectors[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    residuals = vectors - means[labels]
    covariance = residuals.T @ residuals / len(vectors)
    covariance += np.diag(_SHRINKAGE * covariance.diagonal() + 1e-6)
    directions = np.linalg.solve(covariance, means.T)
    return (unseen @ directions - 0.5 * (means * directions.T).sum(axis=1)).argmax(axis=1)
