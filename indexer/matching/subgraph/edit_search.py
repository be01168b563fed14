"""Branch and bound for a mapping of a pattern into one target within a threshold of edits.

Each level branches on one unmapped node, in the first of these ways that applies to any:

1. It has an edge to a mapped node, its anchor: map it next to the anchor's image, or cut that edge.
2. It has other edges: map it anywhere, or cut them all.
3. It has none: map it anywhere, or delete it.
"""

from typing import NamedTuple

import numpy as np

from indexer.cancellation import poll_cancellation
from indexer.kernels import Array, inlined_kernel, inner_kernel, int64
from indexer.matching.subgraph.edit_bounds import INFINITY, Bounds, RootedPattern
from indexer.matching.subgraph.graphs import TypedGraph, find_slot

DELETED, _UNMAPPED = -1, -2
NOT_FOUND, BUDGET_EXHAUSTED = -1, -2

_UNANCHORED, _ISOLATED = -1, -2
_UNCUT = -1
# Fields of a level. The slot leads from the node to its anchor. The estimate is the cost plus the bounds.
_NODE, _SLOT, _NEXT_OPTION, _COST, _ESTIMATE = range(5)


class State(NamedTuple):
    images: Array
    is_used: Array
    """By target node."""
    cut_levels: Array
    """Shape (pattern nodes, pattern nodes): the level that cut the edge, or `_UNCUT`."""
    shortfalls: Array
    """By group: its unmapped pattern nodes less its unused target nodes."""
    levels: Array


def allocate_state(pattern: TypedGraph, target_size: int) -> State:
    size = pattern.size
    images, is_used, cut_levels = (
        np.empty(size, np.int64),
        np.empty(target_size, np.bool_),
        np.empty((size, size), np.int16),
    )
    levels = np.empty((size + len(pattern.neighbours) + 1, 5), np.int64)
    return State(images, is_used, cut_levels, np.empty(size + 1, np.int64), levels)


@inner_kernel
def reset_state(pattern: RootedPattern, target: TypedGraph, state: State) -> int:
    """Unmap all nodes, and return a lower bound on the edits to nodes."""
    for group in range(len(state.shortfalls)):
        state.shortfalls[group] = 0
    for node in range(pattern.graph.size):
        state.images[node] = _UNMAPPED
        state.shortfalls[pattern.groups[node]] += 1
        for slot in range(pattern.graph.slot_offsets[node], pattern.graph.slot_offsets[node + 1]):
            state.cut_levels[node, pattern.graph.neighbours[slot]] = _UNCUT
    for node in range(target.size):
        state.is_used[node] = False
        state.shortfalls[pattern.target_groups[target.node_types[node]]] -= 1
    return _bound_node_edits(state)


@inlined_kernel
def _bound_node_edits(state: State) -> int:
    """Count the unmapped nodes for which no target node with their label, or none at all, is left."""
    label_shortfall, node_shortfall = 0, state.shortfalls[-1]
    for group in range(len(state.shortfalls) - 1):
        label_shortfall += max(state.shortfalls[group], 0)
        node_shortfall += state.shortfalls[group]
    return max(label_shortfall, node_shortfall)


@inner_kernel
def search_mapping(
    pattern: RootedPattern,
    target: TypedGraph,
    bounds: Bounds,
    bound: int,
    threshold: int,
    budget: int,
    state: State,
    token: Array,
) -> int:
    """Return the cost of a mapping left in `state.images`, or `NOT_FOUND` or `BUDGET_EXHAUSTED`."""
    levels, depth, cost, estimate = state.levels, int64(0), int64(0), bound
    while True:
        node, slot = _select_branch(pattern, state)
        if node < 0:
            return cost
        levels[depth, _NODE], levels[depth, _SLOT], levels[depth, _NEXT_OPTION] = node, slot, 0
        levels[depth, _COST], levels[depth, _ESTIMATE] = cost, estimate
        while True:
            first_option = levels[depth, _NEXT_OPTION]
            cost, estimate = _apply_next_option(pattern, target, bounds, threshold, depth, state)
            option_count = levels[depth, _NEXT_OPTION] - first_option
            budget -= 4 * pattern.graph.size + option_count
            max_work = (option_count + 4) * pattern.graph.size  # an option checks each edge of its node
            if budget < 0 or poll_cancellation(token, max_work):
                return BUDGET_EXHAUSTED
            if estimate <= threshold:
                break
            if depth == 0:
                return NOT_FOUND
            depth -= 1
            _undo_option(pattern, target, depth, state)
        depth += 1


@inlined_kernel
def _select_branch(pattern: RootedPattern, state: State) -> tuple[int, int]:
    """Return a node and its `_SLOT`. The bounds require a node to follow its parent, unless cut from it."""
    graph, best_node, best_slot = pattern.graph, int64(-1), int64(_ISOLATED - 1)
    for node in pattern.order:
        if state.images[node] != _UNMAPPED:
            continue
        parent, node_slot = pattern.parents[node], int64(_ISOLATED)
        if parent >= 0 and state.cut_levels[node, parent] == _UNCUT:
            if state.images[parent] >= 0:
                return node, find_slot(graph, node, parent)
            continue
        for slot in range(graph.slot_offsets[node], graph.slot_offsets[node + 1]):
            if state.cut_levels[node, graph.neighbours[slot]] == _UNCUT:
                if state.images[graph.neighbours[slot]] >= 0:
                    return node, slot
                node_slot = _UNANCHORED
        if node_slot > best_slot:
            best_node, best_slot = node, node_slot
    return best_node, best_slot


