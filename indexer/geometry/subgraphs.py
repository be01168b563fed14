"""Extraction of coverages, and the keys that identify equal ones.

A coverage's nodes are listed breadth first, so those of a smaller radius are a prefix of a larger one's.
A centre and a size therefore identify a coverage.
"""

from typing import NamedTuple

import numpy as np

from indexer.graph.batch import Batch
from indexer.kernels import Array, called_kernel, inlined_kernel, inner_kernel, kernel, mix_hash

MIN_WEIGHT, MAX_WEIGHT = 1e-6, 1e3
"""Scaled weights are clipped to this range, in which float64 can tell a coverage from a disconnected one."""

_REFINEMENT_ROUNDS = 3


class BatchGraph(NamedTuple):
    """A batch as one graph, in compressed sparse rows."""

    offsets: Array
    neighbours: Array
    """int32, counted from the batch's first node."""
    traversal_order: Array
    """The neighbours in the order of traversal: a hub's sample comes first."""
    weights: Array
    """Scaled, or empty."""


class Subgraph(NamedTuple):
    """Buffers for one coverage at a time."""

    members: Array
    local_indices: Array
    """For each node of the batch, 1 more than its index in `members`, or 0."""
    edge_offsets: Array
    """Member i has the edges `edge_offsets[i]:edge_offsets[i + 1]`, which lead to earlier members."""
    edge_sources: Array
    edge_targets: Array
    weights: Array
    ball_sizes: Array
    """The number of members within each radius."""
    colours: Array
    colour_sums: Array
    order: Array


def build_batch_graph(batch: Batch, max_coverage: int, weight_scale: float) -> BatchGraph:
    """Return the batch as one graph, with scaled weights and with each hub's sample chosen."""
    offsets, weights = batch.slot_offsets, batch.weights
    neighbours, max_degree = _globalise_neighbours(batch.node_offsets, offsets, batch.neighbours)
    if len(weights):
        weights = weights.clip(MIN_WEIGHT * weight_scale, MAX_WEIGHT * weight_scale) / weight_scale
    traversal_order = (
        neighbours
        if max_degree < max_coverage
        else _sample_hub_neighbours(offsets, neighbours, weights, max_coverage - 1)
    )
    return BatchGraph(offsets, neighbours, traversal_order, weights)


