"""Every graph within an edit distance of a query: filter by histograms, then settle by the exact search."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from indexer.embedding.embed import Embedding
from indexer.errors import LimitExceeded
from indexer.graph.batch import Batch
from indexer.graph.canonical import compute_canonical_hashes
from indexer.graph.graph import Graph
from indexer.kernels import Array
from indexer.matching.edit.candidates import (
    HistogramIndex,
    build_histogram_index,
    compute_sizes,
    find_candidates,
)
from indexer.matching.edit.distance import (
    EXACT_RANGE,
    SETTLING_BUDGET,
    UNLIMITED,
    bound_edit_distances,
    pair_with_rows,
)
from indexer.matching.edit.histograms import compute_histograms
from indexer.query.hits import Candidate, Hits, merge_candidates
from indexer.query.methods import create_method
from indexer.query.options import MAX_K, SearchOptions
from indexer.query.pairs import build_query_batch
from indexer.query.shard_search import build_candidates
from indexer.shard.segment_reader import RestrictedSegment, SegmentReader
from indexer.shard.selection import Selection
from indexer.store.manifest import Manifest
from indexer.store.snapshot import Snapshot

_OPEN_RANGE_BUDGET = 1 << 23
"""The work for one pair where `max_distance` is above `EXACT_RANGE`."""
_ROWS_PER_STEP = 4_096


class ThresholdRequest(NamedTuple):
    queries: Batch
    query_ids: list[str]
    histograms: Array
    sizes: list[int]
    options: SearchOptions
    has_other_shards: bool


class ThresholdResponse(NamedTuple):
    """A shard's answer to one query."""

    candidates: list[Candidate]
    undecided: list[tuple[float, str]]
    """The lower bound and id of each graph that may or may not be within the threshold."""


class _Pair(NamedTuple):
    """The bounds on the distance between the query and a row."""

    lower: float
    upper: float
    row: int


class EditThresholdQuery:
    def __init__(
        self, graphs: Sequence[Graph], options: SearchOptions, manifest: Manifest, shard_count: int
    ) -> None:
        create_method(options, manifest)  # validates the options
        self._graphs, self._options, self._shard_count = graphs, options, shard_count
        self.where = options.where

    def prepare(self, snapshot: Snapshot) -> ThresholdRequest:
        batch, ids = build_query_batch(self._graphs, snapshot.manifest), [g.id for g in self._graphs]
        histograms, sizes = compute_histograms(batch), compute_sizes(batch).tolist()
        return ThresholdRequest(batch, ids, histograms, sizes, self._options, self._shard_count > 1)

    @staticmethod
    def execute(request: ThresholdRequest, selections: list[Selection]) -> list[ThresholdResponse]:
        if not selections:
            return [ThresholdResponse([], []) for _ in request.query_ids]
        search = _ShardSearch(request, selections)
        return [search.answer_query(query_index) for query_index in range(len(request.query_ids))]

    def merge(self, responses: list[list[ThresholdResponse]]) -> list[Hits]:
        return [self._merge_query([response[i] for response in responses]) for i in range(len(self._graphs))]

    def _merge_query(self, responses: list[ThresholdResponse]) -> Hits:
        k = self._options.k
        hits = merge_candidates((response.candidates for response in responses), k)
        if len(hits) > MAX_K:
            raise LimitExceeded(f"more than {MAX_K:,} graphs are within max_distance; lower it, or give k")
        cutoff = hits[-1].distance if len(hits) == k else math.inf
        hits.undecided = sorted(id for r in responses for lower, id in r.undecided if lower <= cutoff)
        return hits


