"""The five spectral descriptors of a coverage's nodes, and their moments, for eight coverages at once.

Each coverage has a lane, padded as in `tridiagonal`: `node_mask` is 1 at its nodes and 0 after them.
"""

import numpy as np

from indexer.geometry.lanes import allocate_lanes, dot_rows, fill_lanes
from indexer.geometry.simd import Vector, log, maximum, reduce_max, sqrt, where
from indexer.geometry.tridiagonal import compute_lowest_eigenspace
from indexer.kernels import Array, called_kernel, inner_kernel

DESCRIPTOR_COUNT = 5
RIDGE = 1e-4

_RELATIVE_RIDGE = 1e-12  # for a variance so large that adding `RIDGE` would not change it
_TAYLOR_BLOCKS = 4  # of three terms each: enough for a matrix of norm 1
_TINY = 1e-300


@called_kernel
def compute_descriptors(adjacency: Array, node_mask: Array) -> Array:
    """Return the descriptors of each node, shape (5, m).

    They are its mean commute time over m², under the Laplacian and under the normalised Laplacian; its
    Fiedler magnitude; its Perron-Frobenius entry; and the log of its subgraph centrality over m².
    """
    m = len(node_mask)
    samples, degrees, scratch = (
        allocate_lanes((DESCRIPTOR_COUNT, m)),
        allocate_lanes(m),
        allocate_lanes((m, m)),
    )
    size, unit = fill_lanes(0.0), fill_lanes(_TINY)
    for i in range(m):
        for j in range(m):
            degrees[i] += adjacency[i, j]
        size, unit = size + node_mask[i], maximum(unit, 3.0 * degrees[i])
    # In this unit the Laplacian's eigenvalues are below 1. Raising that of the constant vector from 0 to 1
    # makes the Fiedler value the least, and the matrix invertible.
    laplacian, scale, inverse_size = allocate_lanes((m, m)), 1.0 / unit, 1.0 / size
    for i in range(m):
        for j in range(i, m):
            scratch[i, j] = -scale * adjacency[i, j]
            laplacian[i, j] = scratch[i, j] + inverse_size * node_mask[j]
        scratch[i, i] = 1.0 - node_mask[i]
        laplacian[i, i] += where(node_mask[i], scale * degrees[i], 1.0)
    _compute_commute_times(_invert_cholesky_factor(laplacian), degrees, node_mask, scale, samples)
    compute_lowest_eigenspace(laplacian, node_mask, samples[2])
    max_eigenvalue = -unit * compute_lowest_eigenspace(scratch, node_mask, samples[3])
    half_exponential = _compute_half_exponential(adjacency, max_eigenvalue)
    for i in range(m):
        samples[4, i] = max_eigenvalue + log(
            maximum(dot_rows(half_exponential, i, i) * inverse_size * inverse_size, _TINY)
        )
    return samples


@called_kernel
def compute_moments(samples: Array, node_mask: Array) -> Array:
    """Return the descriptors' mean, as row 0, and their covariance with its ridge. Shape (6, 5)."""
    result, size = allocate_lanes((DESCRIPTOR_COUNT + 1, DESCRIPTOR_COUNT)), fill_lanes(0.0)
    for node in node_mask:
        size += node
    has_edges = size > 1.0  # an isolated node's descriptors are 0
    for a in range(DESCRIPTOR_COUNT):
        for i in range(len(node_mask)):
            result[0, a] += where(has_edges * node_mask[i], samples[a, i] / size, 0.0)
        for i in range(len(node_mask)):
            samples[a, i] = where(has_edges * node_mask[i], samples[a, i] - result[0, a], 0.0)
        for b in range(a + 1):
            result[a + 1, b] = result[b + 1, a] = dot_rows(samples, a, b) / maximum(size - 1.0, 1.0)
        result[a + 1, a] += maximum(RIDGE, _RELATIVE_RIDGE * result[a + 1, a])
    return result


@called_kernel
def _invert_cholesky_factor(matrix: Array) -> Array:
    """Return Y with YYᵀ = A⁻¹: the inverse of the Cholesky factor of A, whose upper triangle is given."""
    m = len(matrix)
    factor, points = allocate_lanes((m, m)), allocate_lanes((m, m))
    for k in range(m):
        for i in range(k + 1):
            entry = matrix[i, k]
            for j in range(i):
                entry -= factor[k, j] * factor[i, j]
            factor[k, i] = entry * points[i, i]
        points[k, k] = 1.0 / sqrt(entry)
        for i in range(k):
            entry = fill_lanes(0.0)
            for j in range(np.uint64(i), np.uint64(k)):
                entry -= factor[k, j] * points[i, j]
            points[i, k] = entry * points[k, k]
    return points


