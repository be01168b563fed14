"""Fast estimates of the two divergences, which select the candidates of a search.

An exact divergence spends most of its time on the pair's Karcher mean. An estimate uses the tangent space at
the query's own mean, so each distinct stored tensor is mapped once for all pairs. A spanning tree hardly
depends on that base point. A k-d partition does, so its coordinates get a first-order correction.
"""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from indexer.geometry.descriptors import DESCRIPTOR_COUNT
from indexer.geometry.divergences import Divergence, score_spanning_tree
from indexer.geometry.simd import (
    Vector,
    allocate_aligned,
    broadcast,
    convert,
    load,
    minimum,
    reduce_min,
    reinterpret,
    store,
    where,
)
from indexer.geometry.spd import compute_karcher_mean, compute_tangent_vectors, sum_log_maps, unvectorise
from indexer.graph.batch import Ragged
from indexer.kernels import Array, inlined_kernel, inner_kernel, int64, kernel

MAX_ESTIMATED_NODES = 512
"""For both graphs together. The time of an estimate grows with the square."""

_WIDTH = 16
_STRIDE = MAX_ESTIMATED_NODES + _WIDTH  # with a power of two, all rows would compete for a few cache sets
_TOLERANCE = 1e-5  # a distance within which float32 tangent vectors are equal
_EXCLUDED = (1 << 31) - 1
_LANES = np.arange(_WIDTH, dtype=np.int32)

_D = DESCRIPTOR_COUNT
_AXIS_COUNT = _D * (_D + 1) // 2
_BASIS = unvectorise(np.eye(_AXIS_COUNT))
_AXIS_OF_ENTRY, _ENTRY_SCALES = _BASIS.argmax(axis=0), _BASIS.max(axis=(1, 2))


class DivergenceEstimator:
    """Estimates the divergence from one population (n, 5, 5) to many."""

    def __init__(self, method: Divergence, query: Array) -> None:
        self._method, self._base = method, np.eye(_D)
        if len(query):
            fractions = np.full(len(query), 1 / len(query))
            self._base = compute_karcher_mean(lambda base: sum_log_maps(query, fractions, base), _D)
        self._query = self._map_tensors(query)

    def _map_tensors(self, tensors: Array) -> Array:
        """Return the points that the kernels read for a stack (n, 5, 5): float32, shape (n, 16).

        For kdp these are the entries of each logarithm V, and then its coefficient c: moving the base by M
        moves V by about −M − c [V, [V, M]], apart from a rotation.
        """
        vectors = compute_tangent_vectors(tensors, self._base)
        points = np.zeros((len(vectors), _WIDTH), np.float32)
        points[:, :-1] = vectors * _ENTRY_SCALES if self._method == "kdp" else vectors
        if self._method == "kdp":
            points[:, -1] = 1 / (12 + np.vecdot(vectors, vectors) / 3)
        return points

    def estimate(self, tensors: Array, chunks: Iterable[Ragged]) -> Iterator[Array]:
        """Yield an estimate for each population of each chunk, whose values are int32 indices into `tensors`.

        It is −∞ where either population is empty, or both together exceed `MAX_ESTIMATED_NODES`.
        """
        if self._method == "kdp":
            estimate_chunk = partial(_estimate_kdp, self._query, self._build_correction_map())
        else:
            estimate_chunk = partial(
                _estimate_henze_penrose, *np.unique(self._query, axis=0, return_counts=True)
            )
        points, is_mapped = np.empty((len(tensors), _WIDTH), np.float32), np.zeros(len(tensors), np.bool_)
        for offsets, indices in chunks:
            new_indices = np.unique(indices[~is_mapped[indices]])
            points[new_indices], is_mapped[new_indices] = self._map_tensors(tensors[new_indices]), True
            yield estimate_chunk(points, offsets, indices)

    def _build_correction_map(self) -> Array:
        """Return the linear map from a pair's mean point to its M and its rotation Ω. Shape (15, 2, 5, 5)."""
        logs, coefficients = self._query[:, None, _AXIS_OF_ENTRY], self._query[:, -1, None, None, None]
        commutators = logs @ _BASIS - _BASIS @ logs
        curvature = (coefficients * (logs @ commutators - commutators @ logs)).sum(axis=0) / max(len(logs), 1)
        hessian = (_BASIS + curvature)[:, *np.triu_indices(_D)]
        moves = np.tensordot(np.linalg.inv(hessian), _BASIS, 1)  # one Newton step
        # Whitening by the symmetric root of the moved base rotates the tangent space by I + Ω.
        values, vectors = np.linalg.eigh(self._base)
        roots = np.sqrt(values)
        ratios = (roots[:, None] - roots) / (2 * (roots[:, None] + roots))
        rotations = vectors @ (ratios * (vectors.T @ moves @ vectors)) @ vectors.T
        return np.stack([moves, rotations], axis=1).astype(np.float32)


