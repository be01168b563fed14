"""Node descriptions: the rows that the frame projects to node vectors.

A description has four blocks of columns: the tangent vector of each radius, the growth of the node's
neighbourhood, labels, and features. Labels and features are repeated, averaged over one more hop each time.
"""

from typing import NamedTuple

import numpy as np

from indexer.embedding.projections import find_nonzero_columns
from indexer.graph.batch import Batch
from indexer.kernels import (
    Array,
    called_kernel,
    compact_kernel,
    count_set_bits,
    count_trailing_zeros,
    inlined_kernel,
    inner_kernel,
    int64,
    kernel,
    mix_hash,
)
from indexer.matching.assignment import MAX_NODE_RECORDS, get_sample_index

TANGENT_DIMENSION = 21
GROWTH_RADII = 8
"""The size of a neighbourhood is recorded at each radius from 1 to this."""
LABEL_BINS = 64
MAX_VOCABULARY_SIZE = 48
"""The most frequent labels have one bin each. Any other label is hashed to two of the remaining bins."""
LABEL_HOPS = 4
FEATURE_HOPS = 3

_MAX_GROWTH_NODES = 64
_LOG_COUNTS = np.log(np.arange(1, _MAX_GROWTH_NODES + 1, dtype=np.float32))
_BITSET_WIDTH = 64
_EDGE_LABEL_WEIGHT = 0.25  # of all the edge labels of a node, relative to its own label


class DescriptionInputs(NamedTuple):
    batch: Batch
    tangents: Array
    """float32, shape (distinct coverages of each radius, `TANGENT_DIMENSION`)."""
    tangent_index: Array
    """int32, shape (nodes, radii): rows of `tangents`."""
    features: Array
    """float32, shape (nodes, axes): standardised."""
    vocabulary: Array
    bin_count: int
    """`LABEL_BINS`, or 0 if the collection has neither labels nor direction."""


def get_block_widths(radius_count: int, bin_count: int, feature_count: int) -> Array:
    """Return the number of columns for tangent vectors, growth, labels and features."""
    return np.array(
        [radius_count * TANGENT_DIMENSION, GROWTH_RADII, LABEL_HOPS * bin_count, FEATURE_HOPS * feature_count]
    )


@called_kernel
def describe_nodes(inputs: DescriptionInputs, graph: int) -> Array:
    """Return the descriptions of one graph's nodes, in float32.

    A graph of more than `MAX_NODE_RECORDS` nodes gets that many, sampled evenly from its canonical order,
    in which similar nodes are adjacent.
    """
    batch, tangents, tangent_index, features, vocabulary, bin_count = inputs
    first, size = batch.node_offsets[graph], batch.node_offsets[graph + 1] - batch.node_offsets[graph]
    slot_offsets, axis_count = batch.slot_offsets[first : first + size + 1], features.shape[1]
    growth_start = tangent_index.shape[1] * TANGENT_DIMENSION
    label_start = growth_start + GROWTH_RADII
    feature_start = label_start + LABEL_HOPS * bin_count
    nodes = np.empty(min(size, MAX_NODE_RECORDS), np.int64)
    rows = np.zeros((len(nodes), feature_start + FEATURE_HOPS * axis_count), np.float32)
    for row in range(len(nodes)):
        node = nodes[row] = get_sample_index(row, len(nodes), size)
        for radius in range(tangent_index.shape[1]):
            copy_values(
                tangents[tangent_index[first + node, radius]], rows[row, radius * TANGENT_DIMENSION :]
            )
    for row in range(0, len(nodes), _BITSET_WIDTH):
        _write_growth(
            slot_offsets, batch.neighbours, nodes[row : row + _BITSET_WIDTH], rows[row:], growth_start
        )
    if bin_count:
        bins, histograms = compute_label_histograms(batch, first, slot_offsets, vocabulary)
        for hop in range(LABEL_HOPS):
            if hop:
                histograms = _average_neighbours(slot_offsets, batch.neighbours, histograms)
            for row in range(len(nodes)):
                for column in range(len(bins)):
                    value = np.sqrt(histograms[nodes[row], column])
                    rows[row, label_start + hop * bin_count + bins[column]] = value
    values = features[first : first + size]
    for hop in range(FEATURE_HOPS if axis_count else 0):
        if hop:
            values = _average_neighbours(slot_offsets, batch.neighbours, values)
        for row in range(len(nodes)):
            copy_values(values[nodes[row]], rows[row, feature_start + hop * axis_count :])
    return rows