@called_kernel
def _compute_commute_times(
    points: Array, degrees: Array, node_mask: Array, scale: Vector, samples: Array
) -> None:
    """Set rows 0 and 1 of `samples` to each node's mean commute time over m², under both Laplacians.

    A commute time is the volume times a squared distance between points y. Under the normalised Laplacian
    the points are √d (y − c), where c is their mean weighted by degree, so one inverse serves both.
    """
    m = len(node_mask)
    degree_roots, size, volume = allocate_lanes(m), fill_lanes(0.0), fill_lanes(0.0)
    for i in range(m):
        degree_roots[i], size, volume = sqrt(degrees[i]), size + node_mask[i], volume + degrees[i]
    for k in range(m):
        combinatorial_mean = centre = normalised_mean = fill_lanes(0.0)
        for i in range(m):
            combinatorial_mean += node_mask[i] * points[i, k]
            centre += degrees[i] * points[i, k]
        combinatorial_mean, centre = combinatorial_mean / size, centre / volume
        for i in range(m):
            normalised_mean += degree_roots[i] * (points[i, k] - centre)
        normalised_mean = normalised_mean / size
        for i in range(m):
            combinatorial = node_mask[i] * (points[i, k] - combinatorial_mean)
            normalised = node_mask[i] * (degree_roots[i] * (points[i, k] - centre) - normalised_mean)
            samples[0, i] += combinatorial * combinatorial
            samples[1, i] += normalised * normalised
    # A point's mean squared distance to all is that to their mean, plus their variance.
    for row in range(2):
        sum_of_squares = fill_lanes(0.0)
        for i in range(m):
            sum_of_squares += samples[row, i]
        for i in range(m):
            samples[row, i] = (samples[row, i] + sum_of_squares / size) * (scale * volume / (size * size))


@called_kernel
def _compute_half_exponential(adjacency: Array, max_eigenvalue: Vector) -> Array:
    """Return exp((A − λI) / 2), where λ is A's `max_eigenvalue`, by Taylor's series and squaring.

    Nothing overflows, and as no term is negative even the smallest entries are accurate.
    """
    m, scale = len(adjacency), fill_lanes(0.5)
    while reduce_max(scale * max_eigenvalue > 1.0):
        scale = where(scale * max_eigenvalue > 1.0, 0.5 * scale, scale)
    square, cube, power, scratch = (
        allocate_lanes((m, m)),
        allocate_lanes((m, m)),
        allocate_lanes((m, m)),
        allocate_lanes((m, m)),
    )
    _multiply_symmetric(adjacency, adjacency, square)
    _multiply_symmetric(adjacency, square, cube)
    coefficients, scalar_exponential = allocate_lanes(3 * _TAYLOR_BLOCKS + 1), fill_lanes(1.0)
    for n in range(len(coefficients) - 1, 0, -1):
        scalar_exponential = 1.0 + scalar_exponential * scale * max_eigenvalue / n
    coefficients[0] = 1.0 / scalar_exponential
    for n in range(1, len(coefficients)):
        coefficients[n] = coefficients[n - 1] * scale / n
    # Horner's rule in A³, after Paterson and Stockmeyer.
    for i in range(m):
        for j in range(m):
            power[i, j] = coefficients[-1] * cube[i, j]
    for n in range(len(coefficients) - 4, -1, -3):
        for i in range(m):
            for j in range(m):
                power[i, j] = (
                    power[i, j] + coefficients[n + 1] * adjacency[i, j] + coefficients[n + 2] * square[i, j]
                )
            power[i, i] += coefficients[n]
        if n:
            _multiply_symmetric(power, cube, scratch)
            power, scratch = scratch, power
    while reduce_max(scale < 0.5):
        _multiply_symmetric(power, power, scratch)
        for i in range(m):
            for j in range(m):
                power[i, j] = where(scale < 0.5, scratch[i, j], power[i, j])
        scale = scale + scale
    return power


@inner_kernel
def _multiply_symmetric(left: Array, right: Array, product: Array) -> None:
    """Multiply two symmetric matrices that commute, in 2 × 2 tiles: a larger one spills AVX2's registers."""
    last = len(left) - 1
    for i0 in range(0, last + 1, 2):
        i1 = min(i0 + 1, last)
        for j0 in range(0, i0 + 1, 2):
            j1 = min(j0 + 1, last)
            p00 = p01 = p10 = p11 = fill_lanes(0.0)
            for k in range(last + 1):
                x0, x1, y0, y1 = left[i0, k], left[i1, k], right[j0, k], right[j1, k]
                p00, p01, p10, p11 = p00 + x0 * y0, p01 + x0 * y1, p10 + x1 * y0, p11 + x1 * y1
            product[i0, j1] = product[j1, i0] = p01  # on the diagonal, `p10` overwrites it
            product[i0, j0] = product[j0, i0] = p00
            product[i1, j0] = product[j0, i1] = p10
            product[i1, j1] = product[j1, i1] = p11
