"""Symmetric eigenproblems in lanes, by way of tridiagonal form. Eigenvalues lie in [−1, 1].

Matrices of different sizes share an array: each fills its upper left corner, and is not coupled to the
padding. Padding only ever adds exact zeros, so no bit of a result depends on the other lanes.
"""

import numpy as np

from indexer.geometry.lanes import LANE_COUNT, allocate_lanes, dot_rows, fill_lanes, view_scalars
from indexer.geometry.simd import Vector, copysign, maximum, minimum, reduce_max, reduce_sum, sqrt, where
from indexer.kernels import Array, called_kernel, inner_kernel, mix_hash

_NEGLIGIBLE_SQUARE = 1e-60  # lost when added to 1, but far from underflow
_EIGENVALUE_TOLERANCE = 4e-9
_BISECTION_STEPS = 40
_RESCALE_INTERVAL = (
    16  # rows: the product of so many pivots, each above the bisection's step, cannot underflow
)
_INVERSE_ITERATIONS = 3
_DEFLATION_SQUARE = 1e-32
_MAX_SWEEPS = 60


@called_kernel
def tridiagonalise(matrix: Array) -> tuple[Array, Array]:
    """Return the diagonal of QᵀAQ, and the entries left of it, by Householder reflections.

    Only the upper triangle is read. Its row k is left holding the v of the kth reflection, I − vvᵀ.
    """
    m = len(matrix)
    diagonal, off_diagonal, products = allocate_lanes(m), allocate_lanes(m + 1), allocate_lanes(m)
    for k in range(m - 1):
        diagonal[k], v, w = matrix[k, k], matrix[k, k + 1 : m], products[k + 1 :]
        squares = fill_lanes(0.0)
        for i in range(len(v)):
            squares += v[i] * v[i]
            w[i] = fill_lanes(0.0)
        norm = copysign(sqrt(squares), v[0])
        scale = where(squares > _NEGLIGIBLE_SQUARE, 1.0 / sqrt(squares + norm * v[0]), 0.0)
        off_diagonal[k + 1], v[0] = -norm, v[0] + norm
        for i in range(len(v)):
            v[i] *= scale
        # A becomes A − vwᵀ − wvᵀ, where w = Av − (vᵀAv / 2) v.
        dot_product = fill_lanes(0.0)
        for i in range(len(v)):
            row, v_i = matrix[k + 1 + i, k + 1 : m], v[i]
            entry = w[i] + row[i] * v_i
            for j in range(np.uint64(i + 1), np.uint64(len(v))):
                entry += row[j] * v[j]
                w[j] += row[j] * v_i
            w[i] = entry
            dot_product += entry * v_i
        for i in range(len(v)):
            w[i] -= 0.5 * dot_product * v[i]
        for i in range(len(v)):
            row, v_i, w_i = matrix[k + 1 + i, k + 1 : m], v[i], w[i]
            for j in range(np.uint64(i), np.uint64(len(v))):
                row[j] = row[j] - v_i * w[j] - w_i * v[j]
    diagonal[m - 1] = matrix[m - 1, m - 1]
    return diagonal, off_diagonal


