"""The Gaussian classifier (thesis 4.3.2): a covariance a language, and no log-determinant."""

from dataclasses import dataclass, replace

import numpy as np

from sublid.arrays import Floats, Ints

_FLOOR = 0.5  # of the median distance of a training vector from its own language


@dataclass(frozen=True)
class GaussianClassifier:
    """means [N, D] and inverse covariances [N, D, D]. Models before format 3 have no `floor`."""

    means: Floats
    precisions: Floats
    floor: float = 0.0

    def scores(self, vectors: Floats) -> Floats:
        """[n, N], of which the largest is the decision (4.7): minus the log of the distances and the floor.

        The distances themselves grow with the square, so one odd voice would set their whole calibration.
        """
        distances = self.distances(vectors)
        return -np.log(distances + self.floor) if self.floor else -distances

    def distances(self, vectors: Floats) -> Floats:
        """(4.8) of vectors [n, D], as [n, N]."""
        offsets = (vectors - mean for mean in self.means)
        return np.stack(
            [(offset @ inverse * offset).sum(axis=1) for offset, inverse in zip(offsets, self.precisions)], 1
        )


def fit_gaussian(
    vectors: Floats, labels: Ints, num_languages: int, distance: str, shrinkage: float
) -> GaussianClassifier:
    """(4.5) and (4.6), for the distance `ed` (Euclidean), `wed` (weighted) or `md` (Mahalanobis).

    `shrinkage` moves each covariance towards the diagonal of their mean.
    """
    groups = [vectors[labels == label] for label in range(num_languages)]
    means = np.array([group.mean(axis=0) for group in groups])
    covariances = np.array(
        [(group - mean).T @ (group - mean) / len(group) for group, mean in zip(groups, means)]
    )
    identity = np.eye(vectors.shape[1])
    shared = covariances.mean(axis=0) * identity
    covariances = (
        (1 - shrinkage) * covariances + shrinkage * shared + (1e-10 * shared.max() + 1e-12) * identity
    )
    forms = {
        "ed": np.broadcast_to(identity, covariances.shape),
        "wed": covariances * identity,
        "md": covariances,
    }
    plain = GaussianClassifier(means, np.linalg.inv(forms[distance]))
    usual = float(np.median(plain.distances(vectors)[np.arange(len(labels)), labels]))
    return replace(plain, floor=_FLOOR * usual + 1e-12)
