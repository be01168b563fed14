"""Graphs whose nodes and arcs are reduced to small type codes, so that one kernel matches any pattern.

A pattern's predicates are evaluated once for each type, into `Costs`. Kernels only look them up.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from indexer.kernels import Array, inlined_kernel, kernel


class TypedGraphs(NamedTuple):
    """Simple graphs in compressed sparse rows, laid out as `Batch` is."""

    node_offsets: Array
    slot_offsets: Array
    neighbours: Array
    node_types: Array
    """int32, shape (nodes,)."""
    arc_types: Array
    """int32, shape (slots,): all edges between the two nodes, as seen from the slot's own node."""
    signatures: Array = np.empty(0, np.int64)
    """int64, shape (nodes,): see `screening.compute_signatures`."""

    def get_node_counts(self, rows: Array) -> Array:
        return self.node_offsets[rows + 1] - self.node_offsets[rows]  # type: ignore[no-any-return]


class TypedGraph(NamedTuple):
    """A view of one of `TypedGraphs`, whose nodes count from 0."""

    size: int
    slot_offsets: Array
    neighbours: Array
    node_types: Array
    arc_types: Array
    signatures: Array


class Costs(NamedTuple):
    """The edits that make a pattern's type (row) match a target's type (column), as uint8. 0 is a match."""

    nodes: Array
    arcs: Array


def encode_types(*columns: Array) -> tuple[Array, Array]:
    """Return an int32 code for each row of the int64 `columns`, and the distinct rows in order of code."""
    codes, table = np.zeros(len(columns[0]), np.int32), np.empty((1, 0), np.int64)
    for column in columns:
        column_codes, values = _encode_values(column)
        if len(table) == 1:
            codes, pairs = column_codes, np.arange(len(values))
        elif len(values) == 1:
            pairs = np.arange(len(table))
        else:
            codes, pairs = _encode_values(codes * np.int64(len(values)) + column_codes)
        previous_codes, value_codes = np.divmod(pairs, max(len(values), 1))
        table = np.column_stack([table[previous_codes], values[value_codes]])
    return codes, table


def _encode_values(values: Array) -> tuple[Array, Array]:
    encoded = pa.array(values).dictionary_encode()
    return encoded.indices.to_numpy(zero_copy_only=False, writable=True), encoded.dictionary.to_numpy()


def build_typed_graphs(
    node_offsets: Array, node_types: Array, edges: Array, edge_types: Array
) -> TypedGraphs:
    """Build graphs from distinct edges between distinct nodes, which are numbered across all graphs.

    `edges` has shape (m, 2). So has `edge_types`: each edge's arc type from its first and its second node.
    """
    endpoints = edges.astype(np.int64).reshape(-1)
    slot_offsets = np.zeros(len(node_types) + 1, np.int64)
    np.cumsum(np.bincount(endpoints, minlength=len(node_types)), out=slot_offsets[1:])
    slots = np.empty((2, len(endpoints)), np.int32)
    _fill_slots(node_offsets, slot_offsets, endpoints, edge_types.astype(np.int32).reshape(-1), slots)
    return TypedGraphs(node_offsets, slot_offsets, slots[0], node_types.astype(np.int32), slots[1])


@kernel
def _fill_slots(
    node_offsets: Array, slot_offsets: Array, endpoints: Array, types: Array, slots: Array
) -> None:
    """Write each slot's neighbour and arc type to the two rows of `slots`, by insertion sort."""
    next_slots = slot_offsets.copy()
    for endpoint, node in enumerate(endpoints):
        slot, neighbour = next_slots[node], endpoints[endpoint ^ 1]
        next_slots[node] += 1
        while slot > slot_offsets[node] and slots[0, slot - 1] > neighbour:
            slots[0, slot], slots[1, slot] = slots[0, slot - 1], slots[1, slot - 1]
            slot -= 1
        slots[0, slot], slots[1, slot] = neighbour, types[endpoint]
    for graph in range(len(node_offsets) - 1):
        for slot in range(slot_offsets[node_offsets[graph]], slot_offsets[node_offsets[graph + 1]]):
            slots[0, slot] -= node_offsets[graph]


@kernel(inline="always")  # the views must be reference-counted exactly where the caller is
def get_graph(graphs: TypedGraphs, row: int) -> TypedGraph:
    first, last = graphs.node_offsets[row], graphs.node_offsets[row + 1]
    return TypedGraph(
        last - first,
        graphs.slot_offsets[first : last + 1],
        graphs.neighbours,
        graphs.node_types[first:last],
        graphs.arc_types,
        graphs.signatures[first:last],
    )


@inlined_kernel
def get_degree(graph: TypedGraph, node: int) -> int:
    return graph.slot_offsets[node + 1] - graph.slot_offsets[node]  # type: ignore[no-any-return]


@inlined_kernel
def get_slot_count(graph: TypedGraph) -> int:
    return graph.slot_offsets[graph.size] - graph.slot_offsets[0]  # type: ignore[no-any-return]


@inlined_kernel
def find_slot(graph: TypedGraph, node: int, neighbour: int) -> int:
    """Return the slot from `node` to `neighbour`, or -1 if they are not adjacent."""
    low, high = int(graph.slot_offsets[node]), int(graph.slot_offsets[node + 1])
    while low < high:
        middle = (low + high) >> 1
        if graph.neighbours[middle] == neighbour:
            return middle
        if graph.neighbours[middle] < neighbour:
            low = middle + 1
        else:
            high = middle
    return -1
