"""The three distances of Lee and Duin (S+SSPR 2008), between Laplacians L = V D Vᵀ.

Each keeps the k largest eigenvalues of both graphs, with their eigenvectors. `resize` sets k: the larger
graph's size for `max`, the smaller's for `min`, five fewer than that for `small`, or a number; never
less than 1. A graph of fewer than k nodes gains isolated ones, each with the eigenvalue 0 and a unit
eigenvector. Then the shorter eigenvectors are padded with zeros.
"""

from typing import Literal, NamedTuple

import numpy as np

from indexer.errors import InvalidInput, LimitExceeded
from indexer.geometry.spectra import MAX_SPECTRUM_NODES
from indexer.graph.batch import Batch, Ragged
from indexer.graph.limits import MAX_NODES
from indexer.kernels import Array, kernel

Resize = Literal["max", "min", "small"] | int

_EIGENVALUE_TOLERANCE = 1e-9  # relative to the largest
_MIN_SQUARED_NORM = 1e-8


class Eigenspace(NamedTuple):
    values: Array
    """Descending, shape (n,)."""
    vectors: Array
    """Orthonormal columns, shape (n, n), with a row for each node."""


def compute_eigenspace(batch: Batch, g: int, weight_scale: float = 1.0) -> Eigenspace:
    """Decompose a graph's Laplacian, with signs and bases that depend only on its node order."""
    size = batch.node_offsets[g + 1] - batch.node_offsets[g]
    if size > MAX_SPECTRUM_NODES:
        raise LimitExceeded(
            f"eigenspace methods support up to {MAX_SPECTRUM_NODES:,} nodes, got {size:,}; use assignment"
        )
    values, vectors = np.linalg.eigh(_build_laplacian(batch, g, weight_scale))
    values = values[::-1].clip(0)
    return Eigenspace(values, _canonicalise_basis(values, vectors[:, ::-1].copy()))


def compute_joeig_distances(
    query_spectrum: Array, stored: Ragged, rows: Array, resize: Resize = "max"
) -> Array:
    """Return ‖V_G D_G V_Hᵀ − V_G D_H V_Hᵀ‖² (equation 13) from one descending spectrum to some others.

    As both V have orthonormal columns, that is the squared distance of the resized spectra.
    """
    rows = np.array(rows, np.int64)
    kept_counts = _count_kept_eigenvalues(
        len(query_spectrum), stored.offsets[rows + 1] - stored.offsets[rows], resize
    )
    return _compute_squared_distances(query_spectrum, stored.offsets, stored.values, rows, kept_counts)


def compute_umeyama_distance(a: Eigenspace, b: Eigenspace, resize: Resize = "max") -> float:
    """Return ‖V_H D_G V_Hᵀ − V_G D_H V_Gᵀ‖² (equation 6)."""
    g, h, _ = _resize_pair(a, b, resize)
    difference = (h.vectors * g.values) @ h.vectors.T - (g.vectors * h.values) @ g.vectors.T
    return float(np.vdot(difference, difference))


def compute_caelli_distance(a: Eigenspace, b: Eigenspace, resize: Resize = "max") -> float:
    """Return ‖D'_G V'_Gᵀ − D'_H V'_Hᵀ‖² (equation 7), where M' is M over its Frobenius norm, or 0 if M is."""
    g, h, k = _resize_pair(a, b, resize)
    difference = g.vectors * _normalise(g.values) - h.vectors * _normalise(h.values)
    return float(np.vdot(difference, difference) / k)  # ‖V‖² = k


def check_resize(resize: object) -> None:
    """Raise `InvalidInput` unless `resize` is a `Resize`."""
    is_count = isinstance(resize, int | np.integer) and not isinstance(resize, bool)
    if not (1 <= resize <= MAX_NODES if is_count else resize in ("max", "min", "small")):  # type: ignore[operator]
        raise InvalidInput(
            f"resize must be max, min, small or an integer from 1 to {MAX_NODES:,}, not {resize!r}"
        )


