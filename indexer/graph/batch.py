"""Many graphs as the flat arrays that kernels read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from indexer.kernels import Array, compute_offsets


class Batch(NamedTuple):
    """Simple graphs in compressed sparse rows. Each pair of adjacent nodes has two slots, one from each end.

    Graph g holds the nodes `node_offsets[g]:node_offsets[g + 1]`, and node v the slots
    `slot_offsets[v]:slot_offsets[v + 1]`. All arrays are writable and C-contiguous, so that a kernel
    compiles once.
    """

    node_offsets: Array
    """int64, shape (graphs + 1,)."""
    slot_offsets: Array
    """int64, shape (nodes + 1,)."""
    neighbours: Array
    """int32, shape (slots,): the neighbour's index within its graph, ascending for each node."""
    out_labels: Array
    """int64, shape (slots,): the label of the arc to the neighbour, or 0 where there is no such arc."""
    in_labels: Array
    """int64, shape (slots,): the same for the arc from the neighbour. Equal to `out_labels` if undirected."""
    weights: Array
    """float64, shape (slots,): positive, in the user's unit. Empty if unweighted."""
    node_labels: Array
    """int64, shape (nodes,)."""
    features: Array
    """float64, shape (nodes, f), where f may be 0."""
    positions: Array
    """int32, shape (nodes,): each node's position in the graph before canonical ordering."""
    directed: bool
    loop_labels: Array = np.empty(0, np.int64)
    """int64, shape (nodes,): the label of each node's self-loop, or 0. May be empty if there is no loop.

    Loops have no slots, and affect neither the canonical order nor the canonical hash.
    """


def find_graphs_with_loops(batch: Batch) -> Array:
    """Return whether each graph has a self-loop."""
    if not len(batch.loop_labels):
        return np.zeros(len(batch.node_offsets) - 1, np.bool_)
    return np.diff(compute_offsets(batch.loop_labels != 0)[batch.node_offsets]) > 0


class Ragged(NamedTuple):
    """Rows of an array that belong to consecutive graphs: graph g has `values[offsets[g]:offsets[g + 1]]`."""

    offsets: Array
    values: Array

    def get_values(self, graph: int) -> Array:
        return self.values[self.offsets[graph] : self.offsets[graph + 1]]


def take_graphs(batch: Batch, graphs: Array) -> Batch:
    """Return a batch of the graphs at these indices."""
    starts, stops = batch.node_offsets[graphs], batch.node_offsets[graphs + 1]
    nodes = expand_ranges(starts, stops - starts)
    slots = expand_ranges(batch.slot_offsets[starts], batch.slot_offsets[stops] - batch.slot_offsets[starts])
    return batch._replace(
        node_offsets=compute_offsets(stops - starts),
        slot_offsets=compute_offsets(batch.slot_offsets[nodes + 1] - batch.slot_offsets[nodes]),
        neighbours=batch.neighbours[slots],
        out_labels=batch.out_labels[slots],
        in_labels=batch.in_labels[slots],
        weights=batch.weights[slots] if len(batch.weights) else batch.weights,
        node_labels=batch.node_labels[nodes],
        features=batch.features[nodes],
        positions=batch.positions[nodes],
        loop_labels=batch.loop_labels[nodes] if len(batch.loop_labels) else batch.loop_labels,
    )


def concatenate_batches(batches: Sequence[Batch]) -> Batch:
    """Return one batch of the graphs of several, which must have the same settings."""
    if any(len(batch.loop_labels) for batch in batches):
        batches = [
            batch if len(batch.loop_labels) else batch._replace(loop_labels=np.zeros_like(batch.node_labels))
            for batch in batches
        ]
    fields: dict[str, Any] = {"directed": batches[0].directed}
    for name in set(Batch._fields) - {"directed"}:
        arrays = [getattr(batch, name) for batch in batches]
        if name.endswith("_offsets"):
            fields[name] = compute_offsets(np.concatenate(list(map(np.diff, arrays))))
        else:
            fields[name] = np.concatenate(arrays)
    return Batch(**fields)


def expand_ranges(starts: Array, lengths: Array) -> Array:
    """Return the concatenation of `range(start, start + length)` for each start and length."""
    offsets = compute_offsets(lengths)
    return np.asarray(np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths))