class _ShardSearch:
    def __init__(self, request: ThresholdRequest, selections: list[Selection]) -> None:
        self._request, self._selections, options = request, selections, request.options
        assert options.max_distance is not None
        self._max_edits = int(min(options.max_distance, 1 << 40))
        self._must_settle = options.exact or self._max_edits <= EXACT_RANGE
        self._budget = (
            UNLIMITED if options.exact else SETTLING_BUDGET if self._must_settle else _OPEN_RANGE_BUDGET
        )

    @cached_property
    def _embedding(self) -> Embedding:
        manifest = self._selections[0].segment.manifest
        assert manifest.frame is not None
        return Embedding(self._request.queries, manifest.frame, manifest.settings)

    @cached_property
    def _canonical_hashes(self) -> list[int]:
        return compute_canonical_hashes(self._request.queries).tolist()  # type: ignore[no-any-return]

    def answer_query(self, query_index: int) -> ThresholdResponse:
        verified, cutoff = self._verify_candidates(query_index)
        response = ThresholdResponse([], [])
        distances = [pair.upper for _, pairs in verified for pair in pairs if pair.upper <= cutoff]
        may_tie = self._request.has_other_shards or len(set(distances)) < len(distances)
        for selection, pairs in verified:
            if hits := [pair for pair in pairs if pair.upper <= cutoff]:
                response.candidates.extend(self._build_candidates(query_index, selection, hits, may_tie))
            if undecided := [pair for pair in pairs if pair.lower <= cutoff < pair.upper]:
                lower, _, rows = zip(*undecided, strict=True)
                response.undecided.extend(zip(lower, selection.get_ids(np.array(rows)), strict=True))
        response.candidates[:] = sorted(response.candidates)[: self._request.options.k]
        return response

    def _build_candidates(
        self, query_index: int, selection: Selection, hits: list[_Pair], may_tie: bool
    ) -> list[Candidate]:
        lower, upper, row_list = zip(*hits, strict=True)
        rows = np.array(row_list)
        if not may_tie:
            fields = zip(upper, selection.get_ids(rows), selection.get_metadata(rows), lower, strict=True)
            return [
                Candidate(distance, 0, 0, id, metadata, bound) for distance, id, metadata, bound in fields
            ]
        distances, query_id = np.array(upper), self._request.query_ids[query_index]
        tie_breaks = self._compute_tie_breaks(query_index, selection, rows, distances)
        candidates = build_candidates(
            selection, rows, distances, tie_breaks, self._canonical_hashes[query_index], query_id
        )
        return [c._replace(lower_bound=bound) for c, bound in zip(candidates, lower, strict=True)]

    def _compute_tie_breaks(
        self, query_index: int, selection: Selection, rows: Array, distances: Array
    ) -> Array:
        """A copy of the query has the tie-break 0, so only other hits need the query's embedding."""
        segment, tie_breaks = selection.segment, np.zeros(len(rows))
        is_other = (distances > 0) | (segment.canonical_hashes[rows] != self._canonical_hashes[query_index])
        if len(rows := rows[is_other]):
            tie_breaks[is_other] = create_method(self._request.options, segment.manifest).compute_tie_breaks(
                self._embedding, query_index, RestrictedSegment(segment, rows), rows
            )
        return tie_breaks

    def _verify_candidates(self, query_index: int) -> tuple[list[tuple[Selection, list[_Pair]]], int]:
        """Return the pairs that are not excluded, and the threshold: `max_distance`, or the k-th distance."""
        request, cutoff = self._request, self._max_edits
        k, size, histogram = request.options.k, request.sizes[query_index], request.histograms[query_index]
        verified: list[tuple[Selection, list[_Pair]]] = []
        nearest: list[float] = []
        for selection in self._selections:
            index = selection.segment.compute_once(_index_histograms)
            all_rows = find_candidates(index, selection.mask, histogram, size - cutoff, size + cutoff, cutoff)
            for start in range(0, len(all_rows), _ROWS_PER_STEP):
                rows, stored = all_rows[start : start + _ROWS_PER_STEP], selection.segment.batch
                lower, upper = bound_edit_distances(
                    request.queries, stored, pair_with_rows(query_index, rows), k, cutoff, self._budget
                )
                [kept] = (lower <= cutoff).nonzero()
                pairs = list(
                    map(_Pair, lower[kept].tolist(), upper[kept].tolist(), rows[kept].tolist(), strict=True)
                )
                nearest += (pair.upper for pair in pairs if pair.upper <= cutoff)
                if len(nearest) >= k:
                    nearest = sorted(nearest)[:k]
                    cutoff = int(nearest[-1])
                verified.append((selection, pairs))
                self._check_settled(query_index, selection, pairs, cutoff)
        return verified, cutoff

    def _check_settled(self, query_index: int, selection: Selection, pairs: list[_Pair], cutoff: int) -> None:
        for lower, upper, row in pairs if self._must_settle else ():
            if lower < upper and lower <= cutoff:
                [id] = selection.get_ids(np.array([row]))
                raise LimitExceeded(
                    f"the edit distance between {self._request.query_ids[query_index]!r} and graph {id!r} "
                    "was not settled within the work budget; lower max_distance, or lift the budget with "
                    "exact=True"
                )


def _index_histograms(segment: SegmentReader) -> HistogramIndex:
    return build_histogram_index(segment.batch)
