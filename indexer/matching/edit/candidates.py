"""The filter of a threshold search: the graphs that no size or histogram bound excludes."""

from typing import NamedTuple

import numpy as np

from indexer.graph.batch import Batch
from indexer.kernels import Array, inner_kernel, kernel
from indexer.matching.edit.histograms import MAX_HISTOGRAM_BOUND, compute_histogram_bound, compute_histograms


class HistogramIndex(NamedTuple):
    """The graphs of a batch in ascending order of size."""

    rows: Array
    sizes: Array
    histograms: Array


def build_histogram_index(batch: Batch) -> HistogramIndex:
    sizes = compute_sizes(batch)
    rows = sizes.argsort(kind="stable")
    return HistogramIndex(rows, sizes[rows], compute_histograms(batch)[rows])


def compute_sizes(batch: Batch) -> Array:
    """Return each graph's count of nodes and adjacent pairs, which one edit changes by at most 1."""
    totals: Array = batch.node_offsets + batch.slot_offsets[batch.node_offsets] // 2
    return totals[1:] - totals[:-1]


@kernel
def find_candidates(
    index: HistogramIndex, mask: Array, histogram: Array, min_size: int, max_size: int, max_edits: int
) -> Array:
    """Return the rows in `mask` that may be within `max_edits` of the graph that has `histogram`.

    They have sizes from `min_size` to `max_size`, and are in ascending order of their lower bound.
    """
    start, stop = _count_below(index.sizes, min_size), _count_below(index.sizes, max_size + 1)
    matches = np.empty((max(stop - start, 0), 2), np.int64)
    count = _scan_histograms(index, start, stop, mask, histogram, max_edits, matches)
    offsets, rows = np.zeros(min(max_edits, MAX_HISTOGRAM_BOUND) + 2, np.int64), np.empty(count, np.int64)
    for i in range(count):
        offsets[matches[i, 1] + 1] += 1
    for bound in range(1, len(offsets)):
        offsets[bound] += offsets[bound - 1]
    for i in range(count):
        rows[offsets[matches[i, 1]]] = matches[i, 0]
        offsets[matches[i, 1]] += 1
    return rows


@inner_kernel
def _scan_histograms(
    index: HistogramIndex,
    start: int,
    stop: int,
    mask: Array,
    histogram: Array,
    max_edits: int,
    matches: Array,
) -> int:
    """Write (row, lower bound) to `matches` for each candidate in a range of `index`. Return their count."""
    count = 0
    for i in range(start, stop):
        bound = compute_histogram_bound(histogram, index.histograms[i])
        if bound <= max_edits and mask[index.rows[i]]:
            matches[count, 0], matches[count, 1], count = index.rows[i], bound, count + 1
    return count


@inner_kernel
def _count_below(ascending: Array, value: int) -> int:
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < value else (low, middle)
    return low
