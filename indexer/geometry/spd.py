"""The manifold of symmetric positive definite matrices, under the affine-invariant metric.

Leading axes are batch axes. "Whitened" means seen from a base point B, which then is the identity:
X becomes B^-½ X B^-½.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from indexer.geometry.logarithms import MAX_KARCHER_ITERATIONS, compute_whitened_logs, estimate_step_size
from indexer.kernels import Array, inlined_kernel, kernel

_KARCHER_TOLERANCE = 1e-8  # the norm of the mean log at a Karcher mean


@kernel
def lift_tensors(means: Array, tensors: Array) -> Array:
    """Return [[C + μμᵀ, μ], [μᵀ, 1]]: shapes (n, d) and (n, d, d) give (n, d + 1, d + 1)."""
    count, d = means.shape
    lifted = np.empty((count, d + 1, d + 1))
    for k in range(count):
        write_lifted_tensor(means[k], tensors[k], lifted[k])
    return lifted


@inlined_kernel
def write_lifted_tensor(mean: Array, tensor: Array, lifted: Array) -> None:
    d = len(mean)
    lifted[d, d] = 1
    for i in range(d):
        lifted[i, d] = lifted[d, i] = mean[i]
        for j in range(d):
            lifted[i, j] = mean[i] * mean[j] + tensor[i, j]


def compute_exponentials(symmetric: Array) -> Array:
    """Return the matrix exponential of symmetric matrices. Shape (..., d, d)."""
    values, vectors = np.linalg.eigh(symmetric)
    return np.asarray((vectors * np.exp(values)[..., None, :]) @ vectors.mT)


def vectorise(symmetric: Array) -> Array:
    """Return (u11, √2 u12, ..., u22, √2 u23, ..., udd), which keeps norms. Shape (..., d(d + 1)/2)."""
    rows, columns, scales = _list_upper_triangle(symmetric.shape[-1])
    return np.ascontiguousarray(symmetric[..., rows, columns] * scales)


def unvectorise(vectors: Array) -> Array:
    """Invert `vectorise`."""
    d = math.isqrt(2 * vectors.shape[-1])
    rows, columns, scales = _list_upper_triangle(d)
    symmetric = np.empty((*vectors.shape[:-1], d, d))
    symmetric[..., rows, columns] = symmetric[..., columns, rows] = vectors / scales
    return symmetric


@cache
def _list_upper_triangle(dimension: int) -> tuple[Array, Array, Array]:
    """Return the row, the column and the scale of each entry of a vectorised matrix."""
    rows, columns = np.triu_indices(dimension)
    return rows, columns, np.where(rows == columns, 1, np.sqrt(2))


def compute_tangent_vectors(matrices: Array, base: Array) -> Array:
    """Return vectorise(log(B^-½ X B^-½)) for one base of shape (d, d). Shape (..., d(d + 1)/2)."""
    stack = np.require(matrices, np.float64, ["C", "W"]).reshape(-1, *base.shape)
    vectors = compute_whitened_logs(stack, np.array(base, np.float64, order="C"))
    return vectors.reshape(*matrices.shape[:-2], vectors.shape[1])


def sum_log_maps(matrices: Array, counts: Array, base: Array) -> Array:
    """Return Σ count · log(B^-½ X B^-½) over a stack (n, d, d): one shard's part of a Karcher step."""
    return unvectorise(counts @ compute_tangent_vectors(matrices, base))


def compute_karcher_mean(compute_mean_log: Callable[[Array], Array], dimension: int) -> Array:
    """Return the point, shape (d, d), with the least sum of squared geodesic distances to some matrices.

    `compute_mean_log(base)` is their `sum_log_maps` over their total count, wherever they are stored. The
    unit step diverges on matrices that are far apart, so from the log-Euclidean mean each step's length is
    Barzilai and Borwein's estimate of the inverse curvature. If `compute_mean_log` returns a stack, a mean is
    found for each of its items, and `base` is a stack after the first call.
    """
    # The mean is F Fᵀ. Moving F along with it carries the last direction over by parallel transport.
    factor = compute_exponentials(compute_mean_log(np.eye(dimension)) / 2)
    steps, last_direction = np.full(factor.shape[:-2], 0.5), None
    for _ in range(MAX_KARCHER_ITERATIONS):
        left, _, right = np.linalg.svd(factor)
        rotation = left @ right
        direction = rotation.mT @ compute_mean_log(factor @ factor.mT) @ rotation
        if np.linalg.matrix_norm(direction).max() < _KARCHER_TOLERANCE:
            break
        if last_direction is not None:
            for index in np.ndindex(steps.shape):
                steps[index] = estimate_step_size(steps.item(index), last_direction[index], direction[index])
        factor = factor @ compute_exponentials(steps[..., None, None] * direction / 2)
        last_direction = direction
    return np.asarray(factor @ factor.mT)
