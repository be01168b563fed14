"""Orders the nodes that colour refinement cannot distinguish, by McKay's individualisation search."""

import numpy as np

from indexer.cancellation import poll_cancellation
from indexer.graph.refinement import (
    ColouredGraph,
    Partition,
    allocate_partition,
    find_nonsingleton_cell,
    individualise_node,
    is_in_nonsingleton_cell,
    refine_partition,
    reset_partition,
    sort_by,
    split_cells_by,
    undo_splits,
)
from indexer.kernels import Array, called_kernel, inner_kernel, int64, mix_hash

SEARCH_BUDGET = 20_000_000
"""Node and slot visits allowed for one component. A backtrack counts as a visit to all of them."""
_MAX_AUTOMORPHISMS = 32


@called_kernel
def break_ties(
    graph: ColouredGraph, partition: Partition, node_count: int, budget: int, token: Array
) -> None:
    """Split an equitable partition into single nodes.

    Arcs to singleton cells cannot split anything further, so the other nodes form connected components
    that are ordered independently. Isomorphic components are interchangeable.
    """
    members, component_of, has_cycle = _find_components(graph, partition, node_count)
    if not has_cycle:  # the cells of a forest are orbits, so every choice gives the same graph
        cell = find_nonsingleton_cell(partition, int64(0), node_count)
        while cell < node_count:
            individualise_node(graph, partition, partition.order[cell], int64(0))
            cell = find_nonsingleton_cell(partition, cell, node_count)
        return
    keys, component_partition, first = np.empty(node_count, np.int64), allocate_partition(node_count), 0
    for last in range(1, len(members) + 1):
        if last == len(members) or component_of[members[last]] != component_of[members[first]]:
            _rank_component(graph, partition, members[first:last], component_partition, keys, budget, token)
            first = last
    split_cells_by(partition, keys, node_count)
    split_cells_by(partition, component_of, node_count)
    refine_partition(graph, partition, int64(0))  # leaves no cell pending


@called_kernel
def _find_components(
    graph: ColouredGraph, partition: Partition, node_count: int
) -> tuple[Array, Array, bool]:
    """Return the nodes of non-singleton cells by component, each node's component, and if any has a cycle."""
    members, component_of = np.empty(node_count, np.int64), np.zeros(node_count, np.int64)
    tail = head = component_count = slot_count = 0
    for root in range(node_count):
        if is_in_nonsingleton_cell(partition, root) and not component_of[root]:
            component_count += 1
            members[tail], component_of[root], tail = root, component_count, tail + 1
        while head < tail:
            for slot in range(graph.slot_offsets[members[head]], graph.slot_offsets[members[head] + 1]):
                neighbour = graph.neighbours[slot]
                if is_in_nonsingleton_cell(partition, neighbour):
                    slot_count += 1
                    if not component_of[neighbour]:
                        members[tail], component_of[neighbour], tail = neighbour, component_count, tail + 1
            head += 1
    return members[:tail], component_of, slot_count > 2 * (tail - component_count)


@called_kernel
def _rank_component(
    graph: ColouredGraph,
    partition: Partition,
    nodes: Array,
    component_partition: Partition,
    keys: Array,
    budget: int,
    token: Array,
) -> None:
    """Set each node's key to a hash of its component's canonical form and of its index in that form."""
    node_count, component = len(nodes), _extract_component(graph, partition, nodes, keys)
    cells = np.empty(node_count, np.int64)
    for v in range(node_count):
        cells[v] = partition.cell[nodes[v]]
    reset_partition(component_partition, node_count)
    split_cells_by(component_partition, cells, node_count)
    split_cells_by(component_partition, _rank_twins(component, cells), node_count)
    refine_partition(component, component_partition, int64(0))
    index = component_partition.index_of
    if find_nonsingleton_cell(component_partition, int64(0), node_count) < node_count:
        index = _search_canonical_leaf(component, component_partition, node_count, budget, token)
    canonical_hash = _compute_certificate(component, index)
    for v in range(node_count):
        canonical_hash += mix_hash(cells[v], index[v])
    for v in range(node_count):
        keys[nodes[v]] = mix_hash(canonical_hash, index[v])


@called_kernel
def _extract_component(
    graph: ColouredGraph, partition: Partition, nodes: Array, new_index: Array
) -> ColouredGraph:
    """Return the subgraph induced by `nodes`. `new_index` is scratch space, indexed by node."""
    slot_count = 0
    for v in range(len(nodes)):
        new_index[nodes[v]] = v
        slot_count += graph.slot_offsets[nodes[v] + 1] - graph.slot_offsets[nodes[v]]
    component = ColouredGraph(
        np.zeros(len(nodes) + 1, np.int64), np.empty(slot_count, np.int32), np.empty(slot_count, np.int64)
    )
    slot_index = 0
    for v in range(len(nodes)):
        for slot in range(graph.slot_offsets[nodes[v]], graph.slot_offsets[nodes[v] + 1]):
            if is_in_nonsingleton_cell(partition, graph.neighbours[slot]):
                component.neighbours[slot_index] = new_index[graph.neighbours[slot]]
                component.colours[slot_index] = graph.colours[slot]
                slot_index += 1
        component.slot_offsets[v + 1] = slot_index
    return component


