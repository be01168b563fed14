"""The rarity distance, under which sharing a rare neighbourhood counts for more than sharing a common one.

A graph is the set of its nodes' Weisfeiler-Lehman colours at depths 1 to `RARITY_DEPTH`, each identified by
a key of its depth and its 16 stored bits. A key's weight is its squared inverse document frequency in the
frame's sample. The distance is 1 − (weight of the intersection) / (weight of the union), which is the
weighted Tanimoto distance. Weights are integers, so sums do not depend on their order.
"""

import numpy as np

from indexer.graph.batch import Ragged
from indexer.kernels import Array, inlined_kernel, kernel
from indexer.matching.assignment import prefetch_records

RARITY_DEPTH = 3
KEY_COUNT = RARITY_DEPTH << 16

_WEIGHT_SCALE = 4  # the rarest key of a full sample has a weight near 255
_MAX_TERM_WEIGHT = 2.0
_TERM_WEIGHT_PER_KEY_WEIGHT = 0.1 / _WEIGHT_SCALE


def fit_colour_weights(sample: Ragged) -> tuple[Array, float]:
    """Return the weight of each key, and the weight of the rarity distance beside the assignment distance.

    The second is proportional to the mean weight of the sample's keys, up to a limit: if most graphs have
    the same few colours, sharing them is little evidence of similarity.
    """
    graph_count = len(sample.offsets) - 1
    graphs = np.repeat(np.arange(graph_count), np.diff(sample.offsets))
    colours, depths = sample.values["colours"].view(np.int64)[:, None], np.arange(RARITY_DEPTH)
    keys = depths << 16 | colours >> 16 * depths & 0xFFFF
    pairs = np.sort(graphs[:, None] * KEY_COUNT + keys, axis=None)  # `np.unique` hashes, which is slower
    frequencies = np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % KEY_COUNT, minlength=KEY_COUNT)
    weights = (_WEIGHT_SCALE * np.log((graph_count + 2) / (frequencies + 1)) ** 2).round().clip(1, 255)
    term_weight = _TERM_WEIGHT_PER_KEY_WEIGHT * np.average(weights, weights=frequencies)
    return weights.astype(np.uint8), float(min(term_weight, _MAX_TERM_WEIGHT))


def compute_rarity_distances(query: Array, stored: Ragged, rows: Array, colour_weights: Array) -> Array:
    """Return the distance from one graph's node records to those of each stored graph in `rows`."""
    return _compute_distances(query, stored.offsets, stored.values, rows, colour_weights)


@inlined_kernel
def get_colour_key(colours: int, depth: int) -> int:
    """Return the key of a node record's colour. `depth` counts from 0."""
    return np.uint64(depth << 16 | np.int64(colours) >> 16 * depth & 0xFFFF)  # type: ignore[return-value]


@kernel
def _compute_distances(query: Array, offsets: Array, records: Array, rows: Array, weights: Array) -> Array:
    in_query, in_row = np.zeros(KEY_COUNT // 8, np.uint8), np.zeros(KEY_COUNT // 8, np.uint8)
    query_weight, distances = _insert_keys(query, weights, in_query, in_row)[0], np.empty(len(rows))
    for position, row in enumerate(rows):
        prefetch_records(offsets, records, rows, position)
        nodes = records[offsets[row] : offsets[row + 1]]
        row_weight, intersection = _insert_keys(nodes, weights, in_row, in_query)
        union = query_weight + row_weight - intersection
        distances[position] = (union - intersection) / max(union, 1)
        for node in range(len(nodes)):
            for depth in range(RARITY_DEPTH):
                in_row[get_colour_key(nodes[node].colours, depth) >> np.uint64(3)] = 0
    return distances


@inlined_kernel
def _insert_keys(nodes: Array, weights: Array, bitset: Array, other: Array) -> tuple[int, int]:
    """Add a graph's keys to an empty bitset. Return their weight, and the weight of those also in `other`."""
    total = shared = 0
    for node in range(len(nodes)):
        for depth in range(RARITY_DEPTH):
            key = get_colour_key(nodes[node].colours, depth)
            byte, bit = key >> np.uint64(3), np.int64(key) & 7
            weight = weights[key] * (1 - (bitset[byte] >> bit & 1))
            bitset[byte] |= 1 << bit
            total += weight
            shared += weight * (other[byte] >> bit & 1)
    return total, shared
