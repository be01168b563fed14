"""The exact edit distance, by iterative-deepening branch and bound over the edges that a map preserves.

The search grows a map along the edges of `a`. A node next to a mapped one is either mapped so that it
preserves such an edge, or has those edges cut and stays unmapped. Only when the map cannot grow is a new seed
tried at every free node of `b`. So the branching factor is mostly the degree, and not the node count.
"""

from typing import NamedTuple

import numpy as np

from indexer.cancellation import poll_cancellation
from indexer.kernels import Array, called_kernel, inlined_kernel, inner_kernel, int64
from indexer.matching.edit.ordering import compute_search_order
from indexer.matching.edit.pair import build_pair, find_previous_twins
from indexer.matching.edit.partial_map import (
    DEGREE_AT_CUT,
    INFEASIBLE,
    LEVEL,
    PARTNER,
    UNMAPPED,
    PartialMap,
    backtrack,
    create_partial_map,
    cut_edges,
    get_field,
    get_free_degree,
    is_cut,
    isolate_node,
    map_node,
)
from indexer.matching.edit.view import GraphView, get_slot_count

_NODE, _IS_SEED, _BOUND, _TRAIL_SIZE, _FIRST_RANK, _NEXT_IMAGE, _IS_BARE_SEED = range(7)
"""The fields of a stack frame. A seed is bare while it preserves no edge: `isolate_node` covers that."""


class Search(NamedTuple):
    mapping: PartialMap
    order: Array
    previous_twins: Array
    stack: Array
    """A frame for each level of the depth-first search."""
    step_work: int
    remaining_work: Array
    token: Array


