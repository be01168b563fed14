"""Converts input graphs to the simple graphs that the methods compare."""

from collections.abc import Sequence

import numpy as np

from indexer.errors import InvalidInput
from indexer.graph import attributes
from indexer.graph.batch import Batch
from indexer.graph.graph import Graph
from indexer.graph.refinement import sort_by
from indexer.graph.settings import Settings
from indexer.graph.table import concatenate_edges
from indexer.kernels import Array, called_kernel, compact_kernel, compute_offsets, int64, kernel, mix_hash


def simplify_graphs(graphs: Sequence[Graph], settings: Settings) -> Batch:
    """Return the graphs in their own node order, without edges of weight 0 or repeats, and with loops apart.

    Repeated edges count once, with the set of their labels and their largest weight; a multigraph's
    weights add.
    """
    node_offsets = compute_offsets([graph.node_count for graph in graphs])
    edge_offsets, edges = concatenate_edges(graphs)
    if (invalid_index := _find_graph_with_invalid_edge(node_offsets, edge_offsets, edges)) >= 0:
        graph = graphs[invalid_index]
        raise InvalidInput(f"{graph.name} has an edge to a node index outside range({graph.node_count})")
    node_count = node_offsets[-1]
    node_labels, edge_labels = (
        np.full(node_count, attributes.UNLABELLED),
        np.full(len(edges), attributes.UNLABELLED),
    )
    features, weights = np.empty((node_count, 0)), np.ones(len(edges))
    if settings.node_label is not None:
        node_labels = attributes.hash_labels(graphs, "node", settings.node_label)
    if settings.node_features is not None:
        features = attributes.extract_features(graphs, settings.node_features)
    if settings.edge_label is not None:
        edge_labels = attributes.hash_labels(graphs, "edge", settings.edge_label)
    if settings.edge_weight is not None:
        weights = attributes.extract_weights(graphs, settings.edge_weight)
    loop_labels = _compute_loop_labels(node_offsets, edge_offsets, edges, edge_labels, weights)
    graph_flags = np.array([(graph.directed, graph.multigraph) for graph in graphs], np.bool_).reshape(-1, 2)
    slot_offsets, neighbours, out_labels, in_labels, weights, positions = _build_adjacency(
        node_offsets, edge_offsets, edges, edge_labels, weights, graph_flags, settings.directed
    )
    weights = np.empty(0) if settings.edge_weight is None else weights
    slots = neighbours, out_labels, in_labels, weights
    nodes = node_labels, features, positions
    return Batch(node_offsets, slot_offsets, *slots, *nodes, settings.directed, loop_labels)


def _compute_loop_labels(
    node_offsets: Array, edge_offsets: Array, edges: Array, labels: Array, weights: Array
) -> Array:
    """Return `Batch.loop_labels`. The labels of a node's loops merge as those of parallel edges do."""
    [loops] = (edges[:, 0] == edges[:, 1]).nonzero()
    if not len(loops) or not len(loops := loops[weights[loops] > 0]):
        return np.empty(0, np.int64)
    nodes = node_offsets[np.searchsorted(edge_offsets, loops, "right") - 1] + edges[loops, 0]
    loop_labels = np.zeros(node_offsets[-1], np.int64)
    loop_labels[nodes] = labels[loops]
    mixed_nodes = np.unique(nodes[loop_labels[nodes] != labels[loops]])
    order = nodes.argsort()
    starts, stops = np.searchsorted(nodes[order], [mixed_nodes, mixed_nodes + 1])
    for node, start, stop in zip(mixed_nodes, starts, stops, strict=True):
        loop_labels[node] = _merge_labels(2 * loops[order[start:stop]], labels, -1)
    return loop_labels


@kernel
def _find_graph_with_invalid_edge(node_offsets: Array, edge_offsets: Array, edges: Array) -> int:
    for g in range(len(node_offsets) - 1):
        size = node_offsets[g + 1] - node_offsets[g]
        for e in range(edge_offsets[g], edge_offsets[g + 1]):
            if not (0 <= edges[e, 0] < size and 0 <= edges[e, 1] < size):
                return g
    return -1


