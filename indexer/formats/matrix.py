"""Graphs from adjacency matrices."""

from typing import Any

import numpy as np

from indexer.formats.build import encode_node_pairs, has_repeated_edges
from indexer.graph.graph import Graph
from indexer.graph.limits import check_size
from indexer.kernels import Array


def from_matrix(matrix: Any, id: str, directed: bool | None = None) -> Graph:
    """Convert a NumPy or SciPy matrix. Each non-zero entry is an edge with a `weight`."""
    check_square(matrix.shape)
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"an adjacency matrix holds real numbers, not {matrix.dtype}")
    is_dense = isinstance(matrix, np.ndarray)
    check_size("the graph", matrix.shape[0], int(np.count_nonzero(matrix) if is_dense else matrix.nnz) // 2)
    if is_dense:
        endpoints = np.asarray(matrix).nonzero()
        weights = np.asarray(matrix)[endpoints]
    else:
        csr = matrix.tocsr(copy=True)
        csr.sum_duplicates()
        csr.eliminate_zeros()
        endpoints, weights = (np.arange(csr.shape[0]).repeat(np.diff(csr.indptr)), csr.indices), csr.data
    weights = weights.astype(np.float64 if weights.dtype.kind == "f" else np.int64)
    return from_entries(id, matrix.shape[0], np.column_stack(endpoints), weights, directed)


def from_entries(
    id: str,
    size: int,
    entries: Array,
    weights: Array,
    directed: bool | None,
    node_ids: list[Any] | None = None,
) -> Graph:
    """Convert the distinct (row, column) `entries` of a matrix. By default, a symmetric one is undirected."""
    edges = entries.astype(np.int32)
    for index in np.flatnonzero(~np.isfinite(weights))[:1]:
        source, target = (node_ids[node] if node_ids else node for node in edges[index].tolist())
        raise ValueError(f"the weight of edge ({source!r}, {target!r}) is {weights[index]}")
    reverse = find_reverse_arcs(edges)
    # Rounding leaves a computed matrix a few bits away from its transpose.
    is_symmetric = reverse is not None and bool(
        (np.abs(weights - weights[reverse]) <= 1e-12 * np.abs(weights)).all()
    )
    directed = not is_symmetric if directed is None else directed
    if is_symmetric and not directed:
        is_upper = edges[:, 0] <= edges[:, 1]
        edges, weights = edges.compress(is_upper, axis=0), weights.compress(is_upper)
    multigraph = not directed and not is_symmetric and has_repeated_edges(edges, False)
    return Graph(id, size, edges, node_ids, {}, {"weight": weights.tolist()}, {}, directed, multigraph)


def find_reverse_arcs(arcs: Array) -> Array | None:
    """Return the index of each arc's reverse, or None unless all have one."""
    if arcs[:, 0].sum(dtype=np.int64) != arcs[:, 1].sum(dtype=np.int64):  # saves sorting
        return None
    forward, backward = encode_node_pairs(arcs, True), encode_node_pairs(arcs[:, ::-1], True)
    forward_order, backward_order = np.argsort(forward, kind="stable"), np.argsort(backward, kind="stable")
    reverse = np.empty(len(arcs), np.int64)
    reverse[forward_order] = backward_order
    return reverse if np.array_equal(forward, backward[reverse]) else None


def check_square(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"an adjacency matrix is square; found shape {shape}")
