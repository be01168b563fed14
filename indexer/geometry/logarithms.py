"""Logarithms and roots of small SPD matrices, eight at a time.

A matrix X is held as a factor G with X = GᵀG. Once G's rows g are orthogonal they are X's eigenvectors,
scaled so that |g|² are its eigenvalues. Rotating rows keeps small eigenvalues accurate, and positive.
"""

import numpy as np

from indexer.geometry.lanes import LANE_COUNT, allocate_lanes, dot_rows, fill_lanes, view_scalars
from indexer.geometry.simd import copysign, log, maximum, reduce_max, reduce_sum, sqrt, where
from indexer.kernels import Array, called_kernel, kernel

MAX_KARCHER_ITERATIONS = 60

_PAIR_TOLERANCE = 1e-6  # the mean log's norm; the divergences see only which points are nearest
_ORTHOGONALITY_TOLERANCE = 1e-22  # a squared cosine
_MAX_SWEEPS = 30
_SQUARING_COUNT = 8
_MIN_RELATIVE_PIVOT = 1e-15  # of its diagonal entry: rounding may have left a matrix just short of definite


@kernel
def compute_whitened_logs(matrices: Array, base: Array) -> Array:
    """Return vectorise(log(B^-½ X B^-½)) for a stack (n, d, d). No result depends on the other matrices."""
    d = len(base)
    factor, whitener = allocate_lanes((d, d)), allocate_lanes((d, d))
    _factorise_cholesky(base.reshape(1, d, d), factor)
    _orthogonalise_rows(factor)
    _compute_matrix_power(factor, -0.5, whitener)
    return _compute_logs(matrices, whitener)


