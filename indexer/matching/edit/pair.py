"""Two graphs in the compact form that the exact search reads."""

from typing import NamedTuple

import numpy as np

from indexer.kernels import Array, called_kernel, inlined_kernel, int64, mix_hash
from indexer.matching.edit.view import (
    GraphView,
    get_loop_label,
    get_neighbour,
    get_slot_count,
    get_slots,
)


class GraphPair(NamedTuple):
    """The disjoint union of the graphs `a` and `b`, those of `a` first. Labels are numbered from 1."""

    a_node_count: int
    node_count: int
    directed: int
    """1 if directed, otherwise 0."""
    node_label_count: int
    """An exclusive upper bound on node labels and loop labels, which share one numbering."""
    slot_offsets: Array
    neighbours: Array
    arc_labels: Array
    """Shape (slots, 2): the labels of the outgoing and, if directed, the incoming arc; 0 for none."""
    node_labels: Array
    loop_labels: Array
    symmetry_keys: Array
    """By node: a hash of its labels and of its neighbours."""


@called_kernel
def build_pair(a: GraphView, b: GraphView) -> GraphPair:
    node_count, slot_count = a.node_count + b.node_count, get_slot_count(a) + get_slot_count(b)
    slot_offsets, neighbours = np.zeros(node_count + 1, np.uint32), np.empty(slot_count, np.uint32)
    arc_labels, labels = np.zeros((slot_count, 2), np.uint32), np.zeros((2, node_count), np.uint32)
    symmetry_keys = np.empty(node_count, np.int64)
    node_table, arc_table = allocate_interner(2 * node_count), allocate_interner(slot_count)
    slot = int64(0)
    for graph, first_node in ((a, int64(0)), (b, a.node_count)):
        for v in range(graph.node_count):
            node, loop_label = first_node + v, get_loop_label(graph, v)
            labels[0, node] = intern_key(node_table, graph.node_labels[v])
            if loop_label:
                labels[1, node] = intern_key(node_table, ~loop_label)  # even, unlike any node label
            symmetry_keys[node] = mix_hash(graph.node_labels[v] + first_node, loop_label)
            for s in get_slots(graph, v):
                neighbours[slot] = first_node + int64(get_neighbour(graph, s))
                if graph.out_labels[s]:
                    arc_labels[slot, 0] = intern_key(arc_table, graph.out_labels[s])
                if graph.directed and graph.in_labels[s]:
                    arc_labels[slot, 1] = intern_key(arc_table, graph.in_labels[s])
                symmetry_keys[node] += _hash_slot(arc_labels, slot, int64(neighbours[slot]))
                slot += 1
            slot_offsets[node + 1] = slot
    sizes = a.node_count, node_count, int64(a.directed), node_table[0, 0] + 1
    return GraphPair(*sizes, slot_offsets, neighbours, arc_labels, labels[0], labels[1], symmetry_keys)


@inlined_kernel
def _hash_slot(arc_labels: Array, slot: int, neighbour: int) -> int:
    return mix_hash(int64(arc_labels[slot, 0]) << 32 | int64(arc_labels[slot, 1]), neighbour)


@called_kernel
def find_previous_twins(pair: GraphPair, order: Array) -> Array:
    """Return each node's last twin before it in `order`, or -1. Swapping two twins is an automorphism."""
    previous_twins, ranks = np.empty(pair.node_count, np.int32), np.empty(pair.node_count, np.int32)
    last_with_key, table = np.zeros(pair.node_count + 1, np.int32), allocate_interner(pair.node_count)
    for rank in range(pair.node_count):
        ranks[order[rank]] = rank
    for v in order:
        key = intern_key(table, pair.symmetry_keys[v])
        twin, last_with_key[key] = last_with_key[key] - 1, v + 1
        for slot in range(pair.slot_offsets[v], pair.slot_offsets[v + 1]):
            w = int64(pair.neighbours[slot])
            if ranks[w] < ranks[v] and (twin < 0 or ranks[w] > ranks[twin]):
                key_without_w = pair.symmetry_keys[v] - _hash_slot(pair.arc_labels, int64(slot), w)
                if key_without_w == pair.symmetry_keys[w] - _hash_slot(
                    pair.arc_labels, int64(slot), int64(v)
                ):
                    twin = w
        previous_twins[v] = twin
    return previous_twins


@called_kernel
def allocate_interner(capacity: int) -> Array:
    """Return an open-addressing table of (key, number) rows for `intern_key`. Row 0 holds the key count."""
    size = 4
    while 3 * size < 4 * capacity + 4:
        size *= 2
    return np.zeros((size + 1, 2), np.int64)


@inlined_kernel
def intern_key(table: Array, key: int) -> int:
    """Return the number of a hashed `key`. Distinct keys are numbered from 1 as they are first seen."""
    mask = len(table) - 2
    row = np.uint64((key >> 1 & mask) + 1)
    while table[row, 1] and table[row, 0] != key:
        row = np.uint64((int64(row) & mask) + 1)
    if not table[row, 1]:
        table[0, 0] += 1
        table[row, 0], table[row, 1] = key, table[0, 0]
    return int(table[row, 1])