@inlined_kernel
def _apply_next_option(
    pattern: RootedPattern, target: TypedGraph, bounds: Bounds, threshold: int, depth: int, state: State
) -> tuple[int, int]:
    """Apply the level's next option within `threshold`, and return the new cost and estimate."""
    level, graph = state.levels[depth], pattern.graph
    node, slot = level[_NODE], level[_SLOT]
    first_slot, image_count = int64(0), target.size
    own_bound = bounds.isolated[node] if slot == _ISOLATED else bounds.detached[node]
    if slot >= 0:
        anchor_image = state.images[graph.neighbours[slot]]
        first_slot = target.slot_offsets[anchor_image]
        image_count = target.slot_offsets[anchor_image + 1] - first_slot
        if graph.neighbours[slot] == pattern.parents[node]:
            own_bound = bounds.attached[node, anchor_image]
    other_bounds, node_costs = level[_ESTIMATE] - own_bound, pattern.costs.nodes[graph.node_types[node]]
    for option in range(level[_NEXT_OPTION], image_count):
        image = int64(target.neighbours[first_slot + option]) if slot >= 0 else option
        node_cost = int64(node_costs[target.node_types[image]])
        estimate = other_bounds + (node_cost if slot == _ISOLATED else int64(bounds.mapped[node, image]))
        if estimate > threshold or state.is_used[image]:
            continue
        edge_cost = _count_edge_edits(pattern, target, node, image, state)
        if estimate + edge_cost <= threshold:
            _set_image(pattern, target, node, image, state)
            if level[_COST] + node_cost + edge_cost + _bound_node_edits(state) <= threshold:
                level[_NEXT_OPTION] = option + 1
                return level[_COST] + node_cost + edge_cost, estimate + edge_cost
            _set_image(pattern, target, node, int64(_UNMAPPED), state)
    if level[_NEXT_OPTION] > image_count:
        return INFINITY, INFINITY
    level[_NEXT_OPTION] = image_count + 1
    cost, bound = _apply_last_option(pattern, target, bounds, depth, state)
    if other_bounds + cost + bound <= threshold:
        return level[_COST] + cost, other_bounds + cost + bound
    _undo_option(pattern, target, depth, state)
    return INFINITY, INFINITY


@inlined_kernel
def _apply_last_option(
    pattern: RootedPattern, target: TypedGraph, bounds: Bounds, depth: int, state: State
) -> tuple[int, int]:
    """Cut the node's edge or edges, or delete it. Return the cost, and the new bound for its subtree."""
    graph, node, anchor_slot = pattern.graph, state.levels[depth, _NODE], state.levels[depth, _SLOT]
    if anchor_slot == _ISOLATED:
        if state.shortfalls.sum() <= 0:  # mapping a node never costs more than deleting it
            return INFINITY, 0
        _set_image(pattern, target, node, int64(DELETED), state)
        return pattern.deletion_costs.nodes[graph.node_types[node]], 0
    cost, bound = int64(0), int64(bounds.detached[node] if anchor_slot >= 0 else bounds.isolated[node])
    for slot in range(graph.slot_offsets[node], graph.slot_offsets[node + 1]):
        neighbour = int64(graph.neighbours[slot])
        if state.cut_levels[node, neighbour] == _UNCUT and anchor_slot in (slot, _UNANCHORED):
            state.cut_levels[node, neighbour] = state.cut_levels[neighbour, node] = depth
            cost += pattern.deletion_costs.arcs[graph.arc_types[slot]]
            bound += bounds.detached[neighbour] if pattern.parents[neighbour] == node else 0
            if anchor_slot >= 0 and _is_isolated(graph, neighbour, state):
                cost = INFINITY  # the anchor's own last option covers this once, for all of its images
    return cost, bound


@inlined_kernel
def _is_isolated(graph: TypedGraph, node: int, state: State) -> bool:
    slot = graph.slot_offsets[node]
    while slot < graph.slot_offsets[node + 1] and state.cut_levels[node, graph.neighbours[slot]] != _UNCUT:
        slot += 1
    return slot == graph.slot_offsets[node + 1]  # type: ignore[no-any-return]


@inlined_kernel
def _undo_option(pattern: RootedPattern, target: TypedGraph, depth: int, state: State) -> None:
    graph, node = pattern.graph, state.levels[depth, _NODE]
    _set_image(pattern, target, node, int64(_UNMAPPED), state)
    for neighbour in graph.neighbours[graph.slot_offsets[node] : graph.slot_offsets[node + 1]]:
        if state.cut_levels[node, neighbour] == depth:
            state.cut_levels[node, neighbour] = state.cut_levels[neighbour, node] = _UNCUT


@inlined_kernel
def _set_image(pattern: RootedPattern, target: TypedGraph, node: int, image: int, state: State) -> None:
    for sign, changed_image in ((int64(1), state.images[node]), (int64(-1), image)):
        if changed_image != _UNMAPPED:
            state.shortfalls[pattern.groups[node]] += sign
        if changed_image >= 0:
            state.shortfalls[pattern.target_groups[target.node_types[changed_image]]] -= sign
            state.is_used[changed_image] = sign < 0
    state.images[node] = image


@inlined_kernel
def _count_edge_edits(pattern: RootedPattern, target: TypedGraph, node: int, image: int, state: State) -> int:
    """Count the edits to the uncut edges between `node`, if mapped to `image`, and the mapped nodes."""
    graph, cost = pattern.graph, 0
    for slot in range(graph.slot_offsets[node], graph.slot_offsets[node + 1]):
        neighbour = graph.neighbours[slot]
        if state.images[neighbour] >= 0 and state.cut_levels[node, neighbour] == _UNCUT:
            target_slot = find_slot(target, image, state.images[neighbour])
            if target_slot < 0:
                cost += pattern.deletion_costs.arcs[graph.arc_types[slot]]
            else:
                cost += pattern.costs.arcs[graph.arc_types[slot], target.arc_types[target_slot]]
    return cost
