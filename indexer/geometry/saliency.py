"""Harris-style saliency over a node's history: its tensor at each radius.

The paper's response is det(kX) − μ trace(kX)² at radius k. In five dimensions that has no maxima: the
determinant is of degree 5 and the squared trace of degree 2, and the descriptors' variances differ a
thousandfold, so only the trace counts. Two changes fix this. Both terms are made of degree 2, in a way
that is Harris's for d = 2; and each tensor is whitened by the log-Euclidean mean of its own history, so that
all descriptors have one unit. A node's saliency still depends on its own history alone.
"""

from collections.abc import Sequence

import numpy as np

from indexer.geometry.spd import compute_exponentials, compute_tangent_vectors, unvectorise
from indexer.kernels import Array

HARRIS_CONSTANT = 0.04


def compute_saliency(histories: Array, radii: Sequence[int]) -> Array:
    """Return det(kX)^(2/d) − μ (2/d · trace(kX))² at each radius k: (n, R, d, d) gives (n, R).

    It is positive where a coverage varies along all descriptors, and negative where one dominates.
    """
    d = histories.shape[-1]
    logs = unvectorise(compute_tangent_vectors(histories, np.eye(d)))
    mean_log = logs.mean(axis=1, keepdims=True)
    log_determinants = np.linalg.trace(logs - mean_log)
    traces = (compute_exponentials(-mean_log) * histories).sum(axis=(2, 3))
    response = np.exp(2 / d * log_determinants) - HARRIS_CONSTANT * (2 / d * traces) ** 2
    return np.asarray(np.square(radii) * response)


def find_optimal_radii(histories: Array, radii: Sequence[int]) -> Array:
    """Return the index in `radii` after which each node's positive saliency first falls, shape (n,).

    As in the paper, a node without such a maximum gets the first radius.
    """
    positive = compute_saliency(histories, radii).clip(0)
    return np.asarray((np.diff(positive, append=np.inf) < 0).argmax(axis=1))
