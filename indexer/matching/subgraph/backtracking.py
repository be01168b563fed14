"""The search for one embedding of a pattern in a target graph.

It backtracks in the order of a `Plan`, and jumps back to the deepest assignment in each failure's failing
set. An assignment that fails by itself leaves its node's domain, so a tree pattern rarely repeats work.
A pair that exhausts its step budget has its domains refined, and restarts with twice the budget in an order
that puts the nodes that failed most often first.

Twins are nodes that can be swapped without changing their graph. A pattern's twins take their images in
ascending order, and of a target's unused twins only the first is tried. Each rule saves a factorial.
The leaves at the end of the order are mapped together, by bipartite matching.
"""

from typing import NamedTuple

import numpy as np

from indexer.cancellation import poll_cancellation
from indexer.kernels import Array, called_kernel, inlined_kernel, inner_kernel, int64
from indexer.matching.subgraph.domains import (
    Matcher,
    Pair,
    allocate_matcher,
    count_words,
    exclude_image,
    is_in_domain,
    refine_domains,
    reset_domains,
)
from indexer.matching.subgraph.graphs import find_slot, get_degree
from indexer.matching.subgraph.planning import Plan, allocate_plan, find_twins, order_nodes

_NOT_FOUND, _FOUND, _BUDGET_EXHAUSTED = range(3)
_MIN_STEP_BUDGET = 2_000
_STEP_BUDGET_PER_NODE_PAIR = 2


class Stack(NamedTuple):
    """The state of a search by depth."""

    images: Array
    cursors: Array
    """The next candidate: a slot of the parent's image, or a target node if the depth has no parent."""
    stops: Array
    parent_arcs: Array
    """The index of the backward arc whose source supplies the candidates, or -1."""
    failing_sets: Array
    """int64, shape (depths, words): a bitset of the smaller depths that rejected a candidate."""
    image_depths: Array
    """By target node: the depth that it is the image of, or -1."""
    failure_counts: Array
    """By pattern node."""
    target_twins: Array
    """By target node: its previous twin, or -1 if it has none or they have not been looked for."""
    target_ranks: Array
    """By target node: its first twin. Ordering images by this keeps the two rules for twins compatible."""


class Workspace(NamedTuple):
    plan: Plan
    restart_plan: Plan
    stack: Stack
    matcher: Matcher
    exclusions: Array
    domain_sizes: Array
    frequencies: Array


@called_kernel
def allocate_workspace(pattern_size: int, pattern_slot_count: int, target_size: int) -> Workspace:
    rows, failing_sets = (
        np.zeros((6, pattern_size), np.int64),
        np.empty((pattern_size, count_words(pattern_size)), np.int64),
    )
    twins = np.empty((2, target_size), np.int64)
    return Workspace(
        allocate_plan(pattern_size, pattern_slot_count),
        allocate_plan(pattern_size, pattern_slot_count),
        Stack(
            rows[0],
            rows[1],
            rows[2],
            rows[3],
            failing_sets,
            np.full(target_size, -1),
            rows[4],
            twins[0],
            twins[1],
        ),
        allocate_matcher(pattern_size, target_size),
        np.empty(pattern_size * count_words(target_size), np.int64),
        rows[5],
        np.empty(pattern_size),
    )


@inlined_kernel
def start_pair(pair: Pair, workspace: Workspace) -> None:
    reset_domains(pair)
    for node in range(pair.target.size):
        workspace.stack.target_twins[node], workspace.stack.target_ranks[node] = -1, node


@inner_kernel
def find_embedding(
    pair: Pair, induced: bool, anchor: int, workspace: Workspace, images: Array, token: Array
) -> bool:
    """Write each pattern node's image to `images`, if there is an embedding.

    An `anchor` other than -1 is the required image of node 0. `workspace.plan` must be filled, and
    `start_pair` must have been called.
    """
    pattern, plan, stack = pair.pattern, workspace.plan, workspace.stack
    budget = _MIN_STEP_BUDGET + _STEP_BUDGET_PER_NODE_PAIR * pattern.size * pair.target.size
    for node in range(pattern.size):
        stack.failure_counts[node] = 0
    is_refined = has_twins = False
    while True:
        status = _backtrack(pair, plan, induced, anchor, budget, stack, workspace.matcher, token)
        if status != _BUDGET_EXHAUSTED:
            break
        if not has_twins and 4 * budget >= pair.target.size**2:  # the search has cost as much as they will
            _find_target_twins(pair, stack, token)
            is_refined, has_twins = False, True
        if not is_refined and not refine_domains(pair, workspace.domain_sizes, workspace.matcher, token):
            return False
        plan, budget, is_refined = workspace.restart_plan, 2 * budget, True
        for node in range(pattern.size):
            frequency = workspace.domain_sizes[node] / np.sqrt(1 + stack.failure_counts[node])
            workspace.frequencies[node] = frequency if induced or get_degree(pattern, node) != 1 else np.inf
            plan.twins[node] = workspace.plan.twins[node]
        order_nodes(pattern, workspace.frequencies, anchor >= 0, plan)
    for depth in range(pattern.size if status == _FOUND else 0):
        images[plan.nodes[depth]] = stack.images[depth]
    return status == _FOUND


