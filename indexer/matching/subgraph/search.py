"""Containment searches in a library: screen, then verify."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from indexer.kernels import Array
from indexer.matching.subgraph.graphs import Costs
from indexer.matching.subgraph.library import Library, Pattern
from indexer.matching.subgraph.screening import (
    Screen,
    compute_signatures,
    find_required_keys,
    list_candidates,
    screen_subgraphs,
)
from indexer.matching.subgraph.verification import Problem, find_embeddings

_CHUNK_SIZE = 1 << 14


class Embeddings(NamedTuple):
    rows: Array
    images: Array
    """For each row in turn, the target node of each pattern node."""


class SubgraphSearch:
    """The graphs of a library that contain a pattern."""

    def __init__(self, pattern: Pattern, library: Library, induced: bool = False) -> None:
        self._pattern, self._library, self._induced = pattern, library, induced
        self._costs = pattern.compute_costs(library, induced)
        self._keys = find_required_keys(self._costs, library.keys[0])

    def screen(self, screens: Sequence[Screen], mask: Array) -> Array:
        """Return the ascending rows in `mask` that may match."""
        candidates, screener = _create_bitmap(len(mask)), self._pattern.screener
        screener.screen_supergraphs(screens[0], self._keys, candidates)
        for screen, keys in zip(screens[1:], self._library.keys[1:], strict=True):
            if candidates.any():
                screener.screen_supergraphs(screen, find_required_keys(self._costs, keys), candidates)
        rows = list_candidates(candidates, mask)
        if len(rows) and any(costs.min(axis=1, initial=1).any() for costs in self._costs):
            return rows[:0]  # a type of the pattern matches none of the library's
        return rows

    def verify(self, rows: Array, limit: int) -> Iterator[Embeddings]:
        """Yield the first `limit` of `rows` that match, in chunks."""
        for chunk in _split_rows(rows):
            if limit > 0:
                indices, images = find_embeddings(self.build_problem(chunk), limit)
                limit -= len(indices)
                yield Embeddings(chunk[indices], images)

    def build_problem(self, rows: Array) -> Problem:
        graph, library = self._pattern.graph, self._library
        return Problem(
            graph._replace(signatures=compute_signatures(graph, self._keys.nodes)),
            np.zeros_like(rows),
            library.graphs,
            rows,
            self._costs,
            library.count_matching_nodes(self._costs),
            self._induced,
            self._pattern.compute_restrictions(library, rows),
        )


class SupergraphSearch:
    """The graphs of a library that the one graph of `target` contains."""

    def __init__(self, target: Library, library: Library, costs: Costs) -> None:
        self._target, self._library, self._costs = target, library, costs

    def screen(self, screens: Sequence[Screen], mask: Array) -> Array:
        """Return the ascending rows in `mask` that may match."""
        candidates = _create_bitmap(len(mask))
        target = self._target
        for screen, keys, target_keys in zip(screens, self._library.keys, target.keys, strict=False):
            if all(map(_are_keys_preserved, self._costs, keys, target_keys, strict=True)):
                screen_subgraphs(screen, target.topology, target_keys, candidates)
        rows = list_candidates(candidates, mask)
        return rows[self._library.topology.get_node_counts(rows) <= len(target.topology.node_types)]

    def verify(self, rows: Array, limit: int) -> Iterator[Embeddings]:
        """Yield the first `limit` of `rows` that match, in chunks."""
        patterns, targets = self._library.graphs, self._target.graphs
        frequencies = self._target.count_matching_nodes(self._costs)
        for chunk in _split_rows(rows):
            if limit > 0:
                problem = Problem(patterns, chunk, targets, np.zeros_like(chunk), self._costs, frequencies)
                indices, images = find_embeddings(problem, limit)
                limit -= len(indices)
                yield Embeddings(chunk[indices], images)


def _are_keys_preserved(costs: Array, pattern_keys: Array, target_keys: Array) -> bool:
    pattern_types, target_types = np.nonzero(costs == 0)
    return np.array_equal(pattern_keys[pattern_types], target_keys[target_types])


def _create_bitmap(row_count: int) -> Array:
    return np.full(-(-row_count // 64), -1, np.int64)


def _split_rows(rows: Array) -> Iterator[Array]:
    return (rows[start : start + _CHUNK_SIZE] for start in range(0, len(rows), _CHUNK_SIZE))