@compact_kernel
def describe_sampled_nodes(inputs: DescriptionInputs, stride: int) -> Array:
    """Return one in `stride` of each graph's descriptions. The first one varies from graph to graph."""
    offsets, row_count = compute_record_offsets(inputs.batch.node_offsets), 0
    rows = np.empty(
        (offsets[-1] // stride + len(offsets), describe_nodes(inputs, int64(0)).shape[1]), np.float32
    )
    for graph in range(len(offsets) - 1):
        descriptions = describe_nodes(inputs, graph)
        for row in range(graph % stride, len(descriptions), stride):
            copy_values(descriptions[row], rows[row_count])
            row_count += 1
    return rows[:row_count]


@called_kernel
def compute_record_offsets(node_offsets: Array) -> Array:
    """Return the offsets of each graph's node records: one for each node, up to `MAX_NODE_RECORDS`."""
    offsets = np.zeros(len(node_offsets), np.int64)
    for graph in range(len(node_offsets) - 1):
        offsets[graph + 1] = offsets[graph] + min(
            node_offsets[graph + 1] - node_offsets[graph], MAX_NODE_RECORDS
        )
    return offsets


@kernel
def compute_arc_labels(batch: Batch) -> Array:
    """Return one label for each slot, which encodes its direction too."""
    labels = np.empty(len(batch.neighbours), np.int64)
    for slot in range(len(labels)):
        labels[slot] = mix_hash(batch.out_labels[slot], batch.in_labels[slot])
    return labels


@inlined_kernel
def copy_values(source: Array, destination: Array) -> None:
    """Copy `source` to the start of `destination`. Slice assignment is slower, and slow to compile."""
    for i in range(len(source)):
        destination[i] = source[i]


@called_kernel
def _write_growth(slot_offsets: Array, neighbours: Array, centres: Array, rows: Array, column: int) -> None:
    """Write the log of the node count within each radius of each centre, to `rows` from `column` on.

    The breadth-first searches run together: each centre is one bit of `reached`. `centres` is ascending.
    """
    size = len(slot_offsets) - 1
    reached, previous = np.zeros(size, np.int64), np.empty(size, np.int64)
    counts, active = np.ones(len(centres), np.int64), -1
    for bit, centre in enumerate(centres):
        reached[centre] = 1 << bit
    for radius in range(GROWTH_RADII):
        reached, previous = previous, reached
        for node in range(size):
            adjacent = 0
            for slot in range(slot_offsets[node], slot_offsets[node + 1]):
                adjacent |= previous[np.uint32(neighbours[np.uint64(slot)])]
            added = adjacent & active & ~previous[node]
            reached[node] = previous[node] | added
            if len(centres) == size:  # distances are symmetric, so a node's bits count its own neighbourhood
                counts[node] += count_set_bits(added)
                continue
            while added:
                counts[np.uint64(count_trailing_zeros(added))] += 1
                added &= added - 1
        for bit in range(len(centres)):
            rows[bit, column + radius] = _LOG_COUNTS[min(counts[bit], _MAX_GROWTH_NODES) - 1]
            active &= ~(int(counts[bit] >= _MAX_GROWTH_NODES) << bit)


@called_kernel
def _average_neighbours(slot_offsets: Array, neighbours: Array, values: Array) -> Array:
    """Return the mean of `values` over each node and its neighbours."""
    means = values.copy()
    for node in range(len(values)):
        for slot in range(slot_offsets[node], slot_offsets[node + 1]):
            neighbour = np.uint32(neighbours[slot])
            for column in range(values.shape[1]):
                means[node, column] += values[neighbour, column]
        scale = np.float32(1 / (1 + slot_offsets[node + 1] - slot_offsets[node]))
        for column in range(values.shape[1]):
            means[node, column] *= scale
    return means


@called_kernel
def compute_label_histograms(
    batch: Batch, first: int, slot_offsets: Array, vocabulary: Array
) -> tuple[Array, Array]:
    """Return the bins that a graph uses, and each node's histogram of its own and its edges' labels."""
    histograms = np.zeros((len(slot_offsets) - 1, LABEL_BINS), np.float32)
    for node in range(len(histograms)):
        _count_label(batch.node_labels[first + node], 1.0, vocabulary, histograms, node)
        degree = slot_offsets[node + 1] - slot_offsets[node]
        for slot in range(slot_offsets[node], slot_offsets[node + 1]):
            label = mix_hash(batch.out_labels[slot], batch.in_labels[slot])
            _count_label(label, _EDGE_LABEL_WEIGHT / degree, vocabulary, histograms, node)
    bins = find_nonzero_columns(histograms)
    packed = np.empty((len(histograms), len(bins)), np.float32)
    for node in range(len(histograms)):
        for column in range(len(bins)):
            packed[node, column] = histograms[node, bins[column]]
    return bins, packed


@inner_kernel
def _count_label(label: int, weight: float, vocabulary: Array, histograms: Array, node: int) -> None:
    for index in range(len(vocabulary)):
        if vocabulary[index] == label:
            histograms[node, index] += weight
            return
    for seed in range(2):
        histograms[node, len(vocabulary) + mix_hash(label, seed) % (LABEL_BINS - len(vocabulary))] += (
            weight / 2
        )