@compact_kernel
def _build_adjacency(
    node_offsets: Array,
    edge_offsets: Array,
    edges: Array,
    labels: Array,
    weights: Array,
    graph_flags: Array,
    keep_direction: bool,
) -> tuple[Array, Array, Array, Array, Array, Array]:
    """Merge the edges between each node and each of its neighbours into one slot."""
    starts, endpoints = _sort_endpoints(node_offsets, edge_offsets, edges, weights)
    slot_offsets, positions = np.zeros(node_offsets[-1] + 1, np.int64), np.empty(node_offsets[-1], np.int32)
    neighbours, slot_weights = np.empty(len(endpoints), np.int32), np.empty(len(endpoints))
    out_labels, in_labels = np.empty(len(endpoints), np.int64), np.empty(len(endpoints), np.int64)
    endpoint_nodes, slot = edges.reshape(-1), 0
    for g in range(len(graph_flags)):
        directed, multigraph = graph_flags[g, 0], graph_flags[g, 1]
        for node in range(node_offsets[g], node_offsets[g + 1]):
            first = starts[node]
            while first < starts[node + 1]:
                neighbours[slot], last = endpoint_nodes[endpoints[first] ^ 1], first + 1
                while last < starts[node + 1] and endpoint_nodes[endpoints[last] ^ 1] == neighbours[slot]:
                    last += 1
                if last == first + 1 and not directed:
                    out_labels[slot] = in_labels[slot] = labels[endpoints[first] >> 1]
                    slot_weights[slot] = weights[endpoints[first] >> 1]
                else:
                    parallel_endpoints, is_directed = endpoints[first:last], directed and keep_direction
                    out_labels[slot] = _merge_labels(parallel_endpoints, labels, 0 if is_directed else -1)
                    in_labels[slot] = _merge_labels(parallel_endpoints, labels, 1 if is_directed else -1)
                    slot_weights[slot] = _merge_weights(parallel_endpoints, weights, directed, multigraph)
                first, slot = last, slot + 1
            slot_offsets[node + 1], positions[node] = slot, node - node_offsets[g]
    return (
        slot_offsets,
        neighbours[:slot],
        out_labels[:slot],
        in_labels[:slot],
        slot_weights[:slot],
        positions,
    )


@called_kernel
def _sort_endpoints(
    node_offsets: Array, edge_offsets: Array, edges: Array, weights: Array
) -> tuple[Array, Array]:
    """Sort endpoints (2e is the source of edge e, 2e + 1 its target) by node, then by neighbour."""
    endpoint_nodes = np.full(2 * len(edges), -1)
    starts = np.zeros(node_offsets[-1] + 1, np.int64)
    for g in range(len(node_offsets) - 1):
        for e in range(edge_offsets[g], edge_offsets[g + 1]):
            if edges[e, 0] != edges[e, 1] and weights[e] > 0:
                for side in range(2):
                    endpoint_nodes[2 * e + side] = node_offsets[g] + edges[e, side]
                    starts[endpoint_nodes[2 * e + side] + 1] += 1
    for node in range(node_offsets[-1]):
        starts[node + 1] += starts[node]
    grouped, ordered = np.empty(starts[-1], np.int64), np.empty(starts[-1], np.int64)
    next_index = starts.copy()
    for endpoint in range(len(endpoint_nodes)):
        if endpoint_nodes[endpoint] >= 0:
            grouped[next_index[endpoint_nodes[endpoint]]] = endpoint
            next_index[endpoint_nodes[endpoint]] += 1
    next_index = starts.copy()
    for endpoint in grouped:
        ordered[next_index[endpoint_nodes[endpoint ^ 1]]] = endpoint ^ 1
        next_index[endpoint_nodes[endpoint ^ 1]] += 1
    return starts, ordered


@kernel
def _merge_labels(parallel_endpoints: Array, labels: Array, side: int) -> int:
    """Hash the set of labels on `side` (-1 for both). A single label is returned unchanged; none gives 0."""
    edges, edge_count = np.empty(len(parallel_endpoints), np.int64), int64(0)
    for endpoint in parallel_endpoints:
        if side < 0 or endpoint & 1 == side:
            edges[edge_count], edge_count = endpoint >> 1, edge_count + 1
    if edge_count == 0:
        return 0
    sort_by(edges, edge_count, labels, labels)
    if labels[edges[0]] == labels[edges[edge_count - 1]]:
        return labels[edges[0]] | 1  # type: ignore[no-any-return]
    merged = 0
    for i in range(edge_count):
        if i == 0 or labels[edges[i]] != labels[edges[i - 1]]:
            merged += mix_hash(0, labels[edges[i]])
    return merged | 1


@called_kernel
def _merge_weights(parallel_endpoints: Array, weights: Array, directed: bool, multigraph: bool) -> float:
    """Return the larger of the two directions' weights."""
    forward = backward = 0.0
    for endpoint in parallel_endpoints:
        weight = weights[endpoint >> 1]
        if directed and endpoint & 1:
            backward = backward + weight if multigraph else max(backward, weight)
        else:
            forward = forward + weight if multigraph else max(forward, weight)
    return max(forward, backward)
