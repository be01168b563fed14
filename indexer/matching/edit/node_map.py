"""The state of the heuristic: a map from the nodes of `a` into those of `b`, which has at least as many.

With unit costs no optimal map deletes one node and inserts another, so every node of `a` has an image, and

    edits = nodes of b + edges of a + edges of b − gain,

where the gain counts the node labels, the edges and the edge labels that the map keeps. Gains count arcs,
so in undirected graphs an edge counts twice, and a node label is given the same weight.
"""

from typing import NamedTuple

import numpy as np

from indexer.kernels import Array, called_kernel, inlined_kernel, inner_kernel, int64
from indexer.matching.edit.view import GraphView, compute_arc_gain, get_loop_label, get_neighbour, get_slots

NODE_BITS = 11
"""A score carries its node in its low bits, so that one vectorised maximum finds both."""
NODE_MASK = (1 << NODE_BITS) - 1
_GAIN_WEIGHT = 32
"""The score of one unit of gain."""
_MAPPED_NEIGHBOUR_PENALTY = 24
_MAPPED_PENALTY = 1 << 19
_SIMD_WIDTH = 8


class NodeMap(NamedTuple):
    """Matrices have a row for each node u of `a`, and a column for each node x of `b`."""

    images: Array
    """By u: its x, or -1."""
    preimages: Array
    """By x: its u, or -1."""
    gains: Array
    """What u → x gains, given the images of the neighbours of u."""
    dissimilarities: Array
    """The penalty of u → x, from the two nodes' sketches."""
    row_penalties: Array
    """The penalty of u for its mapped neighbours: each is an edge that costs an edit unless preserved."""
    column_penalties: Array
    """The same for x, plus a prohibitive one if x is mapped."""
    row_noise: Array
    column_noise: Array
    """A pair's noise is the exclusive or of its row's and its column's."""
    best_scores: Array
    """By u: its best score when last computed."""
    reached_at: Array
    """By u: how many nodes were unmapped when its first neighbour was mapped, or 0."""
    queue: Array
    slot_to: Array
    """By x: scratch space that is -1 between uses."""
    swap_gains: Array
    """By x: scratch space that is 0 between uses."""


@called_kernel
def allocate_node_map(row_count: int, column_count: int) -> NodeMap:
    """Return an uninitialised map, with columns padded to a multiple of the SIMD width."""
    width = (column_count + _SIMD_WIDTH - 1) // _SIMD_WIDTH * _SIMD_WIDTH
    matrices, v = np.zeros((2, row_count, width), np.int32), np.zeros((11, width), np.int32)
    for x in range(width):
        v[9, x] = -1
    return NodeMap(
        v[0], v[1], matrices[0], matrices[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8], v[9], v[10]
    )


@inner_kernel
def clear_node_map(a: GraphView, b: GraphView, node_map: NodeMap, label_gain: int) -> None:
    for u in range(a.node_count):
        node_map.images[u], node_map.row_penalties[u] = -1, 0
        for x in range(b.node_count):
            node_map.gains[u, x] = label_gain * (a.node_labels[u] == b.node_labels[x])
        loop_label = get_loop_label(a, u)
        for x in range(b.node_count if loop_label else 0):
            node_map.gains[u, x] += label_gain * compute_arc_gain(loop_label, get_loop_label(b, x))
    for x in range(len(node_map.preimages)):
        node_map.preimages[x], node_map.column_penalties[x] = -1, 0 if x < b.node_count else _MAPPED_PENALTY


@inlined_kernel
def link_node(a: GraphView, b: GraphView, node_map: NodeMap, u: int, x: int) -> int:
    """Map u to x, and return the gain."""
    node_map.images[u], node_map.preimages[x] = x, u
    _update_neighbours(a, b, node_map, u, x, int64(1))
    return int(node_map.gains[u, x])


@inlined_kernel
def unlink_node(a: GraphView, b: GraphView, node_map: NodeMap, u: int) -> int:
    """Unmap u, and return the gain that is lost."""
    x = int64(node_map.images[u])
    node_map.images[u], node_map.preimages[x] = -1, -1
    _update_neighbours(a, b, node_map, u, x, int64(-1))
    return int(node_map.gains[u, x])


@inner_kernel
def _update_neighbours(a: GraphView, b: GraphView, node_map: NodeMap, u: int, x: int, sign: int) -> None:
    for s in get_slots(a, u):
        v, out_label, in_label = get_neighbour(a, s), a.out_labels[s], a.in_labels[s]
        node_map.row_penalties[v] += sign * _MAPPED_NEIGHBOUR_PENALTY
        for t in get_slots(b, x):
            gain = compute_arc_gain(out_label, b.out_labels[t]) + compute_arc_gain(in_label, b.in_labels[t])
            node_map.gains[v, get_neighbour(b, t)] += sign * gain
    for t in get_slots(b, x):
        node_map.column_penalties[get_neighbour(b, t)] += sign * _MAPPED_NEIGHBOUR_PENALTY
    node_map.column_penalties[x] += sign * _MAPPED_PENALTY


@inlined_kernel
def compute_score(node_map: NodeMap, u: int, x: int) -> np.int32:
    score = (
        _GAIN_WEIGHT * node_map.gains[u, x] - node_map.dissimilarities[u, x] - node_map.column_penalties[x]
    )
    return np.int32((score + (node_map.row_noise[u] ^ node_map.column_noise[x])) << NODE_BITS | x)


@inner_kernel
def choose_image(node_map: NodeMap, u: int) -> int:
    """Return the free x with the best score for u."""
    best = compute_score(node_map, u, int64(0))
    for x in range(len(node_map.preimages)):
        best = max(best, compute_score(node_map, u, x))
    node_map.best_scores[u] = best
    return int64(best) & NODE_MASK
