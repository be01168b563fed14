"""A lower bound on the edit distance from one small histogram for each graph.

A graph's histogram counts its nodes, its node labels, its self-loops and their labels, and for each d the
nodes with at least d edges, and with at least d edges of each label. The weights are such that one edit
changes the histogram by at most `_UNITS_PER_EDIT` in the L1 norm. Hashing counters into shared buckets, and
keeping them modulo 256, can only reduce that norm, so the bound holds for graphs of any size.
"""

import numpy as np

from indexer.graph.batch import Batch
from indexer.kernels import Array, inlined_kernel, inner_kernel, int64, kernel, mix_hash
from indexer.matching.edit.view import GraphView, get_loop_label, get_slots, view_graph

HISTOGRAM_WIDTH = 128
_UNITS_PER_EDIT = 4
MAX_HISTOGRAM_BOUND = 128 * HISTOGRAM_WIDTH // _UNITS_PER_EDIT
_NODE_COUNT_BUCKET, _LOOP_COUNT_BUCKET, _FIRST_DEGREE_BUCKET = range(3)
_DEGREE_BUCKETS = 15  # for each direction
_FIRST_HASHED_BUCKET = _FIRST_DEGREE_BUCKET + 2 * _DEGREE_BUCKETS
LABEL_COUNTERS = 64


@kernel
def compute_histograms(batch: Batch) -> Array:
    """Return each graph's histogram: uint8, shape (graphs, `HISTOGRAM_WIDTH`)."""
    histograms = np.empty((len(batch.node_offsets) - 1, HISTOGRAM_WIDTH), np.uint8)
    label_counts = np.zeros(LABEL_COUNTERS, np.int64)
    for graph in range(len(histograms)):
        fill_histogram(view_graph(batch, graph), histograms[graph], label_counts)
    return histograms


@inner_kernel
def fill_histogram(graph: GraphView, histogram: Array, label_counts: Array) -> None:
    """Compute the histogram of `graph`. `label_counts` is scratch space that is 0 between calls."""
    for bucket in range(HISTOGRAM_WIDTH):
        histogram[bucket] = 0
    for v in range(graph.node_count):
        histogram[_NODE_COUNT_BUCKET] += 2
        histogram[_hash_to_bucket(graph.node_labels[v], int64(-1))] += 2
        loop_label = get_loop_label(graph, v)
        if loop_label:
            histogram[_LOOP_COUNT_BUCKET] += 2
            histogram[_hash_to_bucket(loop_label, int64(-2))] += 2
        for direction in range(1 + graph.directed):
            labels, degree = graph.in_labels if direction else graph.out_labels, 0
            for s in get_slots(graph, v):
                if labels[s]:
                    histogram[
                        _FIRST_DEGREE_BUCKET + direction * _DEGREE_BUCKETS + degree % _DEGREE_BUCKETS
                    ] += 1
                    counter = labels[s] >> 1 & LABEL_COUNTERS - 1
                    histogram[_hash_to_bucket(counter, 2 * label_counts[counter] + direction)] += 1
                    label_counts[counter] += 1
                    degree += 1
            for s in get_slots(graph, v):
                label_counts[labels[s] >> 1 & LABEL_COUNTERS - 1] = 0


@inlined_kernel
def _hash_to_bucket(label: int, salt: int) -> int:
    bits = mix_hash(label, salt) & 0xFFFF_FFFF
    return _FIRST_HASHED_BUCKET + (bits * (HISTOGRAM_WIDTH - _FIRST_HASHED_BUCKET) >> 32)


@inlined_kernel
def compute_histogram_bound(histogram_a: Array, histogram_b: Array) -> int:
    """Return a lower bound on the edit distance between the graphs of two histograms."""
    norm = np.uint16(0)
    for bucket in range(HISTOGRAM_WIDTH):
        difference = np.uint8(histogram_a[bucket] - histogram_b[bucket])
        norm = np.uint16(norm + min(difference, np.uint8(-difference)))
    return (int(norm) + _UNITS_PER_EDIT - 1) // _UNITS_PER_EDIT
