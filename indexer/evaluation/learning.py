"""Learning curves in a dissimilarity space, where a graph is its distances to representative graphs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from indexer.errors import InvalidInput, import_extra
from indexer.kernels import Array

# With fewer graphs than representatives a covariance is singular, so it is shrunk toward the identity.
_SHRINKAGE = 0.01


class LearningCurves(NamedTuple):
    sizes: tuple[int, ...]
    """The numbers of training graphs per class."""
    errors: dict[str, Array]
    """Each classifier's error rates, shape (repetitions, sizes)."""


def build_classifiers() -> dict[str, Any]:
    """Return the nearest-mean, linear and quadratic classifiers, unfitted."""
    analysis = import_extra("sklearn.discriminant_analysis", "sklearn")
    return {
        "nearest mean": import_extra("sklearn.neighbors", "sklearn").NearestCentroid(),
        "linear": analysis.LinearDiscriminantAnalysis(solver="lsqr", shrinkage=_SHRINKAGE),
        "quadratic": analysis.QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=_SHRINKAGE, tol=0),
    }


def learning_curves(
    distances: ArrayLike,
    classes: ArrayLike,
    sizes: Sequence[int],
    *,
    representatives: int = 30,
    repetitions: int = 50,
    seed: int = 0,
) -> LearningCurves:
    """Train and test each classifier on a square matrix of distances.

    Each repetition draws `max(sizes)` training graphs from each class, then the representatives from the
    others, and tests on all that remain.
    """
    matrix, labels = np.asarray(distances, float), np.asarray(classes)
    members = [np.flatnonzero(labels == name) for name in np.unique(labels)]
    if matrix.shape != (len(labels), len(labels)) or len(members) < 2:
        raise InvalidInput(
            f"distances must be a square matrix with a row for each of the {len(labels)} class labels, "
            f"and there must be at least 2 classes; found shape {matrix.shape} and {len(members)} classes"
        )
    if not 2 <= min(sizes) <= max(sizes) < min(map(len, members)):
        raise InvalidInput(
            f"sizes must be at least 2 and below {min(map(len, members))}, the size of the smallest class; "
            f"found {list(sizes)}"
        )
    if not 0 < representatives < (unused_count := len(labels) - max(sizes) * len(members)):
        raise InvalidInput(
            f"representatives must be at least 1 and below {unused_count}, the number of graphs outside the "
            f"training set; found {representatives}"
        )
    rng, models = np.random.default_rng(seed), build_classifiers()
    errors = {name: np.empty((repetitions, len(sizes))) for name in models}
    for repetition in range(repetitions):
        training = np.array([rng.choice(graphs, max(sizes), replace=False) for graphs in members])
        remaining = rng.permutation(np.setdiff1d(np.arange(len(labels)), training))
        space, test_rows = matrix[:, remaining[:representatives]], remaining[representatives:]
        # Jitter keeps the covariance of a class of identical graphs from being zero.
        space = space + rng.normal(0, 1e-9 * (space.std() or 1), space.shape)
        for column, size in enumerate(sizes):
            training_rows = training[:, :size].ravel()
            for name, model in models.items():
                predicted = model.fit(space[training_rows], labels[training_rows]).predict(space[test_rows])
                errors[name][repetition, column] = np.mean(predicted != labels[test_rows])
    return LearningCurves(tuple(sizes), errors)
