"""Colour refinement: an ordered partition of a graph's nodes, split until it is equitable.

The order of the cells is independent of the node numbering.
"""

from typing import NamedTuple

import numpy as np

from indexer.kernels import Array, called_kernel, inlined_kernel, inner_kernel, int64, mix_hash

_COLOUR_MASK = 0xFF_FFFF_FFFF
"""Truncates colours, so that their sums do not overflow to 0."""


class ColouredGraph(NamedTuple):
    """One graph. Node v has the slots `slot_offsets[v]:slot_offsets[v + 1]`, each with a hashed colour."""

    slot_offsets: Array
    neighbours: Array
    colours: Array


class Partition(NamedTuple):
    """A cell is a range of `order`, and is identified by its start index."""

    order: Array
    """By index: the node."""
    index_of: Array
    """By node: the inverse of `order`."""
    cell: Array
    """By node."""
    end: Array
    """By cell: its exclusive end index."""
    split_level: Array
    """By cell: the level of the search that split it off."""
    key: Array
    """By node: the key by which `_split_marked` separates nodes. Zero between splits."""
    marked: Array
    """The nodes that have a key."""
    pending: Array
    """A stack of the cells that have yet to split their neighbours. Entry 0 is its size."""
    is_pending: Array
    """By cell."""


@called_kernel
def allocate_partition(capacity: int) -> Partition:
    rows = np.zeros((9, capacity + 1), np.int64)
    return Partition(rows[0], rows[1], rows[2], rows[3], rows[4], rows[5], rows[6], rows[7], rows[8])


@inner_kernel
def reset_partition(partition: Partition, node_count: int) -> None:
    """Put all nodes in one cell, which is pending."""
    for v in range(node_count):
        partition.order[v], partition.index_of[v], partition.cell[v] = v, v, 0
    partition.end[0], partition.split_level[0], partition.pending[0] = node_count, 0, 0
    _push_pending(partition, int64(0))


@inlined_kernel
def is_in_nonsingleton_cell(partition: Partition, node: int) -> bool:
    """Return whether the cell of `node` has more than one node."""
    return bool(partition.end[partition.cell[node]] - partition.cell[node] > 1)


@inner_kernel
def find_nonsingleton_cell(partition: Partition, start: int, node_count: int) -> int:
    """Return the first cell at or after `start` with more than one node, or `node_count` if there is none."""
    while start < node_count and partition.end[start] == start + 1:
        start += 1
    return start


@inner_kernel
def split_cells_by(partition: Partition, keys: Array, node_count: int) -> None:
    """Split every cell by `keys`, which has an integer for each node."""
    marked_count = int64(0)
    for v in range(node_count):
        if is_in_nonsingleton_cell(partition, v):
            partition.key[v], partition.marked[marked_count] = keys[v], v
            marked_count += 1
    _split_marked(partition, marked_count, int64(0))


@inner_kernel
def individualise_node(graph: ColouredGraph, partition: Partition, node: int, level: int) -> int:
    """Give a node a cell of its own, and refine."""
    partition.marked[0] = node
    _split_marked(partition, int64(1), level)
    return refine_partition(graph, partition, level)


@inner_kernel
def refine_partition(graph: ColouredGraph, partition: Partition, level: int) -> int:
    """Split cells until the partition is equitable. Return the trace: a hash of the splits."""
    trace = 0
    while partition.pending[0]:
        splitter, marked_count = partition.pending[partition.pending[0]], int64(0)
        partition.pending[0] -= 1
        partition.is_pending[splitter] = False
        for index in range(splitter, partition.end[splitter]):
            node = partition.order[index]
            for slot in range(graph.slot_offsets[node], graph.slot_offsets[node + 1]):
                neighbour = graph.neighbours[slot]
                if is_in_nonsingleton_cell(partition, neighbour):
                    if partition.key[neighbour] == 0:
                        partition.marked[marked_count] = neighbour
                        marked_count += 1
                    partition.key[neighbour] += (graph.colours[slot] & _COLOUR_MASK) + 1
        if marked_count:
            trace = mix_hash(trace, _split_marked(partition, marked_count, level))
    return trace


@inner_kernel
def undo_splits(partition: Partition, level: int, node_count: int) -> None:
    """Merge the cells that were split off at search levels deeper than `level`."""
    start = 0
    for index in range(node_count):
        if partition.cell[partition.order[index]] == index and partition.split_level[index] <= level:
            start = index
        partition.cell[partition.order[index]], partition.end[start] = start, index + 1


@inner_kernel
def _split_marked(partition: Partition, marked_count: int, level: int) -> int:
    """Move the marked nodes to the ends of their cells, and create a cell for each distinct key."""
    sort_by(partition.marked, marked_count, partition.cell, partition.key)
    trace, last = 0, marked_count - 1
    while last >= 0:
        cell = partition.cell[partition.marked[last]]
        index = stop = partition.end[cell]
        while last >= 0 and partition.cell[partition.marked[last]] == cell:
            node, index, last = partition.marked[last], index - 1, last - 1
            other, old_index = partition.order[index], partition.index_of[node]
            partition.order[old_index], partition.index_of[other] = other, old_index
            partition.order[index], partition.index_of[node] = node, index
        start = largest = cell
        for i in range(index, stop):
            node = partition.order[i]
            if i > cell and (i == index or partition.key[node] != partition.key[partition.order[i - 1]]):
                partition.end[start], partition.split_level[i], start = i, level, i
                trace = mix_hash(trace + i, partition.key[node])
            partition.cell[node] = start
        partition.end[start], start = stop, cell
        while start < stop:
            if partition.end[start] - start > partition.end[largest] - largest:
                largest = start
            start = partition.end[start]
        # Hopcroft's rule, which gives n log n: splitting by the largest part is redundant.
        skipped, start = cell if partition.is_pending[cell] else largest, cell
        while start < stop:
            if start != skipped:
                _push_pending(partition, start)
            start = partition.end[start]
    for i in range(marked_count):
        partition.key[partition.marked[i]] = 0
    return trace


@inlined_kernel
def _push_pending(partition: Partition, cell: int) -> None:
    partition.pending[0] += 1
    partition.pending[partition.pending[0]], partition.is_pending[cell] = cell, True


@inner_kernel
def sort_by(items: Array, item_count: int, major: Array, minor: Array) -> None:
    """Shell-sort `items[:item_count]` by two keys, without allocation: most calls have few items."""
    gap = 1
    while 9 * gap < item_count:
        gap = 9 * gap // 4 + 2
    while gap:
        for first in range(gap, item_count):
            item, i = items[first], first
            while i >= gap and (major[items[i - gap]], minor[items[i - gap]]) > (major[item], minor[item]):
                items[i] = items[i - gap]
                i -= gap
            items[i] = item
        gap = 0 if gap == 1 else max(1, 4 * gap // 9)