@called_kernel
def compute_centred_logs(matrices: Array, fractions: Array) -> Array:
    """Return the tangent vectors of a small stack (n, d, d) at its Karcher mean. `fractions` sum to 1.

    The steps are those of `spd.compute_karcher_mean`, but they transform the matrices until their mean is the
    identity, so that each iteration starts from rows that are nearly orthogonal already.
    """
    group_count, d = (len(matrices) + LANE_COUNT - 1) // LANE_COUNT, matrices.shape[1]
    # The last factor starts as the identity and has no weight: it accumulates the transforms.
    factors, transformed, weights = (
        allocate_lanes((group_count + 1, d, d)),
        allocate_lanes((group_count + 1, d, d)),
        allocate_lanes(group_count),
    )
    for k in range(len(matrices)):
        view_scalars(weights)[k // LANE_COUNT, k % LANE_COUNT] = fractions[k]
    for g in range(group_count):
        _factorise_cholesky(matrices[g * LANE_COUNT :], factors[g])
    for i in range(d):
        factors[group_count, i, i] = fill_lanes(1.0)
    step, last_direction = 1.0, np.zeros((d, d))
    for iteration in range(MAX_KARCHER_ITERATIONS):
        direction, norm = _compute_mean_log(factors, weights)
        if norm < _PAIR_TOLERANCE:
            break
        step = estimate_step_size(step, last_direction, direction) if iteration else step
        transform = _approximate_exponential(direction, -step / 2)
        for g in range(group_count + 1):
            _multiply_matrices(factors[g], transform, transformed[g])
        factors, transformed, last_direction = transformed, factors, direction
    # The transforms' product is T, with Tᵀ B T = I at the mean B. So B^-½ = (T Tᵀ)^½.
    transposed, whitener = transformed[0], transformed[group_count]
    for i in range(d):
        for j in range(d):
            transposed[i, j] = factors[group_count, j, i]
    _orthogonalise_rows(transposed)
    _compute_matrix_power(transposed, 0.5, whitener)
    return _compute_logs(matrices, whitener)


@kernel
def estimate_step_size(step: float, last_direction: Array, direction: Array) -> float:
    """Return Barzilai and Borwein's estimate of the inverse curvature, which is never above 1 here."""
    dot_product = squared = 0.0
    for i in range(len(last_direction)):
        for j in range(len(last_direction)):
            change = last_direction[i, j] - direction[i, j]
            dot_product += last_direction[i, j] * change
            squared += change * change
    return min(step * dot_product / squared, 1.0) if dot_product > 0 else step / 2


@called_kernel
def _compute_logs(matrices: Array, whitener: Array) -> Array:
    d = len(whitener)
    factor, scratch = allocate_lanes((d, d)), allocate_lanes((d, d))
    vectors, logs = np.empty((len(matrices), d * (d + 1) // 2)), view_scalars(scratch)
    for start in range(0, len(matrices), LANE_COUNT):
        _factorise_cholesky(matrices[start:], scratch)
        _multiply_matrices(scratch, whitener, factor)
        _orthogonalise_rows(factor)
        _compute_matrix_power(factor, 0.0, scratch)
        for lane in range(min(LANE_COUNT, len(matrices) - start)):
            entry = 0
            for i in range(d):
                for j in range(i, d):
                    vectors[start + lane, entry] = logs[i, j, lane] * (1.0 if i == j else 2**0.5)
                    entry += 1
    return vectors


@called_kernel
def _compute_mean_log(factors: Array, weights: Array) -> tuple[Array, float]:
    """Return the weighted sum of the matrices' logarithms, and its norm."""
    d = factors.shape[1]
    logs, mean, squares = allocate_lanes((d, d)), np.zeros((d, d)), 0.0
    for g in range(len(weights)):
        _orthogonalise_rows(factors[g])
        _compute_matrix_power(factors[g], 0.0, logs)
        for i in range(d):
            for j in range(i + 1):
                mean[i, j] += reduce_sum(weights[g] * logs[i, j])
    for i in range(d):
        for j in range(i + 1):
            mean[j, i] = mean[i, j]
            squares += mean[i, j] * mean[i, j] * (1 if i == j else 2)
    return mean, squares**0.5


@called_kernel
def _approximate_exponential(symmetric: Array, scale: float) -> Array:
    """Return (I + scale · S / n)ⁿ. Its error changes the path to a mean, and not the mean."""
    d = len(symmetric)
    power, scratch = allocate_lanes((d, d)), allocate_lanes((d, d))
    for i in range(d):
        for j in range(d):
            power[i, j] = fill_lanes((i == j) + scale * symmetric[i, j] / (1 << _SQUARING_COUNT))
    for _ in range(_SQUARING_COUNT):
        _multiply_matrices(power, power, scratch)
        power, scratch = scratch, power
    return power


@called_kernel
def _factorise_cholesky(matrices: Array, factor: Array) -> None:
    """Set `factor` to the Cholesky factors of a stack's first matrices. Unused lanes repeat the last one."""
    d, entries = len(factor), view_scalars(factor)
    for lane in range(LANE_COUNT):
        k = min(lane, len(matrices) - 1)
        for i in range(d):
            for j in range(i, d):
                entries[i, j, lane] = matrices[k, i, j]
    for i in range(d):
        floor = _MIN_RELATIVE_PIVOT * factor[i, i]
        for j in range(i):
            factor[i, j] = fill_lanes(0.0)
        for j in range(i, d):
            entry = factor[i, j]
            for k in range(i):
                entry -= factor[k, i] * factor[k, j]
            factor[i, j] = entry
        pivot = maximum(factor[i, i], floor)
        factor[i, i], scale = pivot, 1.0 / sqrt(pivot)
        for j in range(i, d):
            factor[i, j] *= scale


@called_kernel
def _multiply_matrices(left: Array, right: Array, product: Array) -> None:
    d = len(left)
    for i in range(d):
        for j in range(d):
            entry = fill_lanes(0.0)
            for k in range(d):
                entry += left[i, k] * right[k, j]
            product[i, j] = entry


@called_kernel
def _orthogonalise_rows(factor: Array) -> None:
    """Rotate pairs of rows until all are orthogonal: Hestenes' one-sided Jacobi method."""
    d = len(factor)
    for _ in range(_MAX_SWEEPS):
        rotated = False
        # Pairs with one sum modulo d share no row, so the processor overlaps their square roots.
        for index_sum in range(d):
            for p in range(d):
                q = index_sum - p if index_sum >= p else index_sum - p + d
                if p >= q:
                    continue
                pp = qq = pq = fill_lanes(0.0)
                for k in range(d):
                    pp += factor[p, k] * factor[p, k]
                    qq += factor[q, k] * factor[q, k]
                    pq += factor[p, k] * factor[q, k]
                needs_rotation = pq * pq > _ORTHOGONALITY_TOLERANCE * pp * qq
                if reduce_max(needs_rotation):
                    rotated, half = True, 0.5 * (qq - pp)
                    adjacent = half + copysign(sqrt(half * half + pq * pq), half)
                    scale = copysign(1.0 / sqrt(adjacent * adjacent + pq * pq), half)
                    cosine, sine = (
                        where(needs_rotation, adjacent * scale, 1.0),
                        where(needs_rotation, pq * scale, 0.0),
                    )
                    for k in range(d):
                        x, y = factor[p, k], factor[q, k]
                        factor[p, k], factor[q, k] = cosine * x - sine * y, sine * x + cosine * y
        if not rotated:
            break


@called_kernel
def _compute_matrix_power(factor: Array, exponent: float, result: Array) -> None:
    """Set `result` to X^½, X^-½ or, for the exponent 0, log X. The factor's rows are orthogonal."""
    d = len(factor)
    for i in range(d):
        for j in range(d):
            result[i, j] = fill_lanes(0.0)
    for k in range(d):
        value = dot_rows(factor, k, k)
        mapped_value = log(value) if exponent == 0 else sqrt(value) if exponent > 0 else 1.0 / sqrt(value)
        scale = mapped_value / value
        for i in range(d):
            entry = scale * factor[k, i]
            for j in range(i + 1):
                result[j, i] = result[i, j] = result[i, j] + entry * factor[k, j]
