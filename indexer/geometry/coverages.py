"""Each node's coverages, as the mean and covariance of five spectral descriptors.

A coverage is the subgraph induced by the nodes within a radius of a node. Few are distinct in most
collections, so moments are cached under two keys: the adjacency in breadth-first order, which is cheap to
hash, and on a miss the adjacency in refined order, which is the order that the moments are computed in.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from indexer.geometry.cache import RowCache, deduplicate_keys
from indexer.geometry.descriptors import DESCRIPTOR_COUNT, compute_descriptors, compute_moments
from indexer.geometry.lanes import LANE_COUNT, allocate_lanes, view_scalars
from indexer.geometry.subgraphs import (
    BatchGraph,
    allocate_subgraph,
    build_batch_graph,
    compute_refined_keys,
    compute_traversal_keys,
    extract_refined_coverage,
)
from indexer.graph.batch import Batch
from indexer.kernels import Array, kernel

# A row of moments is a coverage's mean, then its tensor's upper triangle.
_MOMENT_COUNT = DESCRIPTOR_COUNT * (DESCRIPTOR_COUNT + 3) // 2
_TENSOR_INDICES = np.zeros((DESCRIPTOR_COUNT, DESCRIPTOR_COUNT), np.intp)
_TENSOR_INDICES[np.triu_indices(DESCRIPTOR_COUNT)] = np.arange(DESCRIPTOR_COUNT, _MOMENT_COUNT)
_TENSOR_INDICES = np.maximum(_TENSOR_INDICES, _TENSOR_INDICES.T)

# 66 MB when both are full.
_REFINED_KEY_CACHE = RowCache(capacity=150_000, width=2)
_MOMENT_CACHE = RowCache(capacity=310_000, width=_MOMENT_COUNT)


class Coverages(NamedTuple):
    """The distinct coverages of a batch, and which of them each node has at each radius."""

    means: Array
    """float64, shape (U, 5)."""
    tensors: Array
    """float64, shape (U, 5, 5), ridge included."""
    index: Array  # type: ignore[assignment]
    """int32, shape (nodes, radii)."""


def compute_coverages(
    batch: Batch, radii: tuple[int, ...], max_coverage: int, weight_scale: float = 1.0
) -> Coverages:
    """Return the coverage of every node at every radius, with weights divided by `weight_scale`.

    A coverage stops at the last radius that holds at most `max_coverage` nodes, and a hub with more
    neighbours keeps an even sample of them. No bit of a result depends on the cache or on other graphs.
    """
    graph = build_batch_graph(batch, max_coverage, weight_scale)
    sizes, keys = compute_traversal_keys(graph, np.array(radii, np.int64), max_coverage)
    traversed, traversal_rows = deduplicate_keys(keys)
    centres, sizes = traversed // len(radii), sizes[traversed]
    keys = _REFINED_KEY_CACHE.get_or_compute(
        keys[traversed],
        lambda missing: compute_refined_keys(graph, centres[missing], sizes[missing], max_coverage),
    )
    distinct, rows = deduplicate_keys(keys)

    def compute_missing(missing: Array) -> Array:
        indices = distinct[missing]
        return _compute_coverage_moments(
            graph, centres[indices], sizes[indices], sizes[indices].argsort()
        ).view(np.int64)

    moments = _MOMENT_CACHE.get_or_compute(keys[distinct], compute_missing).view(np.float64)
    means, tensors = moments[:, :DESCRIPTOR_COUNT].copy(), moments.take(_TENSOR_INDICES, axis=1)
    return Coverages(means, tensors, rows[traversal_rows].reshape(-1, len(radii)))


def concatenate_coverages(parts: Sequence[Coverages]) -> Coverages:
    """Return the coverages of consecutive batches. One that several batches have is repeated."""
    means, tensors, indices = zip(*parts, strict=True)
    return Coverages(
        np.concatenate(means, dtype=np.float64),
        np.concatenate(tensors, dtype=np.float64),
        concatenate_indices(indices, map(len, means)),
    )


def concatenate_indices(indices: Sequence[Array], row_counts: Iterable[int]) -> Array:
    """Turn indices into several arrays, of `row_counts` rows, into one index into their concatenation."""
    offsets = accumulate(row_counts, initial=0)
    return np.concatenate([index + offset for index, offset in zip(indices, offsets, strict=False)])


def clear_coverage_cache() -> None:
    """Empty this process's coverage caches."""
    _REFINED_KEY_CACHE.clear()
    _MOMENT_CACHE.clear()


@kernel
def _compute_coverage_moments(graph: BatchGraph, centres: Array, sizes: Array, size_order: Array) -> Array:
    """Return a row of moments for each coverage. Coverages of similar size share a SIMD vector."""
    moments, subgraph = np.empty((len(sizes), _MOMENT_COUNT)), allocate_subgraph(graph, sizes[size_order[-1]])
    for stop in range(len(sizes), 0, -LANE_COUNT):
        group, m = size_order[max(stop - LANE_COUNT, 0) : stop], sizes[size_order[stop - 1]]
        adjacency, node_mask = allocate_lanes((m, m)), allocate_lanes(m)
        weights, nodes = view_scalars(adjacency), view_scalars(node_mask)
        for lane in range(len(group)):
            size = sizes[group[lane]]
            for i in range(size):
                nodes[i, lane] = 1
            for edge in range(extract_refined_coverage(graph, centres[group[lane]], size, subgraph)):
                i, j = subgraph.edge_sources[edge], subgraph.edge_targets[edge]
                weights[i, j, lane] = weights[j, i, lane] = subgraph.weights[edge]
        result = view_scalars(compute_moments(compute_descriptors(adjacency, node_mask), node_mask))
        for lane in range(len(group)):
            column = 0
            for a in range(DESCRIPTOR_COUNT + 1):
                for b in range(max(a - 1, 0), DESCRIPTOR_COUNT):
                    moments[group[lane], column], column = result[a, b, lane], column + 1
    return moments