@inlined_kernel
def _find_target_twins(pair: Pair, stack: Stack, token: Array) -> None:
    find_twins(pair.target, int64(0), stack.target_twins, token)
    for node in range(pair.target.size):
        twin = stack.target_twins[node]
        stack.target_ranks[node] = stack.target_ranks[twin] if twin >= 0 else node
    reset_domains(pair)  # the exclusions were learned under the previous ranks


@inlined_kernel
def _backtrack(
    pair: Pair,
    plan: Plan,
    induced: bool,
    anchor: int,
    budget: int,
    stack: Stack,
    matcher: Matcher,
    token: Array,
) -> int:
    size, depth, status, is_new_depth = pair.pattern.size, int64(0), _FOUND, True
    leaf_depth = size
    while not induced and leaf_depth > 0 and _is_attached_leaf(pair, plan, leaf_depth - 1):
        leaf_depth -= 1
    while depth < size:
        if depth == leaf_depth:
            is_matched, step_count = _match_leaves(pair, plan, depth, stack, matcher, token)
            depth, is_new_depth = size if is_matched else depth, is_matched
        else:
            if is_new_depth:
                _select_candidates(pair, plan, depth, anchor, stack)
            first_candidate = stack.cursors[depth]
            image = _find_next_image(pair, plan, induced, anchor, depth, stack)
            step_count, is_new_depth = 4 + stack.cursors[depth] - first_candidate, image >= 0
            poll_cancellation(token, step_count * (1 + get_degree(pair.pattern, plan.nodes[depth])))
            if is_new_depth:
                stack.images[depth], stack.image_depths[image] = image, depth
                depth += 1
        budget -= step_count
        if is_new_depth:
            continue
        stack.failure_counts[plan.nodes[depth]] += 1
        jump_depth = -1 if poll_cancellation(token, 0) else _merge_failing_set(pair, plan, depth, stack)
        if jump_depth < 0 or budget < 0:
            status = _NOT_FOUND if jump_depth < 0 else _BUDGET_EXHAUSTED
            break
        while depth > jump_depth:
            depth -= 1
            stack.image_depths[stack.images[depth]] = -1
    for mapped_depth in range(depth):
        stack.image_depths[stack.images[mapped_depth]] = -1
    return status


@inlined_kernel
def _is_attached_leaf(pair: Pair, plan: Plan, depth: int) -> bool:
    backward_count = plan.backward_offsets[depth + 1] - plan.backward_offsets[depth]
    return get_degree(pair.pattern, plan.nodes[depth]) == 1 and backward_count == 1


@inlined_kernel
def _match_leaves(
    pair: Pair, plan: Plan, leaf_depth: int, stack: Stack, matcher: Matcher, token: Array
) -> tuple[bool, int]:
    """Map all nodes from `leaf_depth` by augmenting paths, or none. Return whether it did, and its steps.

    On failure, the failing set is the parents of some leaves that have too few candidates, and those
    candidates' other users.
    """
    target, predecessors, queue, step_count = pair.target, matcher.predecessors, matcher.queue, int64(0)
    for root in range(leaf_depth, pair.pattern.size):
        _clear_failing_set(stack, leaf_depth)
        for depth in range(leaf_depth, root):
            predecessors[depth] = -1
        queue[0], depth, head, tail, free = root, root, 0, 1, int64(-1)
        while head < tail and free < 0:
            depth, head = queue[head], head + 1
            arc = plan.backward_offsets[depth]
            _add_to_failing_set(stack, leaf_depth, plan.backward_depths[arc])
            parent_image = stack.images[plan.backward_depths[arc]]
            step_count += 4 + get_degree(target, parent_image)
            if poll_cancellation(token, get_degree(target, parent_image)):
                break
            for slot in range(target.slot_offsets[parent_image], target.slot_offsets[parent_image + 1]):
                image = int64(target.neighbours[slot])
                if (
                    not is_in_domain(pair, plan.nodes[depth], image)
                    or pair.costs.arcs[plan.backward_types[arc], target.arc_types[slot]] != 0
                ):
                    continue
                owner = stack.image_depths[image]
                if owner < 0:
                    free = image
                    break
                if owner < leaf_depth:
                    _add_to_failing_set(stack, leaf_depth, owner)
                elif predecessors[owner] < 0:
                    predecessors[owner], queue[tail], tail = depth, owner, tail + 1
        if free < 0:
            for depth in range(leaf_depth, root):
                stack.image_depths[stack.images[depth]] = -1
            return False, step_count
        while depth != root:
            stack.image_depths[free], stack.images[depth], free = depth, free, stack.images[depth]
            depth = predecessors[depth]
        stack.image_depths[free], stack.images[root] = root, free
    return True, step_count


