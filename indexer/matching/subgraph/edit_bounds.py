"""Lower bounds on the subgraph edit distance, by dynamic programming over a spanning forest of the pattern.

They ignore the pattern's other edges, and let two nodes have the same image.
"""

from typing import NamedTuple

import numpy as np

from indexer.cancellation import poll_cancellation
from indexer.kernels import Array, inner_kernel, kernel
from indexer.matching.subgraph.graphs import Costs, TypedGraph, TypedGraphs, get_graph, get_slot_count
from indexer.matching.subgraph.library import DeletionCosts, Library, Pattern
from indexer.matching.subgraph.planning import allocate_plan, order_nodes
from indexer.matching.subgraph.screening import find_required_keys

INFINITY = 1 << 14


class RootedPattern(NamedTuple):
    graph: TypedGraph
    costs: Costs
    deletion_costs: DeletionCosts
    order: Array
    """The nodes, each after its parent."""
    parents: Array
    """By node: the parent, or -1 for a root."""
    parent_arc_types: Array
    """By node: the type of the arc from the parent."""
    groups: Array
    """By node: the index of the key that it requires, or the node count for none."""
    target_groups: Array
    """By target type: the index of its key, or the node count if no node requires it."""


class Bounds(NamedTuple):
    """Lower bounds on the cost of each pattern node's subtree in one target, as int16."""

    mapped: Array
    """Shape (pattern nodes, target nodes): with the node mapped to that target node."""
    attached: Array
    """The same, with its parent mapped to that target node, and including the edge to the parent."""
    detached: Array
    """Shape (pattern nodes,): with the node mapped anywhere."""
    isolated: Array
    """The same, for the node without its subtree."""


def root_pattern(pattern: Pattern, library: Library) -> RootedPattern:
    graph, costs = pattern.graph, pattern.compute_costs(library, False)
    size, node_types, keys = len(graph.node_types), graph.node_types, library.keys[0]
    order, parents, parent_arc_types = _build_forest(graph, library.count_matching_nodes(costs)[node_types])
    node_keys = find_required_keys(costs, keys).nodes[node_types]
    groups, target_groups = np.full(size, size), np.full(len(keys.nodes), size)
    for group, key in enumerate(np.unique(node_keys[node_keys != 0])):
        groups[node_keys == key], target_groups[keys.nodes == key] = group, group
    forest = order, parents, parent_arc_types
    return RootedPattern(
        TypedGraph(size, *graph[1:]), costs, pattern.get_deletion_costs(), *forest, groups, target_groups
    )


@kernel
def _build_forest(graph: TypedGraphs, frequencies: Array) -> Array:
    """Return the rows `order`, `parents` and `parent_arc_types` of a `RootedPattern`."""
    plan, forest = allocate_plan(len(frequencies), len(graph.neighbours)), np.full((3, len(frequencies)), -1)
    plan.twins[:] = -1
    order_nodes(get_graph(graph, 0), frequencies, False, plan)
    for depth in range(len(frequencies)):
        node, arc = plan.nodes[depth], plan.backward_offsets[depth]
        forest[0, depth] = node
        if arc < plan.backward_offsets[depth + 1]:
            forest[1, node], forest[2, node] = plan.nodes[plan.backward_depths[arc]], plan.backward_types[arc]
    return forest


def allocate_bounds(pattern_size: int, target_size: int) -> Bounds:
    return Bounds(*np.empty((2, pattern_size, target_size), np.int16), *np.empty((2, pattern_size), np.int16))


@inner_kernel
def compute_bounds(pattern: RootedPattern, target: TypedGraph, bounds: Bounds, token: Array) -> int:
    """Fill `bounds` from the leaves up, and return the bound for the whole pattern."""
    size, total = pattern.graph.size, 0
    for node in range(size):
        node_costs = pattern.costs.nodes[pattern.graph.node_types[node]]
        least = pattern.deletion_costs.nodes[pattern.graph.node_types[node]]
        for image in range(target.size):
            bounds.mapped[node, image] = node_costs[target.node_types[image]]
            least = min(least, bounds.mapped[node, image])
        bounds.isolated[node] = bounds.detached[node] = least
    for index in range(size):
        node = pattern.order[size - 1 - index]
        parent, mapped, least = pattern.parents[node], bounds.mapped[node], bounds.detached[node]
        for image in range(target.size):
            least = min(least, mapped[image])
        bounds.detached[node] = least
        if parent < 0:
            total += least
            continue
        if poll_cancellation(token, target.size + get_slot_count(target)):
            return INFINITY
        arc_costs = pattern.costs.arcs[pattern.parent_arc_types[node]]
        detachment_bound = least + pattern.deletion_costs.arcs[pattern.parent_arc_types[node]]
        bounds.detached[parent] += detachment_bound
        for image in range(target.size):
            best = detachment_bound
            for slot in range(target.slot_offsets[image], target.slot_offsets[image + 1]):
                best = min(best, arc_costs[target.arc_types[slot]] + mapped[target.neighbours[slot]])
            bounds.attached[node, image] = best
            bounds.mapped[parent, image] += best
    return total
