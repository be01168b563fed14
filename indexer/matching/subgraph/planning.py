"""The order in which a search maps a pattern's nodes: connected, most constrained and rarest first."""

from typing import NamedTuple

import numpy as np

from indexer.cancellation import poll_cancellation
from indexer.kernels import Array, called_kernel, inlined_kernel, inner_kernel, int64
from indexer.matching.subgraph.graphs import TypedGraph, find_slot, get_degree

_BACKWARD_ARC_FACTOR = 1 / 16
"""The assumed fraction of candidates that are also adjacent to one more mapped node."""
_LEAF_FACTOR = 16.0
"""Defers leaves, which signatures have mostly checked, and which constrain no later node."""
_LOOKAHEAD_FACTOR = 3.0
"""A node is as urgent as a neighbour that is this many times rarer."""
_REACHED, _UNREACHED = -1, -2
"""The `Plan.depths` of an unordered node with and without an ordered neighbour."""


class Plan(NamedTuple):
    """A pattern's nodes by depth of the search."""

    nodes: Array
    depths: Array
    """The inverse of `nodes`."""
    twin_depths: Array
    """The depth of the previous interchangeable node, whose image may not be greater, or -1."""
    backward_offsets: Array
    """Each depth's range in the next two arrays, which list its arcs from smaller depths."""
    backward_depths: Array
    backward_types: Array
    twins: Array
    """By node: the previous interchangeable node, or -1."""
    scores: Array
    """Scratch, float64, shape (2, nodes)."""


@called_kernel
def allocate_plan(node_count: int, slot_count: int) -> Plan:
    nodes, slots = np.zeros((5, node_count + 1), np.int64), np.zeros((2, slot_count), np.int64)
    return Plan(
        nodes[0], nodes[1], nodes[2], nodes[3], slots[0], slots[1], nodes[4], np.zeros((2, node_count))
    )


@inner_kernel
def find_twins(graph: TypedGraph, first_node: int, twins: Array, token: Array) -> None:
    """Write for each node the previous one from `first_node` that it can be swapped with, or -1."""
    for node in range(graph.size):
        other = first_node - 1 if poll_cancellation(token, node + get_degree(graph, node)) else node - 1
        while other >= first_node and not _are_interchangeable(graph, node, other):
            other -= 1
        twins[node] = other if other >= first_node else -1


@inlined_kernel
def _are_interchangeable(graph: TypedGraph, a: int, b: int) -> bool:
    if graph.node_types[a] != graph.node_types[b] or get_degree(graph, a) != get_degree(graph, b):
        return False
    for slot in range(graph.slot_offsets[a], graph.slot_offsets[a + 1]):
        neighbour = int64(graph.neighbours[slot])
        other_slot = find_slot(graph, b, a if neighbour == b else neighbour)
        if other_slot < 0 or graph.arc_types[other_slot] != graph.arc_types[slot]:
            return False
    return True


@inner_kernel
def order_nodes(pattern: TypedGraph, frequencies: Array, is_anchored: bool, plan: Plan) -> None:
    """Fill `plan` from each node's expected number of candidates. If `is_anchored`, node 0 comes first."""
    own_scores, scores, depths = plan.scores[0], plan.scores[1], plan.depths
    for node in range(pattern.size):
        degree = get_degree(pattern, node)
        own_scores[node] = frequencies[node] * (_LEAF_FACTOR if degree <= 1 else 1 / (degree - 1))
        depths[node] = _UNREACHED
    for node in range(pattern.size):
        scores[node] = own_scores[node]
        for slot in range(pattern.slot_offsets[node], pattern.slot_offsets[node + 1]):
            if get_degree(pattern, node) > 1:
                scores[node] = min(scores[node], _LOOKAHEAD_FACTOR * own_scores[pattern.neighbours[slot]])
    backward_count = 0
    for depth in range(pattern.size):
        node = 0 if is_anchored and depth == 0 else _select_node(pattern.size, plan)
        plan.nodes[depth], depths[node] = node, depth
        plan.twin_depths[depth] = depths[plan.twins[node]] if plan.twins[node] >= 0 else -1
        for slot in range(pattern.slot_offsets[node], pattern.slot_offsets[node + 1]):
            neighbour = int64(pattern.neighbours[slot])
            if depths[neighbour] >= 0:
                plan.backward_depths[backward_count] = depths[neighbour]
                plan.backward_types[backward_count] = pattern.arc_types[find_slot(pattern, neighbour, node)]
                backward_count += 1
            else:
                scores[neighbour] *= _BACKWARD_ARC_FACTOR
                depths[neighbour] = _REACHED
        plan.backward_offsets[depth + 1] = backward_count


@inlined_kernel
def _select_node(node_count: int, plan: Plan) -> int:
    """Return the unordered node with the lowest score, preferring neighbours of ordered nodes."""
    best, depths, scores = -1, plan.depths, plan.scores[1]
    for node in range(node_count):
        if depths[node] >= 0 or (plan.twins[node] >= 0 and depths[plan.twins[node]] < 0):
            continue
        if (
            best < 0
            or depths[node] > depths[best]
            or (depths[node] == depths[best] and scores[node] < scores[best])
        ):
            best = node
    return best