def _sample_hub_neighbours(offsets: Array, neighbours: Array, weights: Array, size: int) -> Array:
    """Put an even sample of each hub's neighbours first, by degree, neighbours' degrees and weight."""
    degrees, traversal_order = np.diff(offsets), neighbours.copy()
    neighbour_degree_sums = np.diff(np.concatenate([[0], degrees[neighbours].cumsum()])[offsets])
    for hub in np.flatnonzero(degrees > size):
        slots = slice(offsets[hub], offsets[hub + 1])
        adjacent = neighbours[slots]
        ranked = np.lexsort(
            [*([weights[slots]] if len(weights) else []), neighbour_degree_sums[adjacent], degrees[adjacent]]
        )
        sample = ranked[np.arange(1, 2 * size, 2) * len(adjacent) // (2 * size)]
        traversal_order[slots] = np.concatenate([adjacent[sample], np.delete(adjacent, sample)])
    return traversal_order


@kernel
def _globalise_neighbours(node_offsets: Array, offsets: Array, neighbours: Array) -> tuple[Array, int]:
    """Return the neighbours counted from the batch's first node, and the largest degree."""
    global_neighbours, max_degree = np.empty(len(neighbours), np.int32), 0
    for g in range(len(node_offsets) - 1):
        for v in range(node_offsets[g], node_offsets[g + 1]):
            max_degree = max(max_degree, offsets[v + 1] - offsets[v])
        for slot in range(offsets[node_offsets[g]], offsets[node_offsets[g + 1]]):
            global_neighbours[slot] = node_offsets[g] + neighbours[slot]
    return global_neighbours, max_degree


@kernel
def compute_traversal_keys(graph: BatchGraph, radii: Array, max_size: int) -> tuple[Array, Array]:
    """Return the size of each node's coverage at each radius, and a key (2,) of its breadth-first form."""
    count, subgraph, max_radius = len(graph.offsets) - 1, allocate_subgraph(graph, max_size), max(radii)
    sizes, keys = np.empty(count * len(radii), np.int64), np.empty((count * len(radii), 2), np.int64)
    prefix_keys = np.zeros((len(subgraph.weights) + 1, 2), np.int64)
    for centre in range(count):
        depth = _extract_coverage(graph, centre, max_radius, max_size, subgraph)
        _hash_edges(subgraph, subgraph.ball_sizes[depth], prefix_keys)
        for r in range(len(radii)):
            index = centre * len(radii) + r
            sizes[index] = subgraph.ball_sizes[min(radii[r], depth)]
            edge_count = subgraph.edge_offsets[sizes[index]]
            keys[index, 0], keys[index, 1] = prefix_keys[edge_count, 0], prefix_keys[edge_count, 1]
    return sizes, keys


@kernel
def compute_refined_keys(graph: BatchGraph, centres: Array, sizes: Array, max_size: int) -> Array:
    """Return a key (2,) of each coverage's adjacency in refined order, which most isomorphic ones share."""
    subgraph, keys = allocate_subgraph(graph, max_size), np.empty((len(centres), 2), np.int64)
    prefix_keys = np.zeros((len(subgraph.weights) + 1, 2), np.int64)
    for k in range(len(centres)):
        edge_count = extract_refined_coverage(graph, centres[k], sizes[k], subgraph)
        _hash_edges(subgraph, sizes[k], prefix_keys)
        keys[k, 0], keys[k, 1] = prefix_keys[edge_count, 0], prefix_keys[edge_count, 1]
    return keys


@called_kernel
def allocate_subgraph(graph: BatchGraph, max_size: int) -> Subgraph:
    max_edges = max_size * max_size // 2 + 1
    by_node, by_edge = np.empty((6, max_size + 1), np.int64), np.empty((2, max_edges), np.uint32)
    return Subgraph(
        members=by_node[0],
        local_indices=np.zeros(len(graph.offsets), np.int32),
        edge_offsets=by_node[1],
        edge_sources=by_edge[0],
        edge_targets=by_edge[1],
        weights=np.empty(max_edges),
        ball_sizes=by_node[2],
        colours=by_node[3],
        colour_sums=by_node[4],
        order=by_node[5],
    )


@inner_kernel
def extract_refined_coverage(graph: BatchGraph, centre: int, size: int, subgraph: Subgraph) -> int:
    """Extract a coverage, number its edges' ends by colour refinement, and return the number of edges."""
    _extract_coverage(graph, centre, size, size, subgraph)
    colours, sums, order = subgraph.colours, subgraph.colour_sums, subgraph.order
    sources, targets, edge_count = subgraph.edge_sources, subgraph.edge_targets, subgraph.edge_offsets[size]
    for i in range(size):
        colours[i] = sums[i] = 0
    for _ in range(_REFINEMENT_ROUNDS):
        for i in range(size):
            colours[i] = mix_hash(colours[i], sums[i])
        for edge in range(edge_count):
            sums[sources[edge]] += colours[targets[edge]]
            sums[targets[edge]] += colours[sources[edge]]
    for i in range(size):
        colours[i] = (mix_hash(colours[i], sums[i]) << 16) + i  # ties stay in breadth-first order
    for i in range(size):
        rank = 0
        for j in range(size):
            rank += colours[j] < colours[i]
        order[i] = rank
    for edge in range(edge_count):
        sources[edge], targets[edge] = order[sources[edge]], order[targets[edge]]
    return int(edge_count)


@inner_kernel
def _extract_coverage(graph: BatchGraph, centre: int, radius: int, max_size: int, subgraph: Subgraph) -> int:
    """Fill `subgraph` with the last radius of at most `max_size` nodes, or else with a hub's sample.

    Return that radius.
    """
    offsets, members, local_indices = graph.offsets, subgraph.members, subgraph.local_indices
    ball_sizes = subgraph.ball_sizes
    members[0], local_indices[centre], ball_sizes[0] = centre, 1, 1
    size, depth, head, is_full = 1, 0, 0, False
    while depth < radius and not is_full:
        while head < ball_sizes[depth] and not is_full:
            v, head = np.uint32(members[np.uint32(head)]), head + 1
            for slot in range(np.uint64(offsets[v]), np.uint64(offsets[v + 1])):
                u = np.uint32(graph.traversal_order[slot])
                index = local_indices[u]
                if size == max_size and not (depth and index):
                    is_full = True
                    break
                # Without a branch, which would be unpredictable.
                members[np.uint32(size)], local_indices[u] = u, index or size + 1
                size += index == 0
        if size == ball_sizes[depth] or (is_full and depth):
            break
        depth += 1
        ball_sizes[depth] = size
    _list_edges(graph, ball_sizes[depth], subgraph)
    for i in range(size):
        local_indices[np.uint32(members[i])] = 0
    return depth


@inlined_kernel
def _list_edges(graph: BatchGraph, size: int, subgraph: Subgraph) -> None:
    """List the edges among the first `size` members, in time that does not grow with a hub's degree."""
    neighbours, is_weighted, edge = graph.neighbours, len(graph.weights) > 0, 0
    for i in range(size):
        subgraph.edge_offsets[i], v = edge, np.uint32(subgraph.members[i])
        first, last = graph.offsets[v], graph.offsets[v + 1]
        is_hub = last - first > 8 * size
        for step in range(i if is_hub else last - first):
            slot = np.uint64(
                _find_slot(neighbours, first, last, subgraph.members[step]) if is_hub else first + step
            )
            j, index = subgraph.local_indices[np.uint32(neighbours[slot])] - 1, np.uint32(edge)
            subgraph.edge_sources[index], subgraph.edge_targets[index] = i, j
            subgraph.weights[index] = graph.weights[slot] if is_weighted else 1.0
            edge += j == step if is_hub else (j >= 0) & (j < i)
    subgraph.edge_offsets[size] = edge


@kernel(inline="always")
def _find_slot(neighbours: Array, first: int, last: int, node: int) -> int:
    """Return the slot that leads to a node if there is one, and else another of the same range."""
    while last - first > 1:
        middle = (first + last) // 2
        first, last = (middle, last) if neighbours[middle] <= node else (first, middle)
    return first


@inner_kernel
def _hash_edges(subgraph: Subgraph, size: int, prefix_keys: Array) -> None:
    """Set `prefix_keys[e]` to two sums of hashes, over the first e edges among the first `size` members."""
    low = high = 0
    for edge in range(subgraph.edge_offsets[size]):
        a, b = subgraph.edge_sources[edge], subgraph.edge_targets[edge]
        pair, bits = min(a, b) << 16 | max(a, b), int(np.float64(subgraph.weights[edge]).view(np.int64))
        low, high = low + mix_hash(pair, bits), high + mix_hash(bits, pair)
        prefix_keys[edge + 1, 0], prefix_keys[edge + 1, 1] = low, high