@called_kernel
def search_exact(
    a: GraphView, b: GraphView, min_edits: int, max_edits: int, budget: int, images: Array, token: Array
) -> tuple[int, bool]:
    """Return a lower bound on the edit distance, and whether it is the distance.

    Distances from `min_edits`, a known lower bound, to `max_edits` are tried in turn until `budget` is spent.
    It is in units of work of a few nanoseconds. On success, `images` has the image of each node of `a` that
    preserves an edge, and -1 for the others. The search is fastest if `a` has no more edges than `b`.
    """
    pair = build_pair(a, b)
    mapping, root_bound = create_partial_map(pair)
    threshold, ordering_work = max(min_edits, (root_bound + 1) // 2), a.node_count**2
    if threshold > max_edits or ordering_work > _get_budget(threshold, budget, a.node_count):
        return threshold, False
    order = compute_search_order(pair, token)
    if poll_cancellation(token, 0):
        return threshold, False
    stack = np.empty((a.node_count + get_slot_count(a) // 2 + 1, 7), np.int64)
    step_work = 16 + (len(pair.neighbours) // max(pair.node_count, 1)) ** 2
    remaining_work = np.empty(1, np.int64)
    search = Search(mapping, order, find_previous_twins(pair, order), stack, step_work, remaining_work, token)
    while threshold <= max_edits and not poll_cancellation(token, len(pair.neighbours)):
        remaining_work[0] = _get_budget(threshold, budget, a.node_count)
        bound = _search_within(search, root_bound, 2 * threshold)
        if remaining_work[0] < 0:
            break
        if bound <= 2 * threshold:
            for u in range(a.node_count):
                images[u] = max(get_field(mapping, u, PARTNER) - a.node_count, -1)
            return threshold, True
        budget, threshold = budget if threshold <= 1 else remaining_work[0], (bound + 1) // 2
    return threshold, False


@inlined_kernel
def _get_budget(threshold: int, budget: int, node_count: int) -> int:
    """Allow more work for near copies: they are rare, and the heuristic misses those of regular graphs."""
    return max(budget, min(4096 * (node_count + 16) ** 2, 1 << 28)) if threshold <= 1 else budget


@inner_kernel
def _search_within(search: Search, root_bound: int, limit: int) -> int:
    """Return the cost of the first map within `limit`, or else the least bound above it, in half edits."""
    mapping, stack = search.mapping, search.stack
    least_excess, level = INFEASIBLE, int64(0)
    if not _open_level(search, level, root_bound, int64(0)):
        return root_bound
    while level >= 0:
        search.remaining_work[0] -= search.step_work
        if search.remaining_work[0] < 0 or poll_cancellation(search.token, search.step_work):
            search.remaining_work[0] = -1
            break
        frame = stack[level]
        backtrack(mapping, frame[_TRAIL_SIZE])
        u, bound = frame[_NODE], frame[_BOUND]
        if frame[_NEXT_IMAGE] < 0:
            level -= 1
            continue
        x = _find_next_image(search, u, frame[_NEXT_IMAGE], frame[_IS_SEED])
        frame[_NEXT_IMAGE] = x + 1 if x >= 0 else -1
        if x >= 0:
            bound += map_node(mapping, u, x, level, limit - bound)
        elif frame[_IS_SEED]:
            bound += isolate_node(mapping, u)
        else:
            bound += cut_edges(mapping, u, level)
        if bound > limit:
            least_excess = min(least_excess, bound)
            continue
        if frame[_IS_SEED]:
            is_bare = x >= 0 and not (mapping.pair.loop_labels[u] and mapping.pair.loop_labels[x])
        else:
            is_bare = x < 0 and frame[_IS_BARE_SEED] != 0
        if not _open_level(search, level + 1, bound, frame[_FIRST_RANK]):
            return int(bound)
        stack[level + 1, _IS_BARE_SEED] = is_bare
        if not (is_bare and stack[level + 1, _IS_SEED]):
            level += 1
    return least_excess


@inlined_kernel
def _open_level(search: Search, level: int, bound: int, first_rank: int) -> bool:
    """Choose the node to branch on at `level`. Return False if all edges of `a` are decided."""
    mapping, node, is_seed = search.mapping, int64(-1), True
    for rank in range(first_rank, mapping.pair.a_node_count):
        u = int64(search.order[rank])
        search.remaining_work[0] -= 1
        poll_cancellation(search.token, 1)
        if get_field(mapping, u, PARTNER) == UNMAPPED:
            free_degree = get_free_degree(mapping, u)
            is_reached = free_degree < get_field(mapping, u, DEGREE_AT_CUT)
            if node < 0 and (is_reached or free_degree or mapping.pair.loop_labels[u]):
                node, first_rank = u, rank
            if is_reached:
                node, is_seed = u, False
                break
    frame = search.stack[level]
    frame[_NODE], frame[_IS_SEED], frame[_BOUND], frame[_FIRST_RANK] = node, is_seed, bound, first_rank
    frame[_TRAIL_SIZE], frame[_NEXT_IMAGE] = mapping.trail_size[0], mapping.pair.a_node_count
    return node >= 0


@inlined_kernel
def _find_next_image(search: Search, u: int, start: int, is_seed: int) -> int:
    """Return the least free node of `b` from `start` on at which u can preserve an edge, or -1."""
    mapping, pair = search.mapping, search.mapping.pair
    twin = int64(search.previous_twins[u])
    twin_image = get_field(mapping, twin, PARTNER) if twin >= 0 else 0
    if twin_image < 0:  # each image that u could have, its twin has had
        return -1
    if is_seed:
        for x in range(start, pair.node_count):
            if _is_available(search, x) and (get_free_degree(mapping, x) or pair.loop_labels[x]):
                return x
        return -1
    x = _find_adjacent_image(search, u, start, int64(INFEASIBLE))
    while 0 <= x < twin_image and x == _find_adjacent_image(search, u, x, get_field(mapping, twin, LEVEL)):
        x = _find_adjacent_image(search, u, x + 1, int64(INFEASIBLE))  # the twin has had x
    return x


@inlined_kernel
def _find_adjacent_image(search: Search, u: int, start: int, level: int) -> int:
    """Do as `_find_next_image`, for the edges between u and the nodes that were mapped before `level`."""
    mapping, pair = search.mapping, search.mapping.pair
    image = pair.node_count
    for s in range(pair.slot_offsets[u], pair.slot_offsets[u + 1]):
        v = pair.neighbours[s]
        y = get_field(mapping, v, PARTNER)
        if y >= 0 and get_field(mapping, v, LEVEL) < level and not is_cut(mapping, u, v):
            for t in range(pair.slot_offsets[y], pair.slot_offsets[y + 1]):
                x = int64(pair.neighbours[t])
                if start <= x < image and _is_available(search, x):
                    image = x
    return image if image < pair.node_count else -1


@inlined_kernel
def _is_available(search: Search, x: int) -> bool:
    """Return whether x of `b` is free, and is the first free node among its twins."""
    twin = search.previous_twins[np.uint64(x)]
    is_first = twin < 0 or get_field(search.mapping, twin, PARTNER) != UNMAPPED
    return is_first and get_field(search.mapping, x, PARTNER) == UNMAPPED
