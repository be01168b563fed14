"""The heuristic's two moves: extending a node map greedily along edges, and swapping images."""

import numpy as np

from indexer.kernels import Array, inlined_kernel, inner_kernel, int64
from indexer.matching.edit.node_map import (
    NODE_BITS,
    NODE_MASK,
    NodeMap,
    choose_image,
    compute_score,
    link_node,
    unlink_node,
)
from indexer.matching.edit.sketches import ARCS
from indexer.matching.edit.view import GraphView, compute_arc_gain, get_degree, get_neighbour, get_slots

_AGE_WEIGHT, _MAX_AGE = 4, 24
_LOOKAHEAD_WEIGHT = 16
_SPARSE_DEGREE = 4


@inner_kernel
def extend_greedily(a: GraphView, b: GraphView, node_map: NodeMap) -> int:
    """Complete the map, always by the pair with the best score, and return the gain.

    A link raises only the scores of its node's neighbours. Other scores can only fall, so they are
    recomputed when their node is selected.
    """
    gain, queue_size = 0, int64(0)
    for u in range(a.node_count):
        if node_map.images[u] < 0:
            choose_image(node_map, u)
            node_map.queue[queue_size], node_map.reached_at[u], queue_size = u, 0, queue_size + 1
    while queue_size:
        queue_index = _select_next_node(node_map, queue_size)
        u = int64(node_map.queue[queue_index])
        x = node_map.best_scores[u] & NODE_MASK
        if compute_score(node_map, u, x) != node_map.best_scores[u]:
            choose_image(node_map, u)
            continue
        queue_size -= 1
        node_map.queue[queue_index] = node_map.queue[queue_size]
        gain += link_node(a, b, node_map, u, _choose_with_lookahead(a, b, node_map, u, x))
        for s in get_slots(a, u):
            v = int64(get_neighbour(a, s))
            if node_map.images[v] < 0:
                choose_image(node_map, v)
                node_map.reached_at[v] = max(node_map.reached_at[v], queue_size)
    return gain


@inlined_kernel
def _select_next_node(node_map: NodeMap, queue_size: int) -> int:
    """Return an index into the queue. Priority rises with age, so that cycles are closed early."""
    best = -(1 << 31)
    for i in range(queue_size):
        u = np.uint32(node_map.queue[i])
        age = min(max(node_map.reached_at[u] - queue_size, 0), _MAX_AGE)
        priority = (node_map.best_scores[u] >> NODE_BITS) - node_map.row_penalties[u] + _AGE_WEIGHT * age
        best = max(best, priority << NODE_BITS | i)
    return best & NODE_MASK


@inlined_kernel
def _choose_with_lookahead(a: GraphView, b: GraphView, node_map: NodeMap, u: int, x: int) -> int:
    """Choose between x and its free siblings. Scores alone cannot orient a symmetric cycle."""
    parent = -1
    for s in get_slots(a, u):
        parent = max(parent, node_map.images[get_neighbour(a, s)])
    if parent >= 0 and max(get_degree(a, u), get_degree(b, parent)) <= _SPARSE_DEGREE:
        for t in get_slots(b, parent):
            y = int64(get_neighbour(b, t))
            if (
                y != x
                and node_map.preimages[y] < 0
                and _score_with_lookahead(a, b, node_map, u, y) > _score_with_lookahead(a, b, node_map, u, x)
            ):
                x = y
    return x


@inlined_kernel
def _score_with_lookahead(a: GraphView, b: GraphView, node_map: NodeMap, u: int, x: int) -> int:
    """Return the score of u → x, plus what the unmapped neighbours of u could then gain next to x."""
    score = compute_score(node_map, u, x) >> NODE_BITS
    for s in get_slots(a, u):
        v, best_gain = get_neighbour(a, s), 0
        if node_map.images[v] < 0:
            for t in get_slots(b, x):
                if node_map.preimages[get_neighbour(b, t)] < 0:
                    best_gain = max(best_gain, node_map.gains[v, get_neighbour(b, t)])
        score += _LOOKAHEAD_WEIGHT * best_gain
    return int(score)


@inner_kernel
def improve_by_swaps(
    a: GraphView, b: GraphView, node_map: NodeMap, sketches: Array, label_gain: int, max_swaps: int
) -> int:
    """Swap images, or move to free ones, at most `max_swaps` times while that gains. Return the gain."""
    total_gain = u = unimproved_count = 0
    while unimproved_count < a.node_count and max_swaps > 0:
        u, unimproved_count = u + 1 if u + 1 < a.node_count else 0, unimproved_count + 1
        y = int64(node_map.images[u])
        if node_map.gains[u, y] == label_gain + 2 * sketches[ARCS, u]:
            continue
        x, gain = _find_best_swap(a, b, node_map, u, y)
        if gain:
            v = int64(node_map.preimages[x])
            unlink_node(a, b, node_map, u)
            if v >= 0:
                unlink_node(a, b, node_map, v)
                link_node(a, b, node_map, v, y)
            link_node(a, b, node_map, u, x)
            total_gain, unimproved_count, max_swaps = total_gain + gain, 0, max_swaps - 1
    return total_gain


@inlined_kernel
def _find_best_swap(a: GraphView, b: GraphView, node_map: NodeMap, u: int, y: int) -> tuple[int, int]:
    """Return the best new image for u, which has y, and the gain of giving y to that node's preimage."""
    for t in get_slots(b, y):
        node_map.slot_to[get_neighbour(b, t)] = t - np.uint64(b.slot_offsets[y])
    for s in get_slots(a, u):  # a preserved edge between the two is reversed, but `gains` counts it as lost
        x = node_map.images[get_neighbour(a, s)]
        if node_map.slot_to[x] >= 0:
            t = b.slot_offsets[y] + node_map.slot_to[x]
            for label in (a.out_labels[s], a.in_labels[s]):
                node_map.swap_gains[x] += compute_arc_gain(label, b.out_labels[t])
                node_map.swap_gains[x] += compute_arc_gain(label, b.in_labels[t])
    best, best_gain = y, 0
    for x in range(b.node_count):
        gain, v = node_map.gains[u, x] + node_map.swap_gains[x] - node_map.gains[u, y], node_map.preimages[x]
        if gain > 0:  # if only the other node gains, the swap is found from that node
            gain += node_map.gains[v, y] - node_map.gains[v, x] if v >= 0 else 0
            if gain > best_gain:
                best, best_gain = x, gain
    for t in get_slots(b, y):
        node_map.slot_to[get_neighbour(b, t)], node_map.swap_gains[get_neighbour(b, t)] = -1, 0
    return best, best_gain