@inlined_kernel
def _gather_points(points: Array, indices: Array, axes: Array, first_column: int) -> None:
    for i in range(len(indices)):
        for axis in range(_WIDTH):
            axes[axis, np.uint64(first_column + i)] = points[np.uint32(indices[i]), axis]


@kernel(inline="always")
def _allocate_axes(query: Array) -> Array:
    """Return a matrix with a row for each axis, whose first columns are the query's points."""
    axes = allocate_aligned(int64(_WIDTH * _STRIDE)).view(np.float32).reshape(_WIDTH, _STRIDE)
    axes[:] = 0
    _gather_points(query, np.arange(min(len(query), MAX_ESTIMATED_NODES)), axes, int64(0))
    return axes


@kernel
def _estimate_henze_penrose(
    query: Array, query_counts: Array, points: Array, offsets: Array, indices: Array
) -> Array:
    estimates, axes = np.full(len(offsets) - 1, -np.inf), _allocate_axes(query)
    keys = allocate_aligned(int64((MAX_ESTIMATED_NODES + 3) * _STRIDE)).reshape(-1, _STRIDE)
    keys, best_keys, exclusions, parents = keys[3:], keys[0], keys[1], keys[2]
    order, squared_distances = np.zeros(_STRIDE, np.int64), np.empty(_STRIDE)
    counts, query_size = np.zeros((_STRIDE, 2)), 0
    for i in range(min(len(query), MAX_ESTIMATED_NODES)):
        counts[i, 0], query_size = query_counts[i], query_size + query_counts[i]
    distinct, multiplicities, cached_columns = np.empty(_STRIDE, np.int32), np.zeros(len(points), np.int16), 0
    for g in range(len(estimates)):
        members, distinct_count = indices[offsets[g] : offsets[g + 1]], 0
        if not 0 < query_size < query_size + len(members) <= MAX_ESTIMATED_NODES:
            continue
        for member in members:
            distinct[distinct_count] = member
            distinct_count += multiplicities[member] == 0
            multiplicities[member] += 1
        for i in range(distinct_count):
            counts[len(query) + i, 1], multiplicities[distinct[i]] = multiplicities[distinct[i]], 0
        size = len(query) + distinct_count
        _gather_points(points, distinct[:distinct_count], axes, len(query))
        for i in range(size):
            _fill_distance_keys(axes, i, cached_columns if i < len(query) else 0, size, keys)
        cached_columns = len(query) & -_WIDTH  # distances within the query are the same for every pair
        _build_spanning_tree(keys, size, best_keys, exclusions, parents, order)
        distances = best_keys.view(np.float32)
        for v in range(size):
            squared_distances[v] = distances[v]
        estimates[g] = score_spanning_tree(
            order[:size], parents, squared_distances, counts[:size], _TOLERANCE
        )
    return estimates


@inlined_kernel
def _fill_distance_keys(axes: Array, i: int, start: int, stop: int, keys: Array) -> None:
    """Write the float32 bits of point i's squared distances, with the other point's index in the lowest."""
    for column in range(start, stop, _WIDTH):
        total = broadcast(np.float32(0), _WIDTH)
        for axis in range(_AXIS_COUNT):
            difference = load(axes, axis * _STRIDE + column, _WIDTH) - axes[axis, np.uint64(i)]
            total += difference * difference
        key = reinterpret(total, np.int32) & -MAX_ESTIMATED_NODES | load(_LANES, 0, _WIDTH) + column
        store(keys, i * _STRIDE + column, key)


@inner_kernel
def _build_spanning_tree(
    keys: Array, size: int, best_keys: Array, exclusions: Array, parents: Array, order: Array
) -> None:
    """Run Prim's method from point 0. `best_keys` gets the key of each point's edge to its parent."""
    lanes, last = load(_LANES, 0, _WIDTH), 0
    for start in range(0, size, _WIDTH):
        store(exclusions, start, where(lanes + start < size, 0, _EXCLUDED))
        store(best_keys, start, broadcast(np.int32(0x7F800000), _WIDTH))  # infinity
        store(parents, start, broadcast(np.int32(-1), _WIDTH))
    for step in range(1, size):
        minima = broadcast(np.int32(_EXCLUDED), _WIDTH)
        for start in range(0, size, _WIDTH):
            excluded = where(lanes + start == last, _EXCLUDED, load(exclusions, start, _WIDTH))
            old, new = load(best_keys, start, _WIDTH), load(keys, last * _STRIDE + start, _WIDTH) | excluded
            store(parents, start, where(new < old, last, load(parents, start, _WIDTH)))
            store(best_keys, start, minimum(new, old))
            store(exclusions, start, excluded)
            minima = minimum(minima, minimum(new, old) | excluded)
        order[step] = last = reduce_min(minima) & (MAX_ESTIMATED_NODES - 1)


