"""An estimate of the edit distance from histograms, which ranks the graphs of a shortlist."""

import numpy as np

from indexer.graph.batch import Batch
from indexer.kernels import Array, inner_kernel, kernel, mix_hash
from indexer.matching.edit.view import (
    GraphView,
    get_arc_colour,
    get_neighbour,
    get_slot_count,
    get_slots,
    view_graph,
)

# Edits for each node of difference in size, and for each item that one graph has and the other lacks.
# They are rounded from a least-squares fit to the distances of close molecules.
_NODE_COUNT_WEIGHT = 0.75
_ITEM_WEIGHTS = (0.15, 0.1, 0.2, 0.15)
_LABELS, _ONE_HOP, _TWO_HOPS, _ARCS = range(4)


def estimate_edit_distances(query: Batch, q: int, stored: Batch, rows: Array) -> Array:
    """Estimate `compute_edit_distances` in linear time. The result ranks the rows, and is not a bound.

    It compares sizes, and the multisets of node labels, edge labels and Weisfeiler-Lehman colours after
    one and two rounds.
    """
    return _estimate_distances(query, int(q), stored, np.array(rows, np.int64))


@kernel
def _estimate_distances(query: Batch, q: int, stored: Batch, rows: Array) -> Array:
    query_graph = view_graph(query, q)
    capacity, bucket_count = max(query_graph.node_count, get_slot_count(query_graph)), 1024
    for row in rows:
        first, last = stored.node_offsets[row], stored.node_offsets[row + 1]
        capacity = max(capacity, last - first, stored.slot_offsets[last] - stored.slot_offsets[first])
    while bucket_count < 8 * query_graph.node_count:
        bucket_count *= 2
    items, histograms = np.empty((4, capacity), np.int64), np.zeros((4, bucket_count), np.int32)
    query_counts, estimates = _hash_items(query_graph, items), np.empty(len(rows))
    for kind in range(4):
        _add_items(histograms[kind], items[kind], query_counts[kind])
    for i in range(len(rows)):
        stored_graph = view_graph(stored, rows[i])
        stored_counts, estimates[i] = (
            _hash_items(stored_graph, items),
            _NODE_COUNT_WEIGHT * abs(query_graph.node_count - stored_graph.node_count),
        )
        for kind in range(4):
            common_count = _remove_items(histograms[kind], items[kind], stored_counts[kind])
            _add_items(histograms[kind], items[kind], stored_counts[kind])
            estimates[i] += _ITEM_WEIGHTS[kind] * (
                query_counts[kind] + stored_counts[kind] - 2 * common_count
            )
    return estimates


@inner_kernel
def _hash_items(graph: GraphView, items: Array) -> tuple[int, int, int, int]:
    """Fill a row with the hashes of each kind of item, and return how many each row has."""
    arc_count = 0
    for v in range(graph.node_count):
        items[_LABELS, v] = graph.node_labels[v]
        for s in get_slots(graph, v):
            items[_ARCS, arc_count], arc_count = get_arc_colour(graph, s), arc_count + 1
    for kind in range(_ONE_HOP, _TWO_HOPS + 1):
        for v in range(graph.node_count):
            neighbourhood_hash = 0
            for s in get_slots(graph, v):
                neighbourhood_hash += get_arc_colour(graph, s) * items[kind - 1, get_neighbour(graph, s)]
            items[kind, v] = mix_hash(items[kind - 1, v], neighbourhood_hash)
    return graph.node_count, graph.node_count, graph.node_count, arc_count


@inner_kernel
def _add_items(histogram: Array, items: Array, item_count: int) -> None:
    for i in range(item_count):
        histogram[np.uint64(items[i] & len(histogram) - 1)] += 1


@inner_kernel
def _remove_items(histogram: Array, items: Array, item_count: int) -> int:
    """Remove items from `histogram`, and return how many of them it contained."""
    common_count = 0
    for i in range(item_count):
        bucket = np.uint64(items[i] & len(histogram) - 1)
        common_count += histogram[bucket] > 0
        histogram[bucket] -= 1
    return common_count