@called_kernel
def tridiagonalise_large(matrix: Array, diagonal: Array, off_diagonal: Array) -> None:
    """Tridiagonalise one matrix, whose rows are split into vectors, and write float64 results.

    Each pass over the upper triangle applies one reflection and multiplies by the next, which halves the
    memory traffic. Blocks on the diagonal are kept whole. `matrix` is overwritten.
    """
    m, block_count = matrix.shape
    v, w = allocate_lanes(block_count), allocate_lanes(block_count)
    next_v, products = allocate_lanes(block_count), allocate_lanes(block_count)
    flat_v, flat_w, flat_next = view_scalars(v).ravel(), view_scalars(w).ravel(), view_scalars(next_v).ravel()
    flat_products, entries = view_scalars(products).ravel(), view_scalars(matrix).reshape(m, -1)
    for k in range(m):
        squares = 0.0
        for j in range(k, m):
            flat_next[j] = entries[k, j] - flat_v[k] * flat_w[j] - flat_w[k] * flat_v[j]
            squares += flat_next[j] ** 2 if j > k else 0.0
        diagonal[k], flat_next[k] = flat_next[k], 0.0
        if k == m - 1:
            break
        norm = np.copysign(np.sqrt(squares), flat_next[k + 1])
        scale = 1.0 / np.sqrt(squares + norm * flat_next[k + 1]) if squares > _NEGLIGIBLE_SQUARE else 0.0
        off_diagonal[k + 1] = -norm
        flat_next[k + 1] += norm
        for block in range(block_count):
            next_v[block], products[block] = scale * next_v[block], fill_lanes(0.0)
        for step in range(m - k - 1):
            i = k + 1 + step if k % 2 else m - 1 - step  # start with the rows that are still in the cache
            v_i, w_i, next_v_i, first = flat_v[i], flat_w[i], flat_next[i], i // LANE_COUNT
            matrix[i, first] = entry = matrix[i, first] - v_i * w[first] - w_i * v[first]
            row_product = entry * next_v[first]
            for j in range(np.uint64(first + 1), np.uint64(block_count)):
                matrix[i, j] = entry = matrix[i, j] - v_i * w[j] - w_i * v[j]
                row_product += entry * next_v[j]
                products[j] += entry * next_v_i
            flat_products[i] += reduce_sum(row_product)
        dot_product = 0.0
        for i in range(k + 1, m):
            dot_product += flat_next[i] * flat_products[i]
        for block in range(block_count):
            v[block], w[block] = next_v[block], products[block] - 0.5 * dot_product * next_v[block]


@called_kernel
def compute_lowest_eigenspace(matrix: Array, node_mask: Array, magnitudes: Array) -> Vector:
    """Return the least eigenvalue, and set `magnitudes` to the root mean square of its eigenvectors.

    That does not depend on signs, nor on the basis of a repeated eigenvalue's space. `node_mask` is 0 at the
    padding, whose eigenvalues must be higher, and 1 elsewhere. The matrix is overwritten.
    """
    m = len(matrix)
    diagonal, off_diagonal = tridiagonalise(matrix)
    pivots, lowest, width = allocate_lanes(m), fill_lanes(-1.0), 2.0
    for _ in range(_BISECTION_STEPS):
        width /= 2
        lowest += width * _is_positive_definite(diagonal, off_diagonal, lowest + width)
    multiplicity = maximum(
        _count_eigenvalues_below(diagonal, off_diagonal, lowest + _EIGENVALUE_TOLERANCE, pivots), 1.0
    )
    _count_eigenvalues_below(diagonal, off_diagonal, lowest - width, pivots)
    vectors = _compute_eigenvectors(off_diagonal, pivots, node_mask, multiplicity)
    for i in range(m):
        magnitudes[i] = fill_lanes(0.0)
    for vector in vectors:
        for k in range(m - 2, -1, -1):
            dot_product = fill_lanes(0.0)
            for i in range(np.uint64(k + 1), np.uint64(m)):
                dot_product += matrix[k, i] * vector[i]
            for i in range(np.uint64(k + 1), np.uint64(m)):
                vector[i] -= dot_product * matrix[k, i]
        for i in range(m):
            magnitudes[i] += vector[i] * vector[i]
    for i in range(m):
        magnitudes[i] = sqrt(magnitudes[i] / multiplicity)
    return lowest


