"""Verification of many pairs of a pattern and a target."""

from typing import NamedTuple

import numpy as np

from indexer.cancellation import cancellation_token, poll_cancellation
from indexer.kernels import (
    Array,
    called_kernel,
    compact_kernel,
    compute_offsets,
    inlined_kernel,
    inner_kernel,
    int64,
)
from indexer.matching.subgraph.backtracking import Workspace, allocate_workspace, find_embedding, start_pair
from indexer.matching.subgraph.domains import Pair, Restrictions
from indexer.matching.subgraph.graphs import Costs, TypedGraph, TypedGraphs, get_graph, get_slot_count
from indexer.matching.subgraph.planning import find_twins, order_nodes


class Problem(NamedTuple):
    """Pair i is the pattern `pattern_rows[i]` and the target `target_rows[i]`."""

    patterns: TypedGraphs
    pattern_rows: Array
    targets: TypedGraphs
    target_rows: Array
    costs: Costs
    frequencies: Array
    """By pattern type: the number of target nodes that it matches, which orders the search."""
    induced: bool = False
    restrictions: Restrictions = Restrictions()


def find_embeddings(problem: Problem, limit: int) -> tuple[Array, Array]:
    """Return the indices of the first `limit` pairs that match, and their patterns' images, concatenated."""
    image_offsets = compute_offsets(problem.patterns.get_node_counts(problem.pattern_rows))
    images = np.empty(image_offsets[-1], np.int32)
    with cancellation_token() as token:
        indices = _verify_pairs(problem, limit, images, np.empty(0, np.bool_), token)
    return indices, images[: problem.patterns.get_node_counts(problem.pattern_rows[indices]).sum()]


def filter_anchors(problem: Problem, anchors: Array) -> None:
    """Clear the `anchors`, a mask over all targets' nodes, that are not node 0's image in any embedding."""
    if len(anchors):
        images = np.empty(len(problem.patterns.node_types), np.int32)
        with cancellation_token() as token:
            _verify_pairs(problem, len(problem.target_rows), images, anchors, token)


@compact_kernel
def _verify_pairs(problem: Problem, limit: int, images: Array, anchors: Array, token: Array) -> Array:
    """Do `filter_anchors` if there are `anchors`, and `find_embeddings` otherwise."""
    indices = np.empty(len(problem.target_rows), np.int64)
    return indices[
        : _match_pairs(problem, limit, _allocate_workspace(problem), indices, images, anchors, token)
    ]


@inner_kernel
def _match_pairs(
    problem: Problem,
    limit: int,
    workspace: Workspace,
    indices: Array,
    images: Array,
    anchors: Array,
    token: Array,
) -> int:
    match_count = image_count = last_node = 0
    planned_row, is_anchored = -1, len(anchors) > 0
    for index in range(len(problem.target_rows)):
        pattern_row = problem.pattern_rows[index]
        pattern, target = (
            get_graph(problem.patterns, pattern_row),
            get_graph(problem.targets, problem.target_rows[index]),
        )
        first_node, last_node = last_node, last_node + target.size
        if match_count == limit or poll_cancellation(token, 16):
            break
        if pattern.size > target.size or get_slot_count(pattern) > get_slot_count(target):
            for node in range(first_node, last_node if is_anchored else 0):
                anchors[node] = False
            continue
        if pattern_row != planned_row:
            _plan_search(pattern, problem.frequencies, is_anchored, workspace, token)
            poll_cancellation(token, pattern.size**2)
            planned_row = pattern_row
        pair = Pair(pattern, target, problem.costs, problem.restrictions, first_node, workspace.exclusions)
        start_pair(pair, workspace)
        for anchor in range(0 if is_anchored else -1, target.size if is_anchored else 0):
            if is_anchored and not anchors[first_node + anchor]:
                continue
            is_match = find_embedding(pair, problem.induced, anchor, workspace, images[image_count:], token)
            if is_anchored:
                anchors[first_node + anchor] = is_match
            elif is_match:
                indices[match_count] = index
                match_count, image_count = match_count + 1, image_count + pattern.size
    return match_count


@called_kernel
def _allocate_workspace(problem: Problem) -> Workspace:
    pattern_size = slot_count = target_size = int64(0)
    for index in range(len(problem.target_rows)):
        pattern = get_graph(problem.patterns, problem.pattern_rows[index])
        pattern_size, slot_count = max(pattern_size, pattern.size), max(slot_count, get_slot_count(pattern))
        target_size = max(target_size, get_graph(problem.targets, problem.target_rows[index]).size)
    return allocate_workspace(pattern_size, slot_count, target_size)


@inlined_kernel
def _plan_search(
    pattern: TypedGraph, type_frequencies: Array, is_anchored: bool, workspace: Workspace, token: Array
) -> None:
    for node in range(pattern.size):
        workspace.frequencies[node] = type_frequencies[pattern.node_types[node]]
    find_twins(pattern, int64(is_anchored), workspace.plan.twins, token)
    order_nodes(pattern, workspace.frequencies, is_anchored, workspace.plan)
