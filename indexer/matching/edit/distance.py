"""The graph edit distance between graphs in canonical order.

Inserting, deleting or relabelling a node or an edge costs 1. A self-loop is an edge, as is each arc
of a directed graph. Features and weights are not edited. Each pair gets a short exact search, then the
heuristic, then a longer exact search if there is a `budget`. The result depends only on the pair and on that.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from indexer.cancellation import cancellation_token, poll_cancellation
from indexer.errors import LimitExceeded
from indexer.graph.batch import Batch
from indexer.kernels import Array, called_kernel, compact_kernel, inner_kernel, insert_sorted, int64
from indexer.matching.edit.exact import search_exact
from indexer.matching.edit.heuristic import search_heuristic
from indexer.matching.edit.histograms import (
    HISTOGRAM_WIDTH,
    LABEL_COUNTERS,
    compute_histogram_bound,
    fill_histogram,
)
from indexer.matching.edit.view import GraphView, compare_graphs, get_slot_count, view_graph

MAX_EDIT_NODES = 2_000
"""The heuristic keeps tables of all pairs of nodes, and a node index must fit `node_map.NODE_BITS`."""

UNLIMITED = 1 << 60
EXACT_RANGE = 8
"""The distances that the exact search settles for nearly all pairs."""
SETTLING_BUDGET = 1 << 31
"""The work after which a pair that must be settled is an error."""
_SHORT_SEARCH_BUDGET = 4_096
_PRUNING_SLACK = 3
"""With a cutoff this close to the lower bound, excluding a pair costs less than the heuristic."""
_NO_IMAGES = np.empty(0, np.int32)


class EditBounds(NamedTuple):
    """Bounds on the distances of some pairs, which are equal where the distance is proven."""

    lower: Array
    upper: Array
    """The edits of the best map found, or infinity if none was found."""


def bound_edit_distances(
    a: Batch, b: Batch, pairs: Array, k: int = 0, cutoff: float = np.inf, budget: int = 0
) -> EditBounds:
    """Bound the distance of each pair of a graph of `a` and a graph of `b`; `pairs` is int64, shape (n, 2).

    Work on a pair stops once its lower bound exceeds `cutoff` or, with k > 0, the k-th least upper bound so
    far, so the most promising pairs should come first. `budget` is that of `search_exact`.
    """
    return _run_kernel(a, b, pairs, k, cutoff, budget, _NO_IMAGES)


def compute_lower_bounds(a: Batch, b: Batch, pairs: Array, upper_bounds: Array, budget: int) -> Array:
    """Return `EditBounds.lower` of pairs with known `upper_bounds`, for which the heuristic is not run."""
    return _run_kernel(a, b, pairs, 0, np.inf, budget, _NO_IMAGES, upper_bounds).lower


def compute_edit_distances(
    query: Batch, q: int, stored: Batch, rows: Array, k: int = 0, cutoff: float = np.inf
) -> Array:
    """Return `EditBounds.upper` from graph q of `query` to each of `rows`, without a budget."""
    return bound_edit_distances(query, stored, pair_with_rows(q, rows), k, cutoff).upper


def pair_with_rows(q: int, rows: Array) -> Array:
    pairs = np.empty((len(rows), 2), np.int64)
    pairs[:, 0], pairs[:, 1] = q, rows
    return pairs


def find_edit_map(a: Batch, i: int, b: Batch, j: int, budget: int = 0) -> tuple[Array, int]:
    """Return the best map found, and the lower bound. Each node of graph i has its node of graph j, or -1."""
    labels_a, labels_b = (
        batch.node_labels[batch.node_offsets[graph] : batch.node_offsets[graph + 1]].tolist()
        for batch, graph in ((a, i), (b, j))
    )
    images = np.empty(len(labels_a), np.int32)
    bounds = _run_kernel(a, b, np.array([[i, j]]), 0, np.inf, budget, images)
    if np.isinf(bounds.upper[0]):
        raise LimitExceeded(
            f"edit found no node map: the limit is {MAX_EDIT_NODES:,} nodes, except for near copies, "
            f"and the graphs have {len(labels_a):,} and {len(labels_b):,}"
        )
    _map_remaining_nodes(images, labels_a, labels_b)
    return images, int(bounds.lower[0])


def _map_remaining_nodes(images: Array, labels_a: list[int], labels_b: list[int]) -> None:
    """Extend `images` until one graph has no unmapped node, preserving as many labels as possible."""
    free_nodes = defaultdict(list)
    for x in sorted(set(range(len(labels_b))) - set(images.tolist())):
        free_nodes[labels_b[x]].append(x)
    for u in np.flatnonzero(images < 0).tolist():
        if free_nodes[labels_a[u]]:
            images[u] = free_nodes[labels_a[u]].pop()
    remaining = (x for nodes in free_nodes.values() for x in nodes)
    for u, x in zip(np.flatnonzero(images < 0).tolist(), remaining, strict=False):
        images[u] = x


def _run_kernel(
    a: Batch,
    b: Batch,
    pairs: Array,
    k: int,
    cutoff: float,
    budget: int,
    images: Array,
    upper_bounds: Array | float = np.inf,
) -> EditBounds:
    nearest, bounds = np.empty(k if k < len(pairs) else 0), np.empty((2, len(pairs)))
    nearest[:], bounds[1] = cutoff, upper_bounds
    with cancellation_token() as token:
        _bound_pairs(a, b, pairs, nearest, float(cutoff), budget, bounds, images, token)
    return EditBounds(bounds[0], bounds[1])


@compact_kernel
def _bound_pairs(
    a: Batch,
    b: Batch,
    pairs: Array,
    nearest: Array,
    cutoff: float,
    budget: int,
    bounds: Array,
    images: Array,
    token: Array,
) -> None:
    """Fill `bounds[0]` with lower bounds, and improve the upper bounds in `bounds[1]`.

    `nearest` keeps the least upper bounds so far, sorted.
    """
    histograms = np.empty((2, HISTOGRAM_WIDTH), np.uint8)
    label_counts = np.zeros(LABEL_COUNTERS, np.int64)
    for i in range(len(pairs)):
        first, second = view_graph(a, pairs[i, 0]), view_graph(b, pairs[i, 1])
        if poll_cancellation(token, 32 * (second.node_count + get_slot_count(second) + 1)):
            break
        if i == 0 or pairs[i, 0] != pairs[i - 1, 0]:
            fill_histogram(first, histograms[0], label_counts)
        fill_histogram(second, histograms[1], label_counts)
        lower = compute_histogram_bound(histograms[0], histograms[1])
        upper = int64(min(bounds[1, i], UNLIMITED))
        max_edits = int64(min(nearest[-1] if len(nearest) else cutoff, UNLIMITED // 4))
        max_edits = min(max_edits, upper - 1)
        if lower <= max_edits:
            lower, upper = _bound_pair(first, second, lower, upper, max_edits, budget, images, token)
        bounds[0, i], bounds[1, i] = lower, upper if upper < UNLIMITED else np.inf
        insert_sorted(nearest, bounds[1, i])


@called_kernel
def _bound_pair(
    a: GraphView,
    b: GraphView,
    lower: int,
    upper: int,
    max_edits: int,
    budget: int,
    images: Array,
    token: Array,
) -> tuple[int, int]:
    """Improve on the bounds `lower` and `upper`, and write the best map to `images` unless that is empty.

    Each search gets the two graphs in an order that is independent of which one is `a`.
    """
    order = compare_graphs(a, b)
    if order == 0:
        for u in range(len(images)):
            images[u] = u
        return 0, 0
    is_reversed = (get_slot_count(a), order) > (get_slot_count(b), 0)
    sparser, denser = (b, a) if is_reversed else (a, b)
    exact_images, is_proven = np.empty(sparser.node_count, np.int32), False
    short_budget = max(min(budget, _SHORT_SEARCH_BUDGET << 5), _SHORT_SEARCH_BUDGET)
    short_limit = max_edits if budget or max_edits <= lower + _PRUNING_SLACK else min(max_edits, EXACT_RANGE)
    if lower <= short_limit:
        lower, is_proven = search_exact(
            sparser, denser, lower, short_limit, short_budget, exact_images, token
        )
        is_proven &= budget > 0 or lower <= EXACT_RANGE  # or else the result would depend on `max_edits`
    if not is_proven and lower <= max_edits and not poll_cancellation(token, 0):
        if upper == UNLIMITED and max(a.node_count, b.node_count) <= MAX_EDIT_NODES:
            smaller, larger = (b, a) if order > 0 else (a, b)
            upper, heuristic_images = search_heuristic(smaller, larger, lower, token)
            _copy_map(heuristic_images, order > 0, images)
        if budget > short_budget and lower < upper:
            max_edits = min(max_edits, upper - 1)
            lower, is_proven = search_exact(sparser, denser, lower, max_edits, budget, exact_images, token)
    if is_proven:
        _copy_map(exact_images, is_reversed, images)
    return min(lower, upper), lower if is_proven else upper


@inner_kernel
def _copy_map(source: Array, is_inverse: bool, images: Array) -> None:
    for u in range(len(images)):
        images[u] = -1 if is_inverse else source[u]
    for x in range(len(source) if is_inverse and len(images) else 0):
        if source[x] >= 0:
            images[source[x]] = x
