"""Screening: conditions that every match satisfies, and that are cheaper to test than a match.

A graph's fingerprint has a bit for each of its labelled paths, cycles and stars, and for thresholds of their
counts. Fingerprints are stored bit-sliced, so a pattern reads only the slices of its own rarest bits.

Features are labelled by keys: a 64-bit value for each type, coarser than the type. A pattern's node or arc
has a key only if all types that it matches share one. Features that contain the others (key 0) are omitted.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from indexer.cancellation import cancellation_token, poll_cancellation
from indexer.kernels import (
    Array,
    compact_kernel,
    count_set_bits,
    count_trailing_zeros,
    inlined_kernel,
    inner_kernel,
    int64,
    kernel,
    mix_hash,
)
from indexer.matching.subgraph.graphs import Costs, TypedGraph, TypedGraphs, get_graph, get_slot_count

_COUNTER_COUNT = 1 << 14
_MAX_PATHS = 1 << 16
_MAX_PATHS_PER_ELEMENT = 16
_MAX_SLICES_READ = 64
_MAX_WORDS = 256
_ROTATION = 7

# Fields of a path: the index of its prefix, its ends, a bit for each node modulo 64, and its hashes.
_PREFIX, _FIRST, _LAST, _NODE_MASK, _FORWARD_HASH, _BACKWARD_HASH, _UNORDERED_HASH = range(7)


class Keys(NamedTuple):
    """The int64 key of each node type and arc type. An arc's key is the same from both ends."""

    nodes: Array
    arcs: Array


class ScreenSize(NamedTuple):
    max_path_length: int
    bits_per_element: int
    """Fingerprint bits for each node and slot of an average graph."""


class Screen(NamedTuple):
    slices: Array
    """int64, shape (bits, words): for each fingerprint bit, a bitmap of the graphs that have it."""
    slice_counts: Array
    """int64, shape (bits,): the number of graphs in each slice."""
    incomplete: Array
    """int64, shape (path lengths, words): the graphs with too many paths of that length to enumerate."""


class _Scratch(NamedTuple):
    paths: Array
    counters: Array
    used_counters: Array
    """The indices of the counters that are not 0, after their number."""
    bit_lengths: Array
    """For each fingerprint bit, the length of a feature that set it, or -1."""
    neighbour_masks: Array
    """For each node, a bit for each neighbour modulo 64. If it is empty, no overflow is predicted."""


