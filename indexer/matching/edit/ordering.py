"""The order in which the exact search maps the nodes of `a`.

A wrong partial map is detected when a label differs or a cycle fails to close. So the order starts among
rare labels, and then follows an ear decomposition that closes the shortest cycle first.
"""

import numpy as np

from indexer.cancellation import poll_cancellation
from indexer.kernels import Array, called_kernel, inner_kernel, int64
from indexer.matching.edit.pair import GraphPair

_UNVISITED, _ORDERED = -1, -2


@called_kernel
def compute_search_order(pair: GraphPair, token: Array) -> Array:
    """Return all nodes of the pair: those of `a` in search order, then those of `b`."""
    size, order = pair.a_node_count, np.empty(pair.node_count, np.int32)
    for v in range(pair.node_count):
        order[v] = v
    rarities = _compute_rarities(pair)
    scratch = np.zeros((3, size), np.int32)
    parents, link_counts, queue = scratch[0], scratch[1], scratch[2]
    for v in range(size):
        parents[v] = _UNVISITED
    count, has_cycles = int64(0), True
    while count < size and not poll_cancellation(token, 4 * size):
        best = int64(-1)
        for v in range(size):
            if parents[v] != _ORDERED and (
                best < 0 or (link_counts[v], rarities[v]) > (link_counts[best], rarities[best])
            ):
                best = v
        has_cycles, ear_length = has_cycles or link_counts[best] == 0, 0
        if link_counts[best] == 1 and has_cycles:
            ear_length = _find_shortest_ear(pair, parents, link_counts, queue, order[count:])
            has_cycles = ear_length > 0
        if not ear_length:
            order[count], ear_length = best, 1
        for v in order[count : count + ear_length]:
            parents[v] = _ORDERED
            for slot in range(pair.slot_offsets[v], pair.slot_offsets[v + 1]):
                link_counts[pair.neighbours[slot]] += 1
        count += ear_length
    return order


@called_kernel
def _compute_rarities(pair: GraphPair) -> Array:
    """Score each node of `a` by its degree, and by the rarity of its label and its neighbours' labels."""
    label_counts, rarities = np.zeros(pair.node_label_count, np.int32), np.empty(pair.a_node_count)
    for label in pair.node_labels:
        label_counts[label] += 1
    for v in range(pair.a_node_count):
        rarities[v] = 2 / np.sqrt(label_counts[pair.node_labels[v]])
        for slot in range(pair.slot_offsets[v], pair.slot_offsets[v + 1]):
            rarities[v] += 1 / np.sqrt(label_counts[pair.node_labels[pair.neighbours[slot]]])
    return rarities


@inner_kernel
def _find_shortest_ear(pair: GraphPair, parents: Array, link_counts: Array, queue: Array, ear: Array) -> int:
    """Fill `ear` with the fewest unordered nodes that close a cycle, and return their count, or 0.

    This is a breadth-first search from the ordered nodes, up to its first edge outside the search tree.
    """
    head = tail = length = 0
    for v in range(pair.a_node_count):
        if parents[v] != _ORDERED and link_counts[v]:
            parents[v], queue[tail], tail = v, v, tail + 1
    while head < tail and not length:
        v, head = int64(queue[head]), head + 1
        for slot in range(pair.slot_offsets[v], pair.slot_offsets[v + 1]):
            w = int64(pair.neighbours[slot])
            if parents[w] == _UNVISITED:
                parents[w], queue[tail], tail = v, w, tail + 1
            elif parents[w] != _ORDERED and w != parents[v]:
                length = _append_path(parents, w, ear, _append_path(parents, v, ear, int64(0)))
                break
    for v in queue[:tail]:
        parents[v] = _UNVISITED
    return length


@inner_kernel
def _append_path(parents: Array, node: int, ear: Array, start: int) -> int:
    """Append the unordered part of the tree path to `node` at `ear[start]`, and return the new length."""
    stop = start
    while parents[node] != _ORDERED:
        ear[stop], stop, parent = node, stop + 1, parents[node]
        parents[node], node = _ORDERED, parent
    for i in range((stop - start) // 2):
        ear[start + i], ear[stop - 1 - i] = ear[stop - 1 - i], ear[start + i]
    return stop
