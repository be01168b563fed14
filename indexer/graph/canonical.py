"""Canonical ordering: a node order that is independent of the input's node numbering."""

import numpy as np

from indexer.cancellation import cancellation_token, poll_cancellation
from indexer.graph.batch import Batch, find_graphs_with_loops
from indexer.graph.refinement import (
    ColouredGraph,
    allocate_partition,
    find_nonsingleton_cell,
    refine_partition,
    reset_partition,
    sort_by,
    split_cells_by,
)
from indexer.graph.symmetry import SEARCH_BUDGET, break_ties
from indexer.kernels import Array, called_kernel, compact_kernel, int64, kernel, mix_hash


def canonicalise(batch: Batch, search_budget: int = SEARCH_BUDGET) -> Batch:
    """Return the graphs renumbered, so that isomorphic ones have equal arrays, `positions` apart.

    Labels, direction, features and the ranks of weights all count. A graph so large and regular that
    `search_budget` is exhausted gets an order that is repeatable, but may depend on its numbering.
    """
    graph_count, features = len(batch.node_offsets) - 1, _view_as_integers(batch.features)
    if len(batch.loop_labels):
        # Loops must not change the order of the simple graph, but only choose among its automorphisms.
        has_loop = find_graphs_with_loops(batch)
        batch = _reorder_nodes(batch, np.column_stack([features, batch.loop_labels]), has_loop, search_budget)
        features = _view_as_integers(batch.features)
    return _reorder_nodes(batch, features, np.ones(graph_count, np.bool_), search_budget)


def _reorder_nodes(batch: Batch, features: Array, is_selected: Array, search_budget: int) -> Batch:
    """Put the selected graphs in canonical order, with the columns of `features` as tie-breaks."""
    nodes, slots = np.empty(len(batch.node_labels), np.int64), np.empty(len(batch.neighbours), np.int64)
    slot_offsets, neighbours = batch.slot_offsets.copy(), np.empty_like(batch.neighbours)
    weights, outputs = _view_as_integers(batch.weights), (nodes, slots, slot_offsets, neighbours)
    with cancellation_token() as token:
        _compute_canonical_order(batch, features, weights, is_selected, search_budget, outputs, token)
    return batch._replace(
        slot_offsets=slot_offsets,
        neighbours=neighbours,
        out_labels=batch.in_labels.take(slots),
        in_labels=batch.out_labels.take(slots),
        weights=batch.weights.take(slots) if len(batch.weights) else batch.weights,
        node_labels=batch.node_labels.take(nodes),
        features=batch.features.take(nodes, axis=0),
        positions=batch.positions.take(nodes),
        loop_labels=batch.loop_labels.take(nodes) if len(batch.loop_labels) else batch.loop_labels,
    )


def compute_canonical_hashes(batch: Batch) -> Array:
    """Return a 64-bit hash of each canonical graph: its structure, labels, features and weights."""
    return _hash_graphs(batch, _view_as_integers(batch.features), _view_as_integers(batch.weights))


def serialise_canonical_graph(batch: Batch, graph: int) -> bytes:
    """Return all of a canonical graph but its positions. Where two are equal, the graphs are isomorphic."""
    first, last = batch.node_offsets[graph : graph + 2].tolist()
    offsets = batch.slot_offsets[first : last + 1]
    by_node = (
        offsets - offsets[0],
        batch.node_labels[first:last],
        _view_as_integers(batch.features[first:last]),
    )
    by_slot = (
        values[offsets[0] : offsets[-1]] for values in (batch.neighbours, batch.out_labels, batch.weights)
    )
    return b"".join([(last - first).to_bytes(8), *(values.tobytes() for values in (*by_node, *by_slot))])


def _view_as_integers(numbers: Array) -> Array:
    """Return integers that are equal where the floats are, and ordered like them where they are positive."""
    return (numbers + 0.0).view(np.int64)  # the sum turns -0.0 into 0.0


