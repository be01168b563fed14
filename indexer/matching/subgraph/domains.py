"""Domains: the target nodes that each pattern node can still be mapped to.

They are kept as a bitset of exclusions from the nodes that pass a constant-time test, so that an easy pair
never pays for computing them in full.
"""

from typing import NamedTuple

import numpy as np

from indexer.cancellation import poll_cancellation
from indexer.kernels import Array, called_kernel, inlined_kernel, inner_kernel, int64
from indexer.matching.subgraph.graphs import Costs, TypedGraph, get_degree

_MAX_REFINEMENT_ROUNDS = 6


class Restrictions(NamedTuple):
    """Conditions on images that their types do not decide, such as recursive SMARTS."""

    pattern_types: Array = np.empty(0, np.int64)
    masks: Array = np.empty((0, 0), np.bool_)
    """Shape (len(pattern_types), nodes of all pairs' targets): the images allowed for each of those types."""


class Pair(NamedTuple):
    pattern: TypedGraph
    target: TypedGraph
    costs: Costs
    restrictions: Restrictions
    first_node: int
    """The index of the target's first node in `restrictions.masks`."""
    exclusions: Array
    """int64: for each pattern node, a bitset of `count_words(target.size)` words."""


class Matcher(NamedTuple):
    """Scratch for a bipartite matching of pattern nodes (left) to target nodes (right)."""

    left_matches: Array
    right_matches: Array
    predecessors: Array
    queue: Array
    all_nodes: Array


@called_kernel
def allocate_matcher(pattern_size: int, target_size: int) -> Matcher:
    left, right = np.empty((3, pattern_size), np.int64), np.empty(target_size, np.int64)
    all_nodes = np.empty(max(pattern_size, target_size), np.int32)
    for node in range(len(all_nodes)):
        all_nodes[node] = node
    return Matcher(left[0], right, left[1], left[2], all_nodes)


@inlined_kernel
def count_words(bit_count: int) -> int:
    return (bit_count + 63) >> 6


@inlined_kernel
def exclude_image(pair: Pair, node: int, image: int) -> None:
    pair.exclusions[node * count_words(pair.target.size) + (image >> 6)] |= 1 << (image & 63)


@inlined_kernel
def is_excluded(pair: Pair, node: int, image: int) -> bool:
    return pair.exclusions[node * count_words(pair.target.size) + (image >> 6)] >> (image & 63) & 1 != 0  # type: ignore[no-any-return]


@inlined_kernel
def is_in_domain(pair: Pair, node: int, image: int) -> bool:
    pattern, target = pair.pattern, pair.target
    return (
        pair.costs.nodes[pattern.node_types[node], target.node_types[image]] == 0
        and pattern.signatures[node] & ~target.signatures[image] == 0
        and get_degree(pattern, node) <= get_degree(target, image)
        and not is_excluded(pair, node, image)
    )


@inlined_kernel
def reset_domains(pair: Pair) -> None:
    pattern, restrictions = pair.pattern, pair.restrictions
    for word in range(pattern.size * count_words(pair.target.size)):
        pair.exclusions[word] = 0
    for index, pattern_type in enumerate(restrictions.pattern_types):
        for node in range(pattern.size):
            for image in range(pair.target.size if pattern.node_types[node] == pattern_type else 0):
                if not restrictions.masks[index, pair.first_node + image]:
                    exclude_image(pair, node, image)


@inner_kernel
def refine_domains(pair: Pair, domain_sizes: Array, matcher: Matcher, token: Array) -> bool:
    """Exclude images whose neighbours cannot host the node's neighbours, and fill `domain_sizes`.

    Return False if that rules out a match, or if the nodes cannot all have distinct images.
    """
    pattern, target = pair.pattern, pair.target
    for node in range(pattern.size):
        for image in range(target.size):
            if not is_in_domain(pair, node, image):
                exclude_image(pair, node, image)
        if poll_cancellation(token, target.size):
            return False
    for round_index in range(_MAX_REFINEMENT_ROUNDS):
        excluded_count = 0
        for index in range(pattern.size):
            node = pattern.size - 1 - index if round_index & 1 else index
            start, stop = pattern.slot_offsets[node], pattern.slot_offsets[node + 1]
            domain_sizes[node] = 0
            for image in range(target.size):
                if is_excluded(pair, node, image):
                    continue
                first, last = target.slot_offsets[image], target.slot_offsets[image + 1]
                left = pattern.neighbours[start:stop], pattern.arc_types[start:stop]
                right = target.neighbours[first:last], target.arc_types[first:last]
                if _has_saturating_matching(pair, left, right, matcher, token):
                    domain_sizes[node] += 1
                else:
                    exclude_image(pair, node, image)
                    excluded_count += 1
            if domain_sizes[node] == 0 or poll_cancellation(token, target.size):
                return False
        if excluded_count == 0:
            break
    nodes, no_arcs = matcher.all_nodes, matcher.all_nodes[:0]
    return _has_saturating_matching(
        pair, (nodes[: pattern.size], no_arcs), (nodes[: target.size], no_arcs), matcher, token
    )


@inner_kernel
def _has_saturating_matching(
    pair: Pair, left: tuple[Array, Array], right: tuple[Array, Array], matcher: Matcher, token: Array
) -> bool:
    """Return whether each left node can have its own right node. A side is nodes and optional arc types."""
    (nodes, node_arcs), (images, image_arcs) = left, right
    left_matches, right_matches, predecessors, queue, _ = matcher
    for index in range(len(images)):
        right_matches[index] = -1
    for root in range(len(nodes)):
        for index in range(root):
            predecessors[index] = -1
        queue[0], current, head, tail, free = root, root, 0, 1, -1
        while head < tail and free < 0:  # breadth-first search for an augmenting path
            current, head = queue[head], head + 1
            if poll_cancellation(token, len(images)):
                return False
            for index in range(len(images)):
                if is_excluded(pair, int64(nodes[current]), int64(images[index])):
                    continue
                if len(node_arcs) > 0 and pair.costs.arcs[node_arcs[current], image_arcs[index]] != 0:
                    continue
                owner = right_matches[index]
                if owner < 0:
                    free = index
                    break
                if predecessors[owner] < 0:
                    predecessors[owner], queue[tail], tail = current, owner, tail + 1
        if free < 0:
            return False
        while current != root:
            right_matches[free], left_matches[current], free = current, free, left_matches[current]
            current = predecessors[current]
        right_matches[free], left_matches[root] = root, free
    return True
