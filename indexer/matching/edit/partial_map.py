"""The state of the exact search: a partial node map, and an incremental lower bound on its completions.

With unit costs, the edits of a node map are

    max(nodes of a, nodes of b) + edges of a + edges of b − gain,

where the gain counts the node labels, the edges and the edge labels that the map preserves. What is still
undecided is counted in pairs of counters, one for each graph, and can gain at most the smaller of the two:

- unmapped nodes, by label and by self-loop;
- for each mapped pair of nodes, their edges to unmapped nodes, by colour;
- for each colour and each d, the unmapped nodes with at least d edges of that colour to unmapped nodes.

An edge has two colours: one for its direction, and one for its direction and label. Counters only decrease,
and each decrement changes the bound in constant time. Bounds are in half edits, as the last kind of counter
sees an edge from both ends. All writes go to a trail, from which backtracking restores them.
"""

from typing import Any, NamedTuple

import numpy as np

from indexer.kernels import Array, called_kernel, inlined_kernel, inner_kernel, int64
from indexer.matching.edit.pair import GraphPair
from indexer.matching.edit.view import compute_arc_gain

UNMAPPED, ISOLATED = -1, -2
"""Values of `PARTNER`. An isolated node of `a` preserves no edge, and gets its image by label at the end."""

_COLOUR_COUNT = 12
PARTNER, LEVEL, DEGREE_AT_CUT = map(int64, range(_COLOUR_COUNT, _COLOUR_COUNT + 3))
"""A node's fields, after its edge count for each colour. `LEVEL` is the search level at which it was mapped,
or else at which its edges to mapped nodes were last cut; `DEGREE_AT_CUT` is its free degree at that time."""
_NODE_STRIDE = 16
_ANY_LOOP, _SIDE_A, _SIDE_B = int64(0), int64(0), int64(1)
INFEASIBLE = 1 << 40


class PartialMap(NamedTuple):
    pair: GraphPair
    state: Array
    """int32: the nodes' fields, then the counters by label, then the counters by colour and degree."""
    label_start: int
    degree_start: int
    colour_count: int
    colours: Array
    """Shape (slots, 2): the label colour of the outgoing and the incoming arc, or 0."""
    trail: Array
    """Rows of an index into `state` and its previous value."""
    trail_size: Array
    slot_to: Array
    """By node: scratch space that is -1 between calls."""