@called_kernel
def _rank_twins(graph: ColouredGraph, cells: Array) -> Array:
    """Number the nodes within each set of twins: swapping two changes nothing, so any numbering will do."""
    node_count = len(cells)
    neighbourhood_hashes = cells.copy()
    ranks, nodes = np.zeros(node_count, np.int64), np.empty(node_count, np.int64)
    for v in range(node_count):
        nodes[v] = v
        for slot in range(graph.slot_offsets[v], graph.slot_offsets[v + 1]):
            neighbourhood_hashes[v] += mix_hash(graph.colours[slot], graph.neighbours[slot])
    sort_by(nodes, node_count, neighbourhood_hashes, neighbourhood_hashes)
    for i in range(1, node_count):
        if neighbourhood_hashes[nodes[i]] == neighbourhood_hashes[nodes[i - 1]]:
            ranks[nodes[i]] = ranks[nodes[i - 1]] + 1
    for v in range(node_count):
        for slot in range(graph.slot_offsets[v], graph.slot_offsets[v + 1]):
            w, colour = graph.neighbours[slot], graph.colours[slot]
            ranks[v] += w < v and neighbourhood_hashes[v] - mix_hash(colour, w) == neighbourhood_hashes[
                w
            ] - mix_hash(colour, v)
    return ranks


@inner_kernel
def _compute_certificate(graph: ColouredGraph, index: Array) -> int:
    """Hash the graph as renumbered."""
    total = 0
    for v in range(len(graph.slot_offsets) - 1):
        for slot in range(graph.slot_offsets[v], graph.slot_offsets[v + 1]):
            total += mix_hash(graph.colours[slot], index[v] << 32 | index[graph.neighbours[slot]])
    return total


@called_kernel
def _search_canonical_leaf(
    graph: ColouredGraph, partition: Partition, node_count: int, budget: int, token: Array
) -> Array:
    """Return each node's index at the leaf with the greatest traces that is reached within `budget`."""
    rows = np.zeros((7, node_count + 1), np.int64)
    cells, first_candidates, path, best_path = rows[0], rows[1], rows[2], rows[3]
    best_traces, best_index, orbits = rows[4], rows[5], rows[6]
    automorphisms, automorphism_count = np.empty((_MAX_AUTOMORPHISMS, node_count), np.int32), int64(0)
    backtrack_work = node_count + graph.slot_offsets[node_count]
    remaining_backtracks = budget // backtrack_work
    level, is_best_path, descending = int64(0), True, True
    cells[0] = find_nonsingleton_cell(partition, int64(0), node_count)
    while level >= 0 and (is_best_path or remaining_backtracks > 0):
        if descending:
            node = first_candidates[level] = partition.order[cells[level]]
        else:
            if poll_cancellation(token, 8 * backtrack_work):
                break
            remaining_backtracks -= 1
            undo_splits(partition, level, node_count)
            _compute_orbits(
                orbits, automorphisms[: min(automorphism_count, _MAX_AUTOMORPHISMS)], path[:level]
            )
            node = _find_next_candidate(partition, cells[level], orbits, first_candidates[level], path[level])
            if node == node_count + 1:
                level -= 1
                continue
        path[level] = node
        trace = individualise_node(graph, partition, node, level + 1)
        cells[level + 1] = find_nonsingleton_cell(partition, cells[level], node_count)
        descending = cells[level + 1] < node_count
        if not descending:
            trace = mix_hash(trace, _compute_certificate(graph, partition.index_of))
        is_best_path = is_best_path or trace > best_traces[level]
        if is_best_path:
            best_traces[level] = trace
        if trace < best_traces[level]:
            descending = False
        elif descending:
            level += 1
        elif is_best_path:
            is_best_path = False
            for v in range(node_count):
                best_index[v], best_path[v] = partition.index_of[v], path[v]
        else:  # equal to the best leaf: an automorphism maps this branch to the best one
            for v in range(node_count):
                automorphisms[automorphism_count % _MAX_AUTOMORPHISMS, v] = partition.order[best_index[v]]
            automorphism_count, level = automorphism_count + 1, 0
            while path[level] == best_path[level]:
                level += 1
    return best_index[:node_count]  # type: ignore[no-any-return]


@inner_kernel
def _find_next_candidate(partition: Partition, cell: int, orbits: Array, first: int, last: int) -> int:
    """Return the next node of `cell` that represents an unvisited orbit, or `len(orbits)`."""
    candidate, after = len(orbits), -1 if last == first else last
    for index in range(cell, partition.end[cell]):
        node = partition.order[index]
        if after < node < candidate and orbits[node] == node and node != orbits[first]:
            candidate = node
    return candidate


@inner_kernel
def _compute_orbits(orbits: Array, automorphisms: Array, fixed: Array) -> None:
    """Find the least node of each node's orbit, under those automorphisms that move no fixed node."""
    for v in range(len(orbits)):
        orbits[v] = v
    for image in automorphisms:
        moved = False
        for v in fixed:
            moved |= image[v] != v
        for v in range(0 if moved else len(image)):
            a, b = _find_root(orbits, v), _find_root(orbits, int64(image[v]))
            orbits[max(a, b)] = min(a, b)
    for v in range(len(orbits)):
        orbits[v] = orbits[orbits[v]]


@inner_kernel
def _find_root(parents: Array, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