@kernel
def _estimate_kdp(
    query: Array, correction_map: Array, points: Array, offsets: Array, indices: Array
) -> Array:
    """Partition down to the depth ½ log2 N only, which reads at most the first row of each logarithm."""
    estimates, axes = np.full(len(offsets) - 1, -np.inf), _allocate_axes(query)
    scratch = allocate_aligned(int64((_D + 2) * _STRIDE + _D * _D * _WIDTH)).view(np.float32)
    rows = scratch[: (_D + 2) * _STRIDE].reshape(-1, _STRIDE)
    corrected, generator, imbalances = rows[2:], scratch[rows.size :], np.empty(1 << _D)
    mean, correction = np.empty(_WIDTH, np.float32), np.empty((2, _D, _D), np.float32)
    flat_map, flat_correction = correction_map.reshape(_AXIS_COUNT, -1), correction.ravel()
    for g in range(len(estimates)):
        members, size = indices[offsets[g] : offsets[g + 1]], len(query) + offsets[g + 1] - offsets[g]
        if not 0 < len(query) < size <= MAX_ESTIMATED_NODES:
            continue
        _gather_points(points, members, axes, len(query))
        total = broadcast(np.float32(0), _WIDTH)  # the query's points sum to 0
        for member in members:
            total += load(points, member * _WIDTH, _WIDTH)
        store(mean, 0, total / size)
        flat_correction[:] = 0
        for axis in range(_AXIS_COUNT):
            for entry in range(2 * _D * _D):
                flat_correction[entry] += mean[axis] * flat_map[axis, entry]
        for start in range(0, size, _WIDTH):
            _correct_first_rows(axes, start, correction, generator, corrected)
        cells, next_cells, depth = rows[0], rows[1], 0
        cells[:size] = 0
        while 1 << 2 * depth < size:
            _split_cells(corrected[depth], size, cells, next_cells)
            cells, next_cells, depth = next_cells, cells, depth + 1
        imbalances[:] = 0
        for i in range(size):
            imbalances[np.uint32(cells[i])] += len(members) if i < len(query) else -len(query)
        variation = 0.0
        for imbalance in imbalances[: 1 << depth]:
            variation += abs(imbalance)
        estimates[g] = variation / (2 * len(query) * len(members))
    return estimates


@inner_kernel
def _correct_first_rows(
    axes: Array, start: int, correction: Array, generator: Array, corrected: Array
) -> None:
    """Write the first row of V − [V, G], where G = c [V, M] + Ω. The shift by M changes no partition."""
    zero, coefficients = broadcast(np.float32(0), _WIDTH), load(axes, _AXIS_COUNT * _STRIDE + start, _WIDTH)
    for i in range(_D):
        store(generator, (i * _D + i) * _WIDTH, zero)
        for j in range(i):
            commutator = zero
            for k in range(_D):
                commutator += _load_entry(axes, i, k, start) * correction[0, k, j]
                commutator -= _load_entry(axes, k, j, start) * correction[0, i, k]
            entry = coefficients * commutator + correction[1, i, j]
            store(generator, (i * _D + j) * _WIDTH, entry)
            store(generator, (j * _D + i) * _WIDTH, -entry)
    for j in range(_D):
        entry = _load_entry(axes, int64(0), j, start)
        for k in range(_D):
            entry -= _load_entry(axes, int64(0), k, start) * load(generator, (k * _D + j) * _WIDTH, _WIDTH)
            entry += _load_entry(axes, k, j, start) * load(generator, k * _WIDTH, _WIDTH)
        store(corrected, j * _STRIDE + start, entry)


@inlined_kernel
def _load_entry(axes: Array, i: int, j: int, start: int) -> Vector:
    return load(axes, _AXIS_OF_ENTRY[i, j] * _STRIDE + start, _WIDTH)


@inner_kernel
def _split_cells(values: Array, size: int, cells: Array, next_cells: Array) -> None:
    """Move a point from cell c to 2c if its cell has more values above it than below, or else to 2c + 1."""
    for start in range(0, size, _WIDTH):
        block_cells, block_values = load(cells, start, _WIDTH), load(values, start, _WIDTH)
        low, high = block_values - _TOLERANCE, block_values + _TOLERANCE
        excess_above = broadcast(np.int32(0), _WIDTH)
        for j in range(size):
            side = convert(high < values[j], np.int32) - convert(low > values[j], np.int32)
            excess_above += where(convert(block_cells == cells[j], np.int32), side, 0)
        store(next_cells, start, 2 * block_cells + 1 - convert(excess_above > 0, np.float32))