@called_kernel
def create_partial_map(pair: GraphPair) -> tuple[PartialMap, int]:
    """Return the empty map, and its bound in half edits."""
    colours, direction_count = np.zeros_like(pair.arc_labels), 1 + pair.directed
    colour_count, max_degree = direction_count, 0
    for slot in range(len(colours)):
        for direction in range(direction_count):
            label = int64(pair.arc_labels[slot, direction])
            if label:  # labels that share a colour weaken the bound
                group = min(label, _COLOUR_COUNT // direction_count - 1)
                colours[slot, direction] = group * direction_count + direction
                colour_count = max(colour_count, (group + 1) * direction_count)
    for v in range(pair.node_count):
        max_degree = max(max_degree, int64(pair.slot_offsets[v + 1]) - int64(pair.slot_offsets[v]))
    label_start = _NODE_STRIDE * pair.node_count
    degree_start = label_start + 2 * pair.node_label_count
    state = np.zeros(degree_start + 2 * _COLOUR_COUNT * (max_degree + 1), np.int32)
    trail = np.empty((8 * pair.node_count + (4 * direction_count + 2) * len(colours), 2), np.int32)
    trail_size, slot_to = np.zeros(1, np.uint64), np.empty(pair.node_count, np.int32)
    mapping = PartialMap(
        pair, state, label_start, degree_start, colour_count, colours, trail, trail_size, slot_to
    )
    return mapping, _initialise_counters(mapping)


@inner_kernel
def _initialise_counters(mapping: PartialMap) -> int:
    pair, state = mapping.pair, mapping.state
    bound = 2 * max(pair.a_node_count, pair.node_count - pair.a_node_count)
    for v in range(pair.node_count):
        side, fields = int64(v >= pair.a_node_count), _NODE_STRIDE * v
        state[fields + PARTNER], mapping.slot_to[v] = UNMAPPED, -1
        state[_locate_label_counter(mapping, pair.node_labels[v], side)] += 1
        if pair.loop_labels[v]:
            state[_locate_label_counter(mapping, pair.loop_labels[v], side)] += 1
            state[_locate_label_counter(mapping, _ANY_LOOP, side)] += 1
            bound += 2
        for slot in range(pair.slot_offsets[v], pair.slot_offsets[v + 1]):
            for direction in range(1 + pair.directed):
                if mapping.colours[slot, direction]:
                    bound += 1
                    for colour in (direction, int64(mapping.colours[slot, direction])):
                        state[fields + colour] += 1
                        state[_locate_degree_counter(mapping, colour, state[fields + colour], side)] += 1
        state[fields + DEGREE_AT_CUT] = get_free_degree(mapping, v)
    for index in range(mapping.label_start, len(state), 2):
        bound -= min(state[index], state[index + 1]) * (2 if index < mapping.degree_start else 1)
    return int(bound)


@inlined_kernel
def get_field(mapping: PartialMap, node: int, field: int) -> int:
    return int64(mapping.state[_locate_field(node, field)])


@inlined_kernel
def get_free_degree(mapping: PartialMap, node: int) -> int:
    """Return the number of undecided edges between `node` and unmapped nodes."""
    return get_field(mapping, node, int64(0)) + mapping.pair.directed * get_field(mapping, node, int64(1))


@inlined_kernel
def is_cut(mapping: PartialMap, node: int, mapped_neighbour: int) -> bool:
    """Return whether the edge between an unmapped node of `a` and a mapped one is known to be deleted."""
    return get_field(mapping, mapped_neighbour, LEVEL) < get_field(mapping, node, LEVEL)


@inlined_kernel
def map_node(mapping: PartialMap, u: int, x: int, level: int, slack: int) -> int:
    """Map u of `a` to x of `b`, and return the increase of the bound.

    If that exceeds `slack`, the result may be only a lower bound on it, and the caller must backtrack.
    """
    pair = mapping.pair
    increase = _remove_label(mapping, pair.node_labels[u], _SIDE_A) + _remove_label(
        mapping, pair.node_labels[x], _SIDE_B
    )
    increase -= 2 * int64(pair.node_labels[u] == pair.node_labels[x])
    if pair.loop_labels[u] | pair.loop_labels[x]:
        increase += _remove_loop(mapping, u, _SIDE_A) + _remove_loop(mapping, x, _SIDE_B)
        increase -= 2 * compute_arc_gain(pair.loop_labels[u], pair.loop_labels[x])
    if increase > slack:
        return increase
    for t in range(pair.slot_offsets[x], pair.slot_offsets[x + 1]):
        y = pair.neighbours[t]
        if get_field(mapping, y, PARTNER) >= 0:
            mapping.slot_to[y] = t
            increase += _remove_mapped_end(mapping, y, t)
    for s in range(pair.slot_offsets[u], pair.slot_offsets[u + 1]):
        v = pair.neighbours[s]
        y = get_field(mapping, v, PARTNER)
        if y >= 0:
            t = mapping.slot_to[np.uint64(y)]
            if is_cut(mapping, u, v):
                increase += INFEASIBLE * (t >= 0)  # an earlier branch preserved this edge
            else:
                increase += _remove_mapped_end(mapping, v, s)
                if t >= 0:
                    increase -= 2 * _compute_slot_gain(pair, s, np.uint64(t))
    for t in range(pair.slot_offsets[x], pair.slot_offsets[x + 1]):
        mapping.slot_to[pair.neighbours[t]] = -1
    if increase > slack:
        return increase
    for colour in range(mapping.colour_count):
        increase -= 2 * min(get_field(mapping, u, colour), get_field(mapping, x, colour))
    increase += _remove_free_edges(mapping, u, _SIDE_A) + _remove_free_edges(mapping, x, _SIDE_B)
    _write(mapping, _locate_field(u, PARTNER), x)
    _write(mapping, _locate_field(x, PARTNER), u)
    _write(mapping, _locate_field(u, LEVEL), level)
    return increase


@inner_kernel
def cut_edges(mapping: PartialMap, u: int, level: int) -> int:
    """Delete the edges between u of `a` and mapped nodes, and return the increase of the bound."""
    pair, increase = mapping.pair, 0
    for s in range(pair.slot_offsets[u], pair.slot_offsets[u + 1]):
        v = pair.neighbours[s]
        if get_field(mapping, v, PARTNER) >= 0 and not is_cut(mapping, u, v):
            increase += _remove_mapped_end(mapping, v, s)
    _write(mapping, _locate_field(u, LEVEL), level)
    _write(mapping, _locate_field(u, DEGREE_AT_CUT), get_free_degree(mapping, u))
    return increase


@inner_kernel
def isolate_node(mapping: PartialMap, u: int) -> int:
    """Delete the loop of u of `a` and its edges to unmapped nodes, and return the increase of the bound."""
    pair = mapping.pair
    increase = _remove_loop(mapping, u, _SIDE_A) + _remove_free_edges(mapping, u, _SIDE_A)
    _write(mapping, _locate_field(u, PARTNER), ISOLATED)
    for s in range(pair.slot_offsets[u], pair.slot_offsets[u + 1]):
        v = pair.neighbours[s]
        _write(mapping, _locate_field(v, DEGREE_AT_CUT), get_free_degree(mapping, v))
    return increase


@inlined_kernel
def backtrack(mapping: PartialMap, trail_size: int) -> None:
    """Undo the writes made since the trail had `trail_size` rows."""
    row = mapping.trail_size[0]
    while row > np.uint64(trail_size):
        row -= np.uint64(1)
        mapping.state[np.uint32(mapping.trail[row, 0])] = mapping.trail[row, 1]
    mapping.trail_size[0] = row


@inlined_kernel
def _compute_slot_gain(pair: GraphPair, s: int, t: Any) -> int:
    labels = pair.arc_labels
    return compute_arc_gain(labels[s, 0], labels[t, 0]) + compute_arc_gain(labels[s, 1], labels[t, 1])


@inner_kernel
def _remove_loop(mapping: PartialMap, node: int, side: int) -> int:
    label = mapping.pair.loop_labels[node]
    return _remove_label(mapping, label, side) + _remove_label(mapping, _ANY_LOOP, side) if label else 0


@inlined_kernel
def _remove_label(mapping: PartialMap, label: int, side: int) -> int:
    index = _locate_label_counter(mapping, label, side)
    return 2 * _decrement(mapping, index, index ^ np.uint64(1))


@inlined_kernel
def _remove_mapped_end(mapping: PartialMap, node: int, slot: int) -> int:
    """Remove the edges of `slot`, which leads to the mapped `node`, from that node's counters."""
    partner, directed, increase = get_field(mapping, node, PARTNER), mapping.pair.directed, 0
    for direction in range(1 + directed):
        label_colour = int64(mapping.colours[slot, direction])
        if label_colour:
            for colour in (direction ^ directed, label_colour ^ directed):
                increase += 2 * _decrement(
                    mapping, _locate_field(node, colour), _locate_field(partner, colour)
                )
    return increase


@inlined_kernel
def _remove_free_edges(mapping: PartialMap, node: int, side: int) -> int:
    """Remove both ends of the edges between `node` and unmapped nodes from the counters by degree."""
    pair, increase = mapping.pair, 0
    for colour in range(mapping.colour_count):
        for degree in range(get_field(mapping, node, colour)):
            index = _locate_degree_counter(mapping, colour, degree + 1, side)
            increase += _decrement(mapping, index, index ^ np.uint64(1))
    for slot in range(pair.slot_offsets[node], pair.slot_offsets[node + 1]):
        neighbour = pair.neighbours[slot]
        if get_field(mapping, neighbour, PARTNER) == UNMAPPED:
            for direction in range(1 + pair.directed):
                label_colour = int64(mapping.colours[slot, direction])
                if label_colour:
                    for colour in (direction ^ pair.directed, label_colour ^ pair.directed):
                        degree = get_field(mapping, neighbour, colour)
                        _write(mapping, _locate_field(neighbour, colour), degree - 1)
                        index = _locate_degree_counter(mapping, colour, degree, side)
                        increase += _decrement(mapping, index, index ^ np.uint64(1))
    return increase


@inlined_kernel
def _decrement(mapping: PartialMap, index: Any, other_index: Any) -> int:
    """Decrement one counter of a pair, and return by how much their minimum fell."""
    count = mapping.state[index]
    _write(mapping, index, count - 1)
    return int64(count <= mapping.state[other_index])


@inlined_kernel
def _write(mapping: PartialMap, index: Any, value: int) -> None:
    row = mapping.trail_size[0]
    mapping.trail[row, 0], mapping.trail[row, 1] = index, mapping.state[index]
    mapping.state[index], mapping.trail_size[0] = value, row + np.uint64(1)


# Indices are unsigned, so that indexing skips the check for a negative index.
@inlined_kernel
def _locate_field(node: int, field: int) -> Any:
    return np.uint64(_NODE_STRIDE * int64(node) + field)


@inlined_kernel
def _locate_label_counter(mapping: PartialMap, label: int, side: int) -> Any:
    return np.uint64(mapping.label_start + 2 * int64(label) + side)


@inlined_kernel
def _locate_degree_counter(mapping: PartialMap, colour: int, degree: int, side: int) -> Any:
    return np.uint64(mapping.degree_start + 2 * (_COLOUR_COUNT * degree + colour) + side)
