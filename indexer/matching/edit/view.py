"""One graph of a `Batch`, as the edit kernels read it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from indexer.graph.batch import Batch
from indexer.kernels import Array, called_kernel, inlined_kernel, inner_kernel, int64


class GraphView(NamedTuple):
    """Node v has the slots `slot_offsets[v]:slot_offsets[v + 1]` of the batch's arrays."""

    node_count: int
    slot_offsets: Array
    neighbours: Array
    out_labels: Array
    in_labels: Array
    node_labels: Array
    loop_labels: Array
    """Empty if the batch has no loop."""
    directed: bool


@called_kernel
def view_graph(batch: Batch, graph: int) -> GraphView:
    first, last = batch.node_offsets[graph], batch.node_offsets[graph + 1]
    return GraphView(
        last - first,
        batch.slot_offsets[first : last + 1],
        batch.neighbours,
        batch.out_labels,
        batch.in_labels,
        batch.node_labels[first:last],
        batch.loop_labels[first:last],
        batch.directed,
    )


@inlined_kernel
def get_slots(graph: GraphView, node: int) -> Iterable[int]:
    """Return a node's slots, unsigned, so that indexing skips the check for a negative index."""
    return range(np.uint64(graph.slot_offsets[node]), np.uint64(graph.slot_offsets[node + 1]))


@inlined_kernel
def get_neighbour(graph: GraphView, slot: int) -> Any:
    return np.uint64(graph.neighbours[slot])


@inlined_kernel
def get_degree(graph: GraphView, node: int) -> int:
    return int(graph.slot_offsets[node + 1] - graph.slot_offsets[node])


@inlined_kernel
def get_slot_count(graph: GraphView) -> int:
    return int(graph.slot_offsets[graph.node_count] - graph.slot_offsets[0])


@inlined_kernel
def get_loop_label(graph: GraphView, node: int) -> int:
    """Return the label of the self-loop of `node`, or 0 if it has none."""
    return int(graph.loop_labels[node]) if len(graph.loop_labels) else 0


@inlined_kernel
def get_arc_colour(graph: GraphView, slot: int) -> int:
    """Return one hash of the labels of a slot's two arcs, which are hashes already."""
    return int(graph.out_labels[slot] + 2 * graph.in_labels[slot])


@inlined_kernel
def compute_arc_gain(label_a: int, label_b: int) -> int:
    """Return the edits saved by mapping one arc to another: 2 if the labels are equal, 0 if either is 0."""
    return ((label_a != 0) & (label_b != 0)) * (1 + (label_a == label_b))


@inner_kernel
def compare_graphs(a: GraphView, b: GraphView) -> int:
    """Order graphs by node count, then by labels and edges. Return -1, 1, or 0 if their arrays are equal."""
    if a.node_count != b.node_count:
        return -1 if a.node_count < b.node_count else 1
    for v in range(a.node_count):
        node_a = a.node_labels[v], get_degree(a, v), get_loop_label(a, v)
        node_b = b.node_labels[v], get_degree(b, v), get_loop_label(b, v)
        if node_a != node_b:
            return -1 if node_a < node_b else 1
    for s in range(a.slot_offsets[0], a.slot_offsets[a.node_count]):
        t = s - a.slot_offsets[0] + b.slot_offsets[0]
        arc_a, arc_b = (int64(a.neighbours[s]), a.out_labels[s]), (int64(b.neighbours[t]), b.out_labels[t])
        if arc_a != arc_b:
            return -1 if arc_a < arc_b else 1
    return 0