@compact_kernel
def _compute_canonical_order(
    batch: Batch,
    features: Array,
    weights: Array,
    is_selected: Array,
    search_budget: int,
    outputs: tuple[Array, Array, Array, Array],
    token: Array,
) -> None:
    """Output the old node of each new one, the old reverse slot of each new slot, and the new adjacency."""
    nodes, slots, slot_offsets, neighbours = outputs
    colours, max_node_count = _compute_arc_colours(batch, weights), int64(0)
    for g in range(len(batch.node_offsets) - 1):
        max_node_count = max(max_node_count, batch.node_offsets[g + 1] - batch.node_offsets[g])
    partition, scratch = allocate_partition(max_node_count), np.empty(max_node_count, np.int64)
    for g in range(len(batch.node_offsets) - 1):
        first, node_count = batch.node_offsets[g], batch.node_offsets[g + 1] - batch.node_offsets[g]
        graph = ColouredGraph(batch.slot_offsets[first : first + node_count + 1], batch.neighbours, colours)
        reset_partition(partition, node_count)
        if is_selected[g]:
            split_cells_by(partition, batch.node_labels[first:], node_count)
            refine_partition(graph, partition, int64(0))
            # Features only break the ties that structure leaves, so that rounding seldom changes the order.
            for column in range(features.shape[1]):
                for v in range(node_count):
                    scratch[v] = features[first + v, column]
                split_cells_by(partition, scratch, node_count)
                refine_partition(graph, partition, int64(0))
            if find_nonsingleton_cell(partition, int64(0), node_count) < node_count:
                break_ties(graph, partition, node_count, search_budget, token)
        if poll_cancellation(token, 0):
            return
        for new in range(node_count):
            old = partition.order[new]
            nodes[first + new], scratch[old] = first + old, slot_offsets[first + new]
            slot_offsets[first + new + 1] = (
                scratch[old] + graph.slot_offsets[old + 1] - graph.slot_offsets[old]
            )
        for new in range(node_count):  # appending each node to its neighbours' lists leaves them sorted
            old = partition.order[new]
            for slot in range(graph.slot_offsets[old], graph.slot_offsets[old + 1]):
                next_slot = scratch[graph.neighbours[slot]]
                slots[next_slot], neighbours[next_slot], scratch[graph.neighbours[slot]] = (
                    slot,
                    new,
                    next_slot + 1,
                )


@called_kernel
def _compute_arc_colours(batch: Batch, weights: Array) -> Array:
    """Hash each slot's labels, and the rank of its weight within its graph."""
    colours, by_weight = np.empty(len(batch.neighbours), np.int64), np.empty(len(weights), np.int64)
    for slot in range(len(colours)):
        colours[slot] = mix_hash(mix_hash(0, batch.out_labels[slot]), batch.in_labels[slot])
    for g in range(len(batch.node_offsets) - 1 if len(weights) else 0):
        first, last = batch.slot_offsets[batch.node_offsets[g]], batch.slot_offsets[batch.node_offsets[g + 1]]
        for i in range(last - first):
            by_weight[i] = first + i
        sort_by(by_weight, last - first, weights, weights)
        rank = 0
        for i in range(last - first):
            rank += i > 0 and weights[by_weight[i]] != weights[by_weight[i - 1]]
            colours[by_weight[i]] = mix_hash(colours[by_weight[i]], rank)
    return colours


@kernel
def _hash_graphs(batch: Batch, features: Array, weights: Array) -> Array:
    hashes = np.empty(len(batch.node_offsets) - 1, np.int64)
    for g in range(len(hashes)):
        state = 0
        for v in range(batch.node_offsets[g], batch.node_offsets[g + 1]):
            state = mix_hash(
                mix_hash(state, batch.node_labels[v]), batch.slot_offsets[v + 1] - batch.slot_offsets[v]
            )
            for column in range(features.shape[1]):
                state = mix_hash(state, features[v, column])
            for slot in range(batch.slot_offsets[v], batch.slot_offsets[v + 1]):
                state = mix_hash(mix_hash(state, batch.neighbours[slot]), batch.out_labels[slot])
                if len(weights):
                    state = mix_hash(state, weights[slot])
        hashes[g] = state
    return hashes
