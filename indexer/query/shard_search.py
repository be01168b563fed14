"""One query on one shard: comparing rows with it, and keeping the k nearest."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from indexer.embedding.embed import Embedding
from indexer.graph.batch import Ragged
from indexer.kernels import Array, compute_offsets
from indexer.matching.assignment import NODE_RECORD
from indexer.progress import raise_if_cancelled
from indexer.query.embedded import EmbeddedGraphs
from indexer.query.hits import Candidate
from indexer.query.methods import Method
from indexer.shard.segment_reader import RestrictedSegment
from indexer.shard.selection import Selection
from indexer.shard.shortlist import pack_positions, split_positions

_MIN_ADAPTIVE_K = 10  # fewer hits are too little evidence of how long a shortlist must be


class ShardSearch:
    """Rows are identified by their `shortlist` positions in `selections`."""

    def __init__(
        self, method: Method, queries: Embedding, query_index: int, selections: list[Selection]
    ) -> None:
        self.method, self.queries, self.query_index, self.selections = (
            method,
            queries,
            query_index,
            selections,
        )
        k, max_distance = method.options.k, method.options.max_distance
        self.k = max(k, _MIN_ADAPTIVE_K) if method.has_adaptive_shortlist else k
        self.cutoff = math.inf if max_distance is None else float(max_distance)
        """The k-th least distance so far: no row above it can be a hit."""
        self._distances: dict[int, float] = {}
        self._max_kept_count = self.k - 1

    def get_hit_positions(self) -> set[int]:
        return set(self._distances)

    def compare_all(self) -> None:
        for source, selection in enumerate(self.selections):
            self._compare_rows(selection.segment, selection.rows, pack_positions(source, selection.rows))
        self._update_cutoff()

    def compare(self, positions: Array) -> Array:
        """Compare distinct rows, the most promising first. Return their distances, which may be infinite
        above the cutoff."""
        distances = np.empty(len(positions))
        if not len(positions):
            return distances
        if len(self.selections) > 1 and self.method.reads_only_vectors:
            # One call in the given order prunes more rows than a call for each segment, at less overhead.
            stored: Any = _GatheredGraphs(self.selections, positions)
            distances = self._compare_rows(stored, stored.rows, positions)
        else:
            for source, indices, rows in split_positions(positions):
                stored = RestrictedSegment(self.selections[source].segment, rows)
                distances[indices] = self._compare_rows(stored, rows, positions[indices])
        self._update_cutoff()
        return distances

    def list_candidates(self, query_id: str) -> list[Candidate]:
        """Return the k nearest of the compared rows, in the order of hits."""
        positions, distances = (
            np.array(list(self._distances), np.int64),
            np.array(list(self._distances.values())),
        )
        query_hash = self.queries.canonical_hashes[self.query_index]
        candidates: list[Candidate] = []
        for source, indices, rows in split_positions(positions):
            selection = self.selections[source]
            stored = RestrictedSegment(selection.segment, rows)
            tie_breaks = self.method.compute_tie_breaks(self.queries, self.query_index, stored, rows)
            candidates += build_candidates(
                selection, rows, distances[indices], tie_breaks, query_hash, query_id
            )
        return sorted(candidates)[: self.method.options.k]

    def _compare_rows(self, stored: EmbeddedGraphs, rows: Array, positions: Array) -> Array:
        method, distances = self.method, np.empty(len(rows))
        for step in split_into_slices(len(rows), method.rows_per_step):
            bounds = (0, math.inf) if method.options.exact else (self.k, self.cutoff)
            distances[step] = new = method.compute_distances(
                self.queries, self.query_index, stored, rows[step], *bounds
            )
            limit = (
                min(self.cutoff, np.partition(new, self.k)[self.k]) if len(new) > 8 * self.k else self.cutoff
            )
            [near] = (new <= limit).nonzero()
            self._distances.update(zip(positions[step][near].tolist(), new[near].tolist(), strict=True))
            if len(self._distances) > self._max_kept_count:
                self._update_cutoff()
        return distances

    def _update_cutoff(self) -> None:
        if len(self._distances) >= self.k:
            cutoff = self.cutoff = sorted(self._distances.values())[self.k - 1]
            self._distances = {key: value for key, value in self._distances.items() if value <= cutoff}
            self._max_kept_count = len(self._distances) * 5 // 4  # amortises the sort where k is large


class _GatheredGraphs:
    """Copies of the node records or signatures of rows in several segments. `rows` index the copies."""

    def __init__(self, selections: list[Selection], positions: Array) -> None:
        groups = list(split_positions(positions))
        self._segments = [(RestrictedSegment(selections[i].segment, rows), rows) for i, _, rows in groups]
        self.rows = np.concatenate([indices for _, indices, _ in groups]).argsort()

    @cached_property
    def vectors(self) -> Ragged:
        pieces: list[memoryview] = []
        for segment, rows in self._segments:
            offsets, records = segment.vectors
            bounds = (offsets[rows].tolist(), offsets[rows + 1].tolist())
            pieces += map(records.data.__getitem__, map(slice, *bounds, strict=True))
        return Ragged(
            compute_offsets(list(map(len, pieces))), np.frombuffer(bytearray().join(pieces), NODE_RECORD)
        )

    @cached_property
    def signatures(self) -> Array:
        return np.concatenate([segment.signatures[rows] for segment, rows in self._segments])


def build_candidates(
    selection: Selection, rows: Array, distances: Array, tie_breaks: Array, query_hash: int, query_id: str
) -> Iterator[Candidate]:
    ids, is_copy = selection.get_ids(rows), (selection.segment.canonical_hashes[rows] == query_hash).tolist()
    ranks = [int(id != query_id) if copy else 2 for id, copy in zip(ids, is_copy, strict=True)]
    metadata = selection.get_metadata(rows)
    return map(Candidate, distances.tolist(), tie_breaks.tolist(), ranks, ids, metadata, strict=True)


def split_into_slices(count: int, step_size: int) -> Iterator[slice]:
    """Yield consecutive slices of `count` items, checking for cancellation before each."""
    for start in range(0, count, step_size):
        raise_if_cancelled()
        yield slice(start, start + step_size)
