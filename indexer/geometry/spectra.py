"""Each graph's Laplacian eigenvalues."""

import numpy as np

from indexer.geometry.lanes import LANE_COUNT, allocate_lanes, view_scalars
from indexer.geometry.tridiagonal import compute_eigenvalues, tridiagonalise, tridiagonalise_large
from indexer.graph.batch import Batch, Ragged
from indexer.kernels import Array, called_kernel, compute_offsets, inner_kernel, kernel

MAX_SPECTRUM_NODES = 700
"""A larger graph has no spectrum, as the time to compute one grows with the cube of the nodes."""

_MAX_SMALL_NODES = 64  # above this, eight matrices at once overflow the cache
_MAX_WEIGHT = 1e150  # a scaled weight whose square is finite


def compute_laplacian_spectra(batch: Batch, weight_scale: float = 1.0) -> Ragged:
    """Return each graph's n eigenvalues of D − A, descending; none for a graph above the limit."""
    sizes = np.diff(batch.node_offsets)
    sizes[sizes > MAX_SPECTRUM_NODES] = 0
    offsets, size_order = compute_offsets(sizes), sizes.argsort()
    spectra = Ragged(offsets, np.empty(offsets[-1]))
    batch = batch._replace(weights=np.minimum(batch.weights, _MAX_WEIGHT * weight_scale) / weight_scale)
    empty_count, small_count = sizes[size_order].searchsorted([0, _MAX_SMALL_NODES], "right")
    _compute_small_spectra(batch, size_order[empty_count:small_count], spectra)
    if small_count < len(sizes):
        _compute_large_spectra(batch, size_order[small_count:], spectra)
    return spectra


@kernel
def _compute_small_spectra(batch: Batch, size_order: Array, spectra: Ragged) -> None:
    """Fill in the spectra of the graphs in `size_order`. Graphs of similar size share a SIMD vector."""
    units = np.empty(LANE_COUNT)
    for stop in range(len(size_order), 0, -LANE_COUNT):
        group = size_order[max(stop - LANE_COUNT, 0) : stop]
        m = spectra.offsets[group[-1] + 1] - spectra.offsets[group[-1]]
        laplacians = allocate_lanes((m, m))
        for lane, graph in enumerate(group):
            units[lane] = _fill_laplacian(batch, graph, view_scalars(laplacians)[:, :, lane])
        diagonal, off_diagonal = tridiagonalise(laplacians)
        _write_spectra(diagonal, off_diagonal, units, group, spectra)


@kernel
def _compute_large_spectra(batch: Batch, size_order: Array, spectra: Ragged) -> None:
    """Do the same, but tridiagonalise one graph at a time."""
    units = np.empty(LANE_COUNT)
    for stop in range(len(size_order), 0, -LANE_COUNT):
        group = size_order[max(stop - LANE_COUNT, 0) : stop]
        m = spectra.offsets[group[-1] + 1] - spectra.offsets[group[-1]]
        diagonal, off_diagonal = allocate_lanes(m), allocate_lanes(m + 1)
        for lane, graph in enumerate(group):
            size = spectra.offsets[graph + 1] - spectra.offsets[graph]
            laplacian = allocate_lanes((size, (size + LANE_COUNT - 1) // LANE_COUNT))
            units[lane] = _fill_laplacian(batch, graph, view_scalars(laplacian).reshape(size, -1))
            tridiagonalise_large(
                laplacian, view_scalars(diagonal)[:, lane], view_scalars(off_diagonal)[:, lane]
            )
        _write_spectra(diagonal, off_diagonal, units, group, spectra)


@inner_kernel
def _fill_laplacian(batch: Batch, graph: int, laplacian: Array) -> float:
    """Write a graph's Laplacian into a zeroed matrix, in units of its largest weight, which is returned."""
    first, last, is_weighted = (
        batch.node_offsets[graph],
        batch.node_offsets[graph + 1],
        len(batch.weights) > 0,
    )
    unit = 1e-300 if is_weighted else 1.0
    for weight in batch.weights[batch.slot_offsets[first] : batch.slot_offsets[last]]:
        unit = max(unit, weight)
    for i in range(last - first):
        for slot in range(batch.slot_offsets[first + i], batch.slot_offsets[first + i + 1]):
            weight = batch.weights[slot] / unit if is_weighted else 1.0
            laplacian[i, batch.neighbours[slot]] = -weight
            laplacian[i, i] += weight
    return unit


@called_kernel
def _write_spectra(diagonal: Array, off_diagonal: Array, units: Array, group: Array, spectra: Ragged) -> None:
    """Insert each lane's eigenvalues into its graph's spectrum, in descending order."""
    eigenvalues, values = view_scalars(compute_eigenvalues(diagonal, off_diagonal)), spectra.values
    for lane, graph in enumerate(group):
        start = spectra.offsets[graph]
        for i in range(spectra.offsets[graph + 1] - start):
            value, index = max(eigenvalues[i, lane], 0.0) * units[lane], start + i
            while index > start and values[index - 1] < value:
                values[index], index = values[index - 1], index - 1
            values[index] = value
