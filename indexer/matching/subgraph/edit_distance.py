"""Subgraph edit distance: the fewest edits that make a pattern a subgraph of a target.

An edit relabels or deletes a node or an edge of the pattern. Thresholds are tried in ascending order over all
targets, so the nearest are found without computing the distance of any other.
"""

from typing import NamedTuple

import numpy as np

from indexer.cancellation import cancellation_token, poll_cancellation
from indexer.errors import LimitExceeded
from indexer.kernels import Array, kernel
from indexer.matching.subgraph.edit_bounds import (
    Bounds,
    RootedPattern,
    allocate_bounds,
    compute_bounds,
    root_pattern,
)
from indexer.matching.subgraph.edit_search import (
    NOT_FOUND,
    State,
    allocate_state,
    reset_state,
    search_mapping,
)
from indexer.matching.subgraph.graphs import TypedGraphs, get_graph, get_slot_count
from indexer.matching.subgraph.library import Library, Pattern

MAX_EDIT_PATTERN_NODES = 100
MAX_EDIT_PATTERN_EDGES = 2_000
MAX_UNBUDGETED_THRESHOLD = 3
STEP_BUDGET = 2_000_000
"""The work for one target at one threshold, unless the search is exact."""


class EditMatch(NamedTuple):
    row: int
    distance: int
    lower_bound: int
    images: Array
    """The target node of each pattern node, or -1 if it is deleted."""


class _Results(NamedTuple):
    lower_bounds: Array
    """By row."""
    indices: Array
    """By match, as are the following."""
    distances: Array
    images: Array


def check_edit_pattern_size(node_count: int, edge_count: int) -> None:
    if node_count > MAX_EDIT_PATTERN_NODES or edge_count > MAX_EDIT_PATTERN_EDGES:
        raise LimitExceeded(
            f"the pattern has {node_count:,} nodes and {edge_count:,} edges; the limits of the method "
            f"subgraph-edit are {MAX_EDIT_PATTERN_NODES:,} and {MAX_EDIT_PATTERN_EDGES:,}"
        )


class EditSearch:
    """The distances from a pattern to some rows of a library, in ascending order."""

    def __init__(self, pattern: Pattern, library: Library, rows: Array, exact: bool) -> None:
        self.remaining_rows, self.lower_bounds = rows, np.zeros(len(rows), np.int64)
        self._pattern, self._graphs, self._exact = root_pattern(pattern, library), library.graphs, exact

    def take_matches(self, threshold: int, limit: int) -> list[EditMatch]:
        """Remove and return the first `limit` remaining rows within `threshold`, which must not decrease."""
        pattern, rows, limit = self._pattern, self.remaining_rows, min(limit, len(self.remaining_rows))
        size, target_size = pattern.graph.size, self._graphs.get_node_counts(rows).max(initial=0)
        indices, distances = np.empty((2, limit), np.int64)
        results = _Results(self.lower_bounds, indices, distances, np.empty((limit, size), np.int64))
        scratch = allocate_state(pattern.graph, target_size), allocate_bounds(size, target_size)
        budget = 1 << 62 if self._exact or threshold <= MAX_UNBUDGETED_THRESHOLD else STEP_BUDGET
        with cancellation_token() as token:
            match_count = _search_rows(
                pattern, self._graphs, rows, threshold, budget, results, *scratch, token
            )
        indices = indices[:match_count]
        columns = rows[indices].tolist(), distances.tolist(), results.lower_bounds[indices].tolist()
        self.remaining_rows, self.lower_bounds = (
            np.delete(rows, indices),
            np.delete(self.lower_bounds, indices),
        )
        return list(map(EditMatch, *columns, results.images, strict=False))


@kernel
def _search_rows(
    pattern: RootedPattern,
    graphs: TypedGraphs,
    rows: Array,
    threshold: int,
    budget: int,
    results: _Results,
    state: State,
    bounds: Bounds,
    token: Array,
) -> int:
    """Fill `results` until it is full, and return the number of matches."""
    match_count, lower_bounds = 0, results.lower_bounds
    for index, row in enumerate(rows):
        if match_count == len(results.indices) or poll_cancellation(token, 1):
            break
        if lower_bounds[index] > threshold:
            continue
        target = get_graph(graphs, row)
        poll_cancellation(token, pattern.graph.size + target.size)
        missing_edge_count = max(get_slot_count(pattern.graph) - get_slot_count(target), 0) // 2
        bound = reset_state(pattern, target, state) + missing_edge_count
        if bound <= threshold:
            lower_bounds[index] = max(lower_bounds[index], bound)
            bound = compute_bounds(pattern, target, bounds, token)
        lower_bounds[index] = max(lower_bounds[index], bound)
        if bound > threshold:
            continue
        cost = search_mapping(pattern, target, bounds, bound, threshold, budget, state, token)
        if cost == NOT_FOUND:
            lower_bounds[index] = threshold + 1
        elif cost >= 0:
            results.indices[match_count], results.distances[match_count] = index, cost
            for node, image in enumerate(state.images):
                results.images[match_count, node] = image
            match_count += 1
    return match_count