@inlined_kernel
def _select_candidates(pair: Pair, plan: Plan, depth: int, anchor: int, stack: Stack) -> None:
    """Take the neighbours of the adjacent image with the least degree, or all nodes if there is none."""
    start, stop = (anchor, anchor + 1) if depth == 0 and anchor >= 0 else (int64(0), pair.target.size)
    offsets, parent_arc = pair.target.slot_offsets, -1
    for arc in range(plan.backward_offsets[depth], plan.backward_offsets[depth + 1]):
        image = stack.images[plan.backward_depths[arc]]
        if offsets[image + 1] - offsets[image] < stop - start:
            start, stop, parent_arc = offsets[image], offsets[image + 1], arc
    stack.cursors[depth], stack.stops[depth], stack.parent_arcs[depth] = start, stop, parent_arc
    _clear_failing_set(stack, depth)
    if parent_arc >= 0:
        _add_to_failing_set(stack, depth, plan.backward_depths[parent_arc])


@inlined_kernel
def _find_next_image(pair: Pair, plan: Plan, induced: bool, anchor: int, depth: int, stack: Stack) -> int:
    """Advance the depth's cursor past the next consistent candidate, and return it, or -1."""
    target, node, parent_arc = pair.target, plan.nodes[depth], stack.parent_arcs[depth]
    for cursor in range(stack.cursors[depth], stack.stops[depth]):
        image = int64(target.neighbours[cursor]) if parent_arc >= 0 else cursor
        if not is_in_domain(pair, node, image):
            continue
        if parent_arc >= 0 and pair.costs.arcs[plan.backward_types[parent_arc], target.arc_types[cursor]]:
            continue
        twin = stack.target_twins[image]
        if twin >= 0 and stack.image_depths[twin] < 0 and image != anchor:
            continue
        conflict_depth = _find_conflict(pair, plan, induced, depth, image, stack)
        if conflict_depth < 0:
            stack.cursors[depth] = cursor + 1
            return image
        _add_to_failing_set(stack, depth, conflict_depth)
    stack.cursors[depth] = stack.stops[depth]
    return -1


@inlined_kernel
def _find_conflict(pair: Pair, plan: Plan, induced: bool, depth: int, image: int, stack: Stack) -> int:
    """Return a depth whose assignment is inconsistent with mapping `depth` to `image`, or -1."""
    target, twin_depth = pair.target, plan.twin_depths[depth]
    for arc in range(plan.backward_offsets[depth], plan.backward_offsets[depth + 1]):
        if arc != stack.parent_arcs[depth]:
            slot = find_slot(target, stack.images[plan.backward_depths[arc]], image)
            if slot < 0 or pair.costs.arcs[plan.backward_types[arc], target.arc_types[slot]]:
                return plan.backward_depths[arc]  # type: ignore[no-any-return]
    if twin_depth >= 0 and stack.target_ranks[image] < stack.target_ranks[stack.images[twin_depth]]:
        return twin_depth  # type: ignore[no-any-return]
    if stack.image_depths[image] >= 0:
        return stack.image_depths[image]  # type: ignore[no-any-return]
    for slot in range(target.slot_offsets[image], target.slot_offsets[image + 1] if induced else 0):
        other_depth = stack.image_depths[target.neighbours[slot]]
        if other_depth >= 0 and find_slot(pair.pattern, plan.nodes[depth], plan.nodes[other_depth]) < 0:
            return other_depth  # type: ignore[no-any-return]
    return -1


@inlined_kernel
def _clear_failing_set(stack: Stack, depth: int) -> None:
    for word in range(count_words(depth)):
        stack.failing_sets[depth, word] = 0


@inlined_kernel
def _add_to_failing_set(stack: Stack, depth: int, conflict_depth: int) -> None:
    stack.failing_sets[depth, conflict_depth >> 6] |= 1 << (conflict_depth & 63)


@inlined_kernel
def _merge_failing_set(pair: Pair, plan: Plan, depth: int, stack: Stack) -> int:
    """Pass an exhausted depth's failing set on to its deepest member, and return that, or -1 if empty."""
    failing_set, jump_depth = stack.failing_sets[depth], depth - 1
    while jump_depth >= 0 and not failing_set[jump_depth >> 6] >> (jump_depth & 63) & 1:
        jump_depth -= 1
    if jump_depth >= 0:
        failing_set[jump_depth >> 6] ^= 1 << (jump_depth & 63)
        other_members = 0
        for word in range(count_words(jump_depth)):
            stack.failing_sets[jump_depth, word] |= failing_set[word]
            other_members |= failing_set[word]
        if other_members == 0:
            exclude_image(pair, plan.nodes[jump_depth], stack.images[jump_depth])
    return jump_depth