def _build_laplacian(batch: Batch, g: int, weight_scale: float) -> Array:
    starts = batch.slot_offsets[batch.node_offsets[g] : batch.node_offsets[g + 1] + 1]
    size, slots = len(starts) - 1, slice(starts[0], starts[-1])
    adjacency = np.zeros((size, size))
    weights = batch.weights[slots] / weight_scale if len(batch.weights) else 1.0
    adjacency[np.arange(size).repeat(np.diff(starts)), batch.neighbours[slots]] = weights
    return np.diag(adjacency.sum(axis=1)) - adjacency


def _count_kept_eigenvalues(size: int, sizes: Array, resize: Resize) -> Array:
    """Return k for a graph and each of some others."""
    check_resize(resize)
    if not isinstance(resize, str):
        return np.full_like(sizes, resize)
    kept_counts: Array = np.maximum(sizes, size) if resize == "max" else np.minimum(sizes, size)
    return (kept_counts - 5 if resize == "small" else kept_counts).clip(1)


def _resize_pair(a: Eigenspace, b: Eigenspace, resize: Resize) -> tuple[Eigenspace, Eigenspace, int]:
    """Return both with one shape, and k. Isolated nodes that both would gain are left out: they add 0."""
    node_count, k = (
        max(len(a.values), len(b.values)),
        int(_count_kept_eigenvalues(len(a.values), np.array(len(b.values)), resize)),
    )
    return (
        _pad_eigenspace(a, node_count, min(k, node_count)),
        _pad_eigenspace(b, node_count, min(k, node_count)),
        k,
    )


def _pad_eigenspace(space: Eigenspace, node_count: int, k: int) -> Eigenspace:
    size = len(space.values)
    values, vectors = np.zeros(k), np.eye(node_count, k)
    values[:size], vectors[:size, :size] = space.values[:k], space.vectors[:, :k]
    return Eigenspace(values, vectors)


def _normalise(values: Array) -> Array:
    return values / (np.sqrt(values @ values) or 1.0)


@kernel
def _compute_squared_distances(
    query: Array, offsets: Array, values: Array, rows: Array, kept_counts: Array
) -> Array:
    distances = np.empty(len(rows))
    for i in range(len(rows)):
        first, size, total = offsets[rows[i]], offsets[rows[i] + 1] - offsets[rows[i]], 0.0
        for j in range(min(kept_counts[i], max(size, len(query)))):
            total += ((query[j] if j < len(query) else 0.0) - (values[first + j] if j < size else 0.0)) ** 2
        distances[i] = total
    return distances


@kernel
def _canonicalise_basis(values: Array, vectors: Array) -> Array:
    """Give each eigenvalue the basis that Gram-Schmidt makes of its projector's columns, in node order.

    For a simple eigenvalue that makes the first non-negligible entry positive. `vectors` is overwritten.
    """
    size, first = len(values), 0
    basis = np.zeros((size, size))
    while first < size:
        last, next_column = first + 1, first
        while last < size and values[last - 1] - values[last] <= _EIGENVALUE_TOLERANCE * values[0]:
            last += 1
        for node in range(size):
            if next_column < last and _extract_direction(vectors[:, first:last], node, basis[:, next_column]):
                next_column += 1
        first = last
    return basis


@kernel
def _extract_direction(factor: Array, node: int, direction: Array) -> bool:
    """Normalise a node's column of the projector F Fᵀ, unless it is negligible, and remove it from F."""
    pivot, squared = factor[node].copy(), 0.0
    for entry in pivot:
        squared += entry * entry
    if squared < _MIN_SQUARED_NORM:
        return False
    length = np.sqrt(squared)
    for v in range(len(factor)):
        for j in range(len(pivot)):
            direction[v] += factor[v, j] * pivot[j] / length
        for j in range(len(pivot)):
            factor[v, j] -= direction[v] * pivot[j] / length
    return True