@called_kernel
def compute_eigenvalues(diagonal: Array, off_diagonal: Array) -> Array:
    """Return all eigenvalues, unsorted and with the padding's last, by square-root-free QL steps.

    The arguments are as `tridiagonalise` returns them, and are overwritten.
    """
    m, values, squares = len(diagonal), diagonal, off_diagonal
    for i in range(m):
        squares[i] *= squares[i]
    for top in range(m - 1):
        for _ in range(_MAX_SWEEPS):
            is_active = squares[top + 1] > _DEFLATION_SQUARE
            if not reduce_max(is_active):
                break
            half = 0.5 * (values[top + 1] - values[top])
            shift = values[top] - squares[top + 1] / (
                half + copysign(sqrt(half * half + squares[top + 1]), half)
            )
            # Pal, Walker and Kahan's recurrence, on squared sines and cosines. It restarts above a split.
            cosine, sine, gamma = fill_lanes(1.0), fill_lanes(0.0), values[m - 1] - shift
            pivot = gamma * gamma
            for i in range(m - 1, top, -1):
                is_unreduced = squares[i] > _DEFLATION_SQUARE
                norm = pivot + squares[i]
                squares[i + 1] = where(is_active, sine * where(is_unreduced, norm, pivot), squares[i + 1])
                last_cosine, last_gamma = cosine, gamma
                cosine, sine = (
                    where(is_unreduced, pivot / norm, 1.0),
                    where(is_unreduced, squares[i] / norm, 0.0),
                )
                gamma = cosine * (values[i - 1] - shift) - sine * last_gamma
                values[i] = where(is_active, last_gamma + (values[i - 1] - gamma), values[i])
                pivot = where(cosine > 0.0, gamma * gamma / cosine, last_cosine * squares[i])
            squares[top + 1] = where(is_active, sine * pivot, squares[top + 1])
            values[top] = where(is_active, shift + gamma, values[top])
    return values


@inner_kernel
def _is_positive_definite(diagonal: Array, off_diagonal: Array, shift: Vector) -> Vector:
    """Test T − shift · I by the signs of its leading minors, whose recurrence needs no division."""
    minor = min_minor = fill_lanes(1.0)
    last_minor = fill_lanes(0.0)
    for i in range(len(diagonal)):
        coupling = off_diagonal[i] * off_diagonal[i] * last_minor
        minor, last_minor = (diagonal[i] - shift) * minor - coupling, minor
        min_minor = minimum(minor, min_minor)
        if i % _RESCALE_INTERVAL == _RESCALE_INTERVAL - 1:
            minor, last_minor = fill_lanes(1.0), last_minor / minor
    return min_minor > 0.0


@inner_kernel
def _count_eigenvalues_below(diagonal: Array, off_diagonal: Array, shift: Vector, pivots: Array) -> Vector:
    """Return how many eigenvalues are below a shift, and set `pivots` to the D of T − shift · I = LDLᵀ."""
    count, pivot = fill_lanes(0.0), fill_lanes(1.0)
    for i in range(len(diagonal)):
        # With a numerator above 0, a zero pivot passes on an infinity, which the next row absorbs.
        pivots[i] = pivot = (
            diagonal[i] - shift - (off_diagonal[i] * off_diagonal[i] + _NEGLIGIBLE_SQUARE) / pivot
        )
        count += pivot < _NEGLIGIBLE_SQUARE
    return count


@called_kernel
def _compute_eigenvectors(
    off_diagonal: Array, pivots: Array, node_mask: Array, multiplicity: Vector
) -> Array:
    """Return, as rows, orthonormal eigenvectors for a shift just below all eigenvalues. Unused rows are 0."""
    m = len(pivots)
    vectors, inverses = allocate_lanes((int(reduce_max(multiplicity)), m)), allocate_lanes(m)
    for i in range(m):
        inverses[i] = 1.0 / pivots[i]
    for j in range(len(vectors)):
        x = vectors[j]
        for i in range(m):
            x[i] = node_mask[i] * (mix_hash(mix_hash(j, j), i) / 2.0**63)
        for _ in range(_INVERSE_ITERATIONS):
            previous = fill_lanes(0.0)
            for i in range(m):
                x[i] = previous = (x[i] - off_diagonal[i] * previous) * inverses[i]
            for i in range(m - 2, -1, -1):
                x[i] -= off_diagonal[i + 1] * inverses[i] * x[i + 1]
            for earlier in range(j):
                dot_product = dot_rows(vectors, earlier, j)
                for i in range(m):
                    x[i] -= dot_product * vectors[earlier, i]
            scale = where(multiplicity > j, 1.0 / sqrt(dot_rows(vectors, j, j)), 0.0)
            for i in range(m):
                x[i] *= scale
    return vectors
