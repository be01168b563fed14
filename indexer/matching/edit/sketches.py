"""Sketches of each node's neighbourhood, by which the heuristic pairs similar nodes."""

import numpy as np

from indexer.kernels import Array, called_kernel, inlined_kernel, mix_hash
from indexer.matching.edit.view import GraphView, get_arc_colour, get_loop_label, get_neighbour, get_slots

ARCS, ONE_HOP, TWO_HOPS, THREE_HOPS, COLOUR, WALKS = range(6)
"""The rows of a sketch: an arc count, multisets of neighbourhoods of three radii, a hash, a walk count."""


@called_kernel
def compute_sketches(graph: GraphView) -> Array:
    """Return a sketch for each node, shape (6, n)."""
    rows = np.zeros((6, graph.node_count), np.int64)
    for v in range(graph.node_count):
        rows[COLOUR, v] = graph.node_labels[v] + get_loop_label(graph, v)
        if get_loop_label(graph, v):
            rows[ARCS, v] = 1 if graph.directed else 2
        for s in get_slots(graph, v):
            arc_hash = mix_hash(get_arc_colour(graph, s), graph.node_labels[get_neighbour(graph, s)])
            rows[ARCS, v] += (graph.out_labels[s] != 0) + (graph.in_labels[s] != 0)
            rows[ONE_HOP, v] = _add_to_multiset(rows[ONE_HOP, v], arc_hash)
            rows[COLOUR, v] += arc_hash
    for v in range(graph.node_count):
        walk_count = 0
        for s in get_slots(graph, v):
            rows[TWO_HOPS, v] = _add_to_multiset(rows[TWO_HOPS, v], rows[COLOUR, get_neighbour(graph, s)])
            walk_count += rows[ARCS, get_neighbour(graph, s)]
        rows[WALKS, v] = int(8 * np.sqrt(walk_count))
    for v in range(graph.node_count):
        for s in get_slots(graph, v):
            w = get_neighbour(graph, s)
            item = mix_hash(rows[TWO_HOPS, w], rows[COLOUR, w])
            rows[THREE_HOPS, v] = _add_to_multiset(rows[THREE_HOPS, v], item)
    return rows


@inlined_kernel
def _add_to_multiset(multiset: int, item: int) -> int:
    """Add to a 64-bit multiset, by setting the first clear bit at or above the bit that `item` hashes to.

    The result is independent of the order of additions, and each sets at most one bit.
    """
    return multiset | (multiset + (1 << (mix_hash(0, item) & 63)))