def hash_keys(values: Array) -> Array:
    """Return well-mixed keys, none of them 0, that are equal where the integer `values` are."""
    keys = (values.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ keys >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
    return (keys ^ keys >> np.uint64(32)).view(np.int64) | 1  # type: ignore[no-any-return]


def build_screen(graphs: TypedGraphs, keys: Keys, size: ScreenSize) -> Screen:
    graph_count = len(graphs.node_offsets) - 1
    mean_size = (len(graphs.node_types) + len(graphs.neighbours)) / max(graph_count, 1)
    bit_count = 64 * int(np.clip(mean_size * size.bits_per_element // 64, 1, _MAX_WORDS))
    word_count = -(-graph_count // 64)
    slices = np.zeros((bit_count, word_count), np.int64)
    incomplete = np.zeros((size.max_path_length + 1, word_count), np.int64)
    # Unlike a pattern's, a stored graph's features of an incomplete length are of little use.
    scratch = _create_scratch(graphs, bit_count)._replace(neighbour_masks=np.empty(_MAX_PATHS, np.int64))
    with cancellation_token() as token:
        _fill_slices(graphs, keys, scratch, slices, incomplete, token)
    return Screen(slices, np.bitwise_count(slices.view(np.uint64)).sum(axis=1, dtype=np.int64), incomplete)


class PatternScreener:
    """Screens for one pattern. Most segments need the same fingerprint of it, which is computed once."""

    def __init__(self, pattern: TypedGraphs) -> None:
        self._pattern = pattern
        self._fingerprints: dict[Hashable, tuple[Array, Array]] = {}

    def screen_supergraphs(self, screen: Screen, keys: Keys, candidates: Array) -> None:
        """Clear the bits of the `candidates` bitmap for graphs that lack a feature of the pattern."""
        cache_key = len(screen.slices), len(screen.incomplete), keys.nodes.tobytes(), keys.arcs.tobytes()
        if cache_key not in self._fingerprints:
            bit_lengths, _ = _compute_fingerprint(screen, self._pattern, keys)
            self._fingerprints[cache_key] = np.flatnonzero(bit_lengths >= 0), bit_lengths
        bits, bit_lengths = self._fingerprints[cache_key]
        bits = bits[screen.slice_counts[bits].argsort()[:_MAX_SLICES_READ]]
        _intersect_slices(screen, bits, bit_lengths[bits], 0, candidates)


def screen_subgraphs(screen: Screen, target: TypedGraphs, keys: Keys, candidates: Array) -> None:
    """Clear the bits of the `candidates` bitmap for graphs with a feature that `target` lacks."""
    bit_lengths, is_complete = _compute_fingerprint(screen, target, keys)
    if is_complete:
        bits = np.flatnonzero(bit_lengths < 0)
        bits = bits[(-screen.slice_counts[bits]).argsort()]
        _intersect_slices(screen, bits, np.zeros_like(bits), -1, candidates)


def _compute_fingerprint(screen: Screen, graph: TypedGraphs, keys: Keys) -> tuple[Array, bool]:
    """Return `_Scratch.bit_lengths` of one graph, and whether all of its paths were enumerated."""
    scratch, incomplete = (
        _create_scratch(graph, len(screen.slices)),
        np.zeros((len(screen.incomplete), 1), np.int64),
    )
    with cancellation_token() as token:
        _fill_slices(graph, keys, scratch, np.zeros((len(screen.slices), 1), np.int64), incomplete, token)
    return scratch.bit_lengths, not incomplete[-1, 0]


def _create_scratch(graphs: TypedGraphs, bit_count: int) -> _Scratch:
    path_count = min(_MAX_PATHS, _MAX_PATHS_PER_ELEMENT * (len(graphs.node_types) + len(graphs.neighbours)))
    used_counters = np.empty(_COUNTER_COUNT + 2, np.int32)
    used_counters[0] = 0
    return _Scratch(
        np.empty((path_count, 8), np.int64),
        np.zeros(_COUNTER_COUNT, np.int32),
        used_counters,
        np.empty(bit_count, np.int8),
        np.empty(0, np.int64),
    )


def find_required_keys(costs: Costs, keys: Keys) -> Keys:
    """Return the keys of a pattern's types, from the `keys` of the target types that they match."""
    return Keys(_find_common_keys(costs.nodes, keys.nodes), _find_common_keys(costs.arcs, keys.arcs))


@kernel
def _find_common_keys(costs: Array, keys: Array) -> Array:
    common_keys = np.zeros(len(costs), np.int64)
    for row in range(len(costs)):
        for column, key in enumerate(keys):
            if costs[row, column] == 0 and key != common_keys[row]:
                if common_keys[row]:
                    common_keys[row] = 0
                    break
                common_keys[row] = key
    return common_keys


@compact_kernel
def compute_signatures(graphs: TypedGraphs, node_keys: Array) -> Array:
    """Return for each node a 64-bit fingerprint of the multiset of its neighbours' keys.

    A pattern node's bits are a subset of those of each node that it can be mapped to.
    """
    signatures, counts = np.zeros(len(graphs.node_types), np.int64), np.zeros(64, np.int64)
    for row in range(len(graphs.node_offsets) - 1):
        graph = get_graph(graphs, row)
        for node in range(graph.size):
            signature = used_counts = 0
            for slot in range(graph.slot_offsets[node], graph.slot_offsets[node + 1]):
                key = node_keys[graph.node_types[graph.neighbours[slot]]]
                if key != 0:
                    bucket = (key >> 8) & 63
                    counts[bucket] = counts[bucket] + 1 if used_counts >> bucket & 1 else 0
                    used_counts |= 1 << bucket
                    signature |= 1 << ((bucket + 23 * min(counts[bucket], 3)) & 63)
            signatures[graphs.node_offsets[row] + node] = signature
    return signatures


@compact_kernel
def _intersect_slices(screen: Screen, bits: Array, lengths: Array, inversion: int, candidates: Array) -> None:
    """Intersect `candidates` with each slice (inverted if `inversion` is -1), skipping words that are 0."""
    words, word_count = np.arange(len(candidates)), len(candidates)
    for index, bit in enumerate(bits):
        bit_slice, incomplete, kept_count = screen.slices[bit], screen.incomplete[lengths[index]], 0
        for word in words[:word_count]:
            candidates[word] &= (bit_slice[word] ^ inversion) | incomplete[word]
            words[kept_count] = word
            kept_count += candidates[word] != 0
        word_count = kept_count


@compact_kernel
def list_candidates(candidates: Array, mask: Array) -> Array:
    """Return the ascending rows that are set in both the `candidates` bitmap and the boolean `mask`."""
    rows, row_count = np.empty(len(mask), np.int64), 0
    for word, bits in enumerate(candidates):
        while bits:
            row = 64 * word + count_trailing_zeros(bits)
            bits ^= 1 << (row & 63)
            if row < len(mask) and mask[row]:
                rows[row_count] = row
                row_count += 1
    return rows[:row_count].copy()


@compact_kernel
def _fill_slices(
    graphs: TypedGraphs, keys: Keys, scratch: _Scratch, slices: Array, incomplete: Array, token: Array
) -> None:
    """Set the graphs' bits. `scratch.bit_lengths` is left with the last graph's fingerprint."""
    graph_count, block = len(graphs.node_offsets) - 1, np.zeros(len(slices), np.int64)
    for row in range(graph_count):
        graph = get_graph(graphs, row)
        if poll_cancellation(token, _MAX_PATHS_PER_ELEMENT * (graph.size + get_slot_count(graph))):
            break
        scratch.bit_lengths[:] = -1
        complete_length = _count_features(graph, keys, len(incomplete) - 1, scratch)
        for length in range(complete_length + 1, len(incomplete)):
            incomplete[length, row >> 6] |= 1 << (row & 63)
        for bit in range(len(block)):
            block[bit] |= int64(scratch.bit_lengths[bit] >= 0) << (row & 63)
        for index in range(scratch.used_counters[0]):
            scratch.counters[scratch.used_counters[index + 1]] = 0
        scratch.used_counters[0] = 0
        if row & 63 == 63 or row == graph_count - 1:
            for bit in range(len(block)):
                slices[bit, row >> 6], block[bit] = block[bit], 0


@inner_kernel
def _count_features(graph: TypedGraph, keys: Keys, max_length: int, scratch: _Scratch) -> int:
    """Count the features in order of length, and return the greatest length that was completed."""
    paths, path_count = scratch.paths, int64(0)
    max_path_count = min(len(paths), _MAX_PATHS_PER_ELEMENT * (graph.size + get_slot_count(graph)))
    for node in range(graph.size):
        key = keys.nodes[graph.node_types[node]]
        if key != 0:
            _count_feature(key, int64(0), scratch)
            if graph.size <= max_path_count:
                _set_path(paths[path_count], -1, node, node, 1 << (node & 63), key, key, key >> 8)
                path_count += 1
    if graph.size > max_path_count:
        return 0
    start = int64(0)
    _fill_neighbour_masks(graph, keys, scratch.neighbour_masks)
    for length in range(1, max_length + 1):
        if path_count + _count_min_extensions(start, path_count, scratch) > max_path_count:
            return length - 1
        if length == 3 and not _count_stars(graph, keys, max_path_count, scratch):
            return 2
        stop = path_count
        for prefix in range(start, stop):
            path_count = _extend_path(graph, keys, prefix, length, path_count, max_path_count, scratch)
            if path_count < 0:
                return length - 1
        start = stop
    return max_length


@inlined_kernel
def _fill_neighbour_masks(graph: TypedGraph, keys: Keys, masks: Array) -> None:
    for node in range(min(graph.size, len(masks))):
        masks[node] = 0
        for slot in range(graph.slot_offsets[node], graph.slot_offsets[node + 1]):
            neighbour = int64(graph.neighbours[slot])
            if keys.nodes[graph.node_types[neighbour]] and keys.arcs[graph.arc_types[slot]]:
                masks[node] |= 1 << (neighbour & 63)


@inlined_kernel
def _count_min_extensions(start: int, stop: int, scratch: _Scratch) -> int:
    """Return a lower bound on the extensions of paths `start:stop`, which is exact up to 64 nodes."""
    paths, masks, count = scratch.paths, scratch.neighbour_masks, int64(0)
    for path in range(start, stop if len(masks) else start):
        count += count_set_bits(masks[paths[path, _LAST]] & ~paths[path, _NODE_MASK])
    return count


@inlined_kernel
def _extend_path(
    graph: TypedGraph,
    keys: Keys,
    prefix: int,
    length: int,
    path_count: int,
    max_count: int,
    scratch: _Scratch,
) -> int:
    """Append and count the extensions of path `prefix`. Return the new `path_count`, or -1 on overflow."""
    paths, path = scratch.paths, scratch.paths[np.uint64(prefix)]
    first, last, node_mask = path[_FIRST], np.uint64(path[_LAST]), path[_NODE_MASK]
    rotated, backward_hash = _rotate_key(path[_FORWARD_HASH], 2), path[_BACKWARD_HASH]
    unordered_hash = path[_UNORDERED_HASH]
    for slot in range(
        np.uint64(graph.slot_offsets[last]), np.uint64(graph.slot_offsets[last + np.uint64(1)])
    ):
        node = int64(np.uint32(graph.neighbours[slot]))
        arc_key = keys.arcs[np.uint32(graph.arc_types[slot])]
        if node_mask >> (node & 63) & 1 and (graph.size <= 64 or _contains_node(paths, prefix, node)):
            if length > 2 and node == first and arc_key != 0:
                _count_feature(unordered_hash + (arc_key >> 8), length, scratch)
            continue
        node_key = keys.nodes[np.uint32(graph.node_types[node])]
        if node_key == 0 or arc_key == 0:
            continue
        if path_count == max_count:
            return -1
        forward = rotated ^ _rotate_key(arc_key, 1) ^ node_key
        backward = backward_hash ^ _rotate_key(arc_key, 2 * length - 1) ^ _rotate_key(node_key, 2 * length)
        unordered, mask = unordered_hash + (node_key >> 8) + (arc_key >> 8), node_mask | 1 << (node & 63)
        _set_path(paths[np.uint64(path_count)], prefix, first, node, mask, forward, backward, unordered)
        path_count += 1
        if first < node:
            _count_feature(min(forward, backward), length, scratch)
    return path_count


@inlined_kernel
def _rotate_key(key: int, index: int) -> int:
    """Rotate a key to its `index` in a sequence, whose hash is the XOR of its rotated keys."""
    shift = (_ROTATION * index) & 63
    return key << shift | np.int64(np.uint64(key) >> np.uint64(-shift & 63))  # type: ignore[return-value]


@inlined_kernel
def _set_path(
    path: Array, prefix: int, first: int, last: int, mask: int, forward: int, backward: int, unordered: int
) -> None:
    path[_PREFIX], path[_FIRST], path[_LAST], path[_NODE_MASK] = prefix, first, last, mask
    path[_FORWARD_HASH], path[_BACKWARD_HASH], path[_UNORDERED_HASH] = forward, backward, unordered


@inlined_kernel
def _contains_node(paths: Array, path: int, node: int) -> bool:
    while path >= 0 and paths[path, _LAST] != node:
        path = paths[path, _PREFIX]
    return path >= 0


@inner_kernel
def _count_stars(graph: TypedGraph, keys: Keys, max_count: int, scratch: _Scratch) -> bool:
    """Count each node with three of its neighbours. Return False if there are more than `max_count`."""
    for centre in range(graph.size):
        key = keys.nodes[graph.node_types[centre]]
        stop = graph.slot_offsets[centre + 1] if key else 0
        for first in range(graph.slot_offsets[centre], stop - 2):
            for second in range(first + 1, stop - 1):
                a, b = _hash_branch(graph, keys, first), _hash_branch(graph, keys, second)
                max_count -= stop - second - 1
                if max_count < 0:
                    return False
                for third in range(second + 1, stop):
                    c = _hash_branch(graph, keys, third)
                    if a != 0 and b != 0 and c != 0:
                        _count_feature(key ^ (a + b + c), int64(3), scratch)
    return True


@inlined_kernel
def _hash_branch(graph: TypedGraph, keys: Keys, slot: int) -> int:
    node_key, arc_key = keys.nodes[graph.node_types[graph.neighbours[slot]]], keys.arcs[graph.arc_types[slot]]
    return (_rotate_key(arc_key, 1) ^ node_key) >> 8 | 1 if node_key and arc_key else 0


@inlined_kernel
def _count_feature(feature: int, length: int, scratch: _Scratch) -> None:
    """Increment the feature's counter, and set the bit for its count: 1, 2, 3, 4, 6, 8, 12, 16 and so on.

    The bit depends only on the counter and the count, so features that share a counter lose no match.
    """
    counter = mix_hash(feature, length) & (_COUNTER_COUNT - 1)
    count = int64(scratch.counters[counter]) + 1
    scratch.counters[counter] = count
    scratch.used_counters[scratch.used_counters[0] + 1] = counter
    scratch.used_counters[0] += count == 1
    if count >> count_trailing_zeros(count) <= 3:
        bit = (mix_hash(counter, count) & 0xFFFFFFFF) * len(scratch.bit_lengths) >> 32
        scratch.bit_lengths[bit] = length
