"""Linear maps to fewer dimensions, and a matrix product whose result does not depend on the batch size."""

import numpy as np

from indexer.geometry.simd import broadcast, load, store
from indexer.kernels import Array, called_kernel, inner_kernel, kernel, mix_hash

STRIP_WIDTH = 64
"""The columns of an affine map are stored in strips of this width."""

_PRIOR_VARIANCE = 1e-6
_TILE_WIDTH = 32  # for two rows, 8 of AVX2's 16 registers; LLVM spills a larger tile


def build_affine_map(matrix: Array, offset: Array) -> Array:
    """Return x ↦ x @ matrix + offset for `project_rows`: strips of columns, with `offset` as the last row."""
    rows = np.pad(np.vstack([matrix, offset]), ((0, 0), (0, -len(offset) % STRIP_WIDTH)))
    return np.array(np.hsplit(rows, rows.shape[1] // STRIP_WIDTH), np.float32, order="C")


@kernel
def project_rows(rows: Array, strips: Array) -> Array:
    """Apply an affine map to float32 rows, skipping zero columns. The result is padded to whole strips.

    BLAS would round a row differently in batches of different sizes, and may start threads of its own.
    """
    products = np.empty((len(rows), len(strips) * STRIP_WIDTH), np.float32)
    _multiply_strips(rows, find_nonzero_columns(rows), strips, products)
    return products


@called_kernel
def find_nonzero_columns(rows: Array) -> Array:
    """Return the columns that are not all 0. With `np.flatnonzero`, loading a kernel would import SciPy."""
    sums, columns, count = np.zeros(rows.shape[1], np.float32), np.empty(rows.shape[1], np.int64), 0
    for i in range(len(rows)):
        for k in range(len(sums)):
            sums[k] += abs(rows[i, k])
    for k in range(len(sums)):
        columns[count] = k
        count += sums[k] != 0
    return columns[:count]


def build_random_axes(input_count: int, output_count: int) -> Array:
    """Return a fixed matrix of ±1/√output_count, which preserves distances on average."""
    return np.asarray(_generate_signs(input_count, output_count) / output_count**0.5)


def compute_principal_axes(covariance: Array, output_count: int) -> Array:
    """Return the orthonormal axes of largest variance, as columns.

    Axes beyond the rank of `covariance` are random mixtures, so a direction that a sample lacks is kept.
    """
    prior = build_random_axes(len(covariance), output_count)
    axes = np.linalg.eigh(covariance + _PRIOR_VARIANCE * prior @ prior.T)[1][:, ::-1][:, :output_count]
    return np.pad(axes, ((0, 0), (0, output_count - axes.shape[1])))


@inner_kernel
def _multiply_strips(rows: Array, columns: Array, strips: Array, products: Array) -> None:
    """Take two rows at a time: they share each load of `strips`, and hide the latency of the additions."""
    width, last = products.shape[1], len(rows) - 1
    for start in range(0, width, _TILE_WIDTH):
        matrix, first_column = strips[start // STRIP_WIDTH], start % STRIP_WIDTH
        offset_index = (len(matrix) - 1) * STRIP_WIDTH + first_column
        for i in range(0, len(rows), 2):
            j = min(i + 1, last)
            first = second = broadcast(np.float32(0), _TILE_WIDTH)
            for column in columns:
                coefficients = load(matrix, column * STRIP_WIDTH + first_column, _TILE_WIDTH)
                first += rows[np.uint64(i), np.uint64(column)] * coefficients
                second += rows[np.uint64(j), np.uint64(column)] * coefficients
            store(products, i * width + start, first + load(matrix, offset_index, _TILE_WIDTH))
            store(products, j * width + start, second + load(matrix, offset_index, _TILE_WIDTH))


@kernel
def _generate_signs(row_count: int, column_count: int) -> Array:
    signs = np.empty((row_count, column_count))
    for i in range(row_count):
        for j in range(column_count):
            signs[i, j] = 1 if mix_hash(mix_hash(0, i), j) < 0 else -1
    return signs
