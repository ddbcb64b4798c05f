"""A small neural classifier on score vectors (thesis chapter 6)."""

from dataclasses import dataclass

import numpy as np

from sublid.arrays import Floats, Ints

_HIDDEN = 32


@dataclass(frozen=True)
class NeuralClassifier:
    """One tanh layer and a linear one, with the standardisation of the inputs folded into the first."""

    hidden: Floats
    hidden_offsets: Floats
    output: Floats
    output_offsets: Floats

    def scores(self, vectors: Floats) -> Floats:
        """Logits [n, N] of vectors [n, D]."""
        return np.tanh(vectors @ self.hidden + self.hidden_offsets) @ self.output + self.output_offsets


def fit_neural(vectors: Floats, labels: Ints, seed: int) -> NeuralClassifier:
    """Every language needs a vector; they count equally however many they have."""
    from sklearn.neural_network import MLPClassifier

    mean, scale = vectors.mean(axis=0), vectors.std(axis=0) + 1e-9
    counts = np.bincount(labels)
    network = MLPClassifier((_HIDDEN,), "tanh", solver="lbfgs", alpha=3.0, max_iter=100, random_state=seed)
    network.fit((vectors - mean) / scale, labels, sample_weight=counts.mean() / counts[labels])
    (hidden, output), (hidden_offsets, output_offsets) = network.coefs_, network.intercepts_
    if len(counts) == 2:  # one logit, for the second language
        output, output_offsets = np.pad(output, ((0, 0), (1, 0))), np.pad(output_offsets, (1, 0))
    return NeuralClassifier(
        hidden / scale[:, None], hidden_offsets - mean / scale @ hidden, output, output_offsets
    )
