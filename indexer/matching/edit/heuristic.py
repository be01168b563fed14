"""An upper bound on the edit distance, by greedy restarts, swaps and large-neighbourhood search."""

import numpy as np

from indexer.cancellation import poll_cancellation
from indexer.kernels import Array, called_kernel, count_set_bits, inner_kernel, int64, mix_hash
from indexer.matching.edit.local_search import extend_greedily, improve_by_swaps
from indexer.matching.edit.node_map import (
    NODE_BITS,
    NODE_MASK,
    NodeMap,
    allocate_node_map,
    choose_image,
    clear_node_map,
    link_node,
    unlink_node,
)
from indexer.matching.edit.sketches import ARCS, ONE_HOP, THREE_HOPS, TWO_HOPS, WALKS, compute_sketches
from indexer.matching.edit.view import GraphView, get_degree, get_loop_label, get_neighbour, get_slots

_INITIAL_RESTARTS = 3
_RESTART_INTERVAL = 3
_RESTART_NOISE, _REPAIR_NOISE = 31, 63
_MAX_ATTEMPTS = 128
_WORK_BUDGET = 100_000_000
"""Matrix entries that the attempts on one pair may visit. The first attempt is always made."""


@called_kernel
def search_heuristic(a: GraphView, b: GraphView, lower_bound: int, token: Array) -> tuple[int, Array]:
    """Return the fewest edits found, and the image of each node of `a`, which is no larger than `b`.

    The search ends early at `lower_bound`. Its random numbers are the same for every pair, so the result
    depends on the two graphs alone.
    """
    sketches_a, sketches_b, label_gain = compute_sketches(a), compute_sketches(b), 1 if a.directed else 2
    max_cost = label_gain * b.node_count + _count_arcs(a, sketches_a) + _count_arcs(b, sketches_b)
    node_map = allocate_node_map(a.node_count, b.node_count)
    best_images, seeds = np.empty(a.node_count, np.int32), np.empty(a.node_count, np.int64)
    if a.node_count == 0:
        return max_cost // label_gain, best_images
    _compare_sketches(node_map, sketches_a, sketches_b, seeds)
    link_work = _estimate_link_work(a, b)
    attempt_work = a.node_count * (b.node_count + link_work)
    max_swaps = min(2 * a.node_count, _WORK_BUDGET // (4 * link_work))
    best_gain = last_improvement = -1
    for attempt in range(max(1, min(_MAX_ATTEMPTS, _WORK_BUDGET // attempt_work))):
        if attempt < _INITIAL_RESTARTS or attempt % _RESTART_INTERVAL == 0:
            _randomise_noise(node_map, attempt, _RESTART_NOISE if attempt else 0)
            clear_node_map(a, b, node_map, label_gain)
            gain = _link_seed(a, b, node_map, seeds, attempt)
        else:
            _randomise_noise(node_map, attempt, int64(_REPAIR_NOISE))
            _restore_images(a, b, node_map, best_images)
            gain = best_gain - _unlink_region(a, b, node_map, sketches_a, sketches_b, label_gain, attempt)
        gain += extend_greedily(a, b, node_map)
        gain += improve_by_swaps(a, b, node_map, sketches_a, label_gain, max_swaps)
        if gain > best_gain:
            last_improvement = attempt
        if gain >= best_gain:  # accepting equal maps escapes plateaus
            best_gain = gain
            for u in range(a.node_count):
                best_images[u] = node_map.images[u]
        cost = max_cost - best_gain
        if cost <= lower_bound * label_gain or poll_cancellation(token, 4 * attempt_work):
            break
        if attempt - last_improvement >= _compute_stall_limit(a.node_count, max_cost, cost):
            break
    return (max_cost - best_gain) // label_gain, best_images


@inner_kernel
def _compute_stall_limit(node_count: int, max_cost: int, cost: int) -> int:
    """Return how many attempts in a row may fail: more if they are cheap, or if the graphs are close."""
    return 2 + 800 // (node_count * node_count + 25) + min(max_cost // cost, 24)


@inner_kernel
def _count_arcs(graph: GraphView, sketches: Array) -> int:
    """Return the number of arcs. An undirected edge or loop counts as two."""
    end_count = 0
    for v in range(graph.node_count):
        end_count += sketches[ARCS, v]
        if get_loop_label(graph, v):
            end_count += 1 if graph.directed else 2
    return int(end_count // 2)


@inner_kernel
def _estimate_link_work(a: GraphView, b: GraphView) -> int:
    """Estimate the gains that a link changes, from mean squared degrees: hubs are mapped to hubs."""
    squares_a = squares_b = 1
    for v in range(b.node_count):
        squares_a += get_degree(a, v) ** 2 if v < a.node_count else 0
        squares_b += get_degree(b, v) ** 2
    return int(np.sqrt(float(squares_a) * squares_b) / a.node_count) + 1


@inner_kernel
def _compare_sketches(node_map: NodeMap, sketches_a: Array, sketches_b: Array, seeds: Array) -> None:
    """Fill `dissimilarities`, and give each node a seed: its closest image, scored by the margin."""
    for u in range(sketches_a.shape[1]):
        for x in range(sketches_b.shape[1]):
            node_map.dissimilarities[u, x] = (
                8 * abs(sketches_a[ARCS, u] - sketches_b[ARCS, x])
                + abs(sketches_a[WALKS, u] - sketches_b[WALKS, x])
                + 6 * count_set_bits(sketches_a[ONE_HOP, u] ^ sketches_b[ONE_HOP, x])
                + 3 * count_set_bits(sketches_a[TWO_HOPS, u] ^ sketches_b[TWO_HOPS, x])
                + 2 * count_set_bits(sketches_a[THREE_HOPS, u] ^ sketches_b[THREE_HOPS, x])
            )
        first = second = 1 << 40
        for x in range(sketches_b.shape[1]):
            entry = node_map.dissimilarities[u, x] << NODE_BITS | x
            first, second = min(first, entry), min(second, max(first, entry))
        seeds[u] = ((second >> NODE_BITS) - (first >> NODE_BITS)) << NODE_BITS | first & NODE_MASK


@inner_kernel
def _reduce_to_range(hash_value: int, limit: int) -> int:
    """Turn a hash into a number from 0 to `limit - 1`."""
    return (hash_value & 0xFFFF_FFFF) * limit >> 32


@inner_kernel
def _randomise_noise(node_map: NodeMap, attempt: int, mask: int) -> None:
    for i in range(len(node_map.preimages)):
        bits = mix_hash(attempt, i)
        node_map.row_noise[i], node_map.column_noise[i] = bits & mask, bits >> 32 & mask


@inner_kernel
def _link_seed(a: GraphView, b: GraphView, node_map: NodeMap, seeds: Array, attempt: int) -> int:
    """Link the best unused seed, or else a random node to its best image. Return the gain."""
    u = 0
    for v in range(a.node_count):
        if seeds[v] > seeds[u]:
            u = v
    if seeds[u] < 0:
        u = _reduce_to_range(mix_hash(attempt, -1), a.node_count)
    x, seeds[u] = choose_image(node_map, u) if seeds[u] < 0 else seeds[u] & NODE_MASK, -1
    return link_node(a, b, node_map, u, x)


@inner_kernel
def _restore_images(a: GraphView, b: GraphView, node_map: NodeMap, best_images: Array) -> None:
    for u in range(a.node_count):
        if node_map.images[u] != best_images[u]:
            unlink_node(a, b, node_map, u)
    for u in range(a.node_count):
        if node_map.images[u] < 0:
            link_node(a, b, node_map, u, int64(best_images[u]))


@inner_kernel
def _unlink_region(
    a: GraphView,
    b: GraphView,
    node_map: NodeMap,
    sketches_a: Array,
    sketches_b: Array,
    label_gain: int,
    attempt: int,
) -> int:
    """Unmap a random number of the nodes nearest to some that need edits. Return the gain lost."""
    region_size = min(a.node_count, 4 + _reduce_to_range(mix_hash(attempt, -2), a.node_count))
    centre_count = 1 + _reduce_to_range(mix_hash(attempt, -3), 1 + region_size // 4)
    tail = head = lost_gain = 0
    start = _reduce_to_range(mix_hash(attempt, -4), a.node_count)
    for i in range(a.node_count):
        u = (start + i) % a.node_count
        x = node_map.images[u]
        needs_edit = node_map.gains[u, x] < label_gain + sketches_a[ARCS, u] + sketches_b[ARCS, x]
        if tail < centre_count and needs_edit:
            node_map.queue[tail], tail = u, tail + 1
    for i in range(tail):
        lost_gain += unlink_node(a, b, node_map, int64(node_map.queue[i]))
    while head < tail:
        for s in get_slots(a, int64(node_map.queue[head])):
            v = int64(get_neighbour(a, s))
            if tail < region_size and node_map.images[v] >= 0:
                lost_gain += unlink_node(a, b, node_map, v)
                node_map.queue[tail], tail = v, tail + 1
        head += 1
    return lost_gain
