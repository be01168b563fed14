"""The graphs nearest to any positive example, except those that a negative example is nearer to."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from indexer.graph.graph import Graph
from indexer.query.batching import run_in_batches
from indexer.query.embedded import PackedEmbedding
from indexer.query.hits import Hit, Hits
from indexer.query.methods import create_method
from indexer.query.nearest import create_shard_method, pack_queries, split_into_steps
from indexer.query.options import MAX_K, SearchOptions
from indexer.query.paging import search_page
from indexer.query.runner import QueryRunner
from indexer.shard.segment_reader import RestrictedSegment
from indexer.shard.selection import Selection
from indexer.store.ids import build_id_array
from indexer.store.snapshot import Snapshot

_GROWTH_FACTOR = 4


def search_examples(
    runner: QueryRunner,
    positive: Sequence[Graph | str],
    negative: Sequence[Graph | str],
    options: SearchOptions,
) -> Hits:
    """Examples that are given as ids are not returned."""
    example_ids = {example for example in (*positive, *negative) if isinstance(example, str)}
    positive_graphs, negative_graphs = (
        runner.resolve_queries(positive, options.method),
        runner.resolve_graphs(negative),
    )

    def search_first_page(page_options: SearchOptions) -> list[Hits]:
        depth = page_options.k + len(example_ids)
        while True:
            depth = min(depth, MAX_K)
            nearest = _merge_searches(runner, positive_graphs, replace(page_options, k=depth))
            hits = [hit for hit in nearest if hit.id not in example_ids]
            if negative_graphs:
                hits = runner.run(_NegativeFilter(hits, negative_graphs, page_options))
            if len(hits) >= page_options.k or len(nearest) < depth or depth == MAX_K:
                return [Hits(hits[: page_options.k], nearest.undecided)]
            depth *= _GROWTH_FACTOR

    return search_page(search_first_page, options)[0]


def _merge_searches(runner: QueryRunner, graphs: list[Graph], options: SearchOptions) -> Hits:
    """Return the k graphs nearest to any of `graphs`."""
    ranked: dict[str, tuple[float, int, Hit]] = {}
    undecided: set[str] = set()
    for _, hits in run_in_batches(lambda batch: runner.search_graphs(batch, options), graphs, options.k):
        undecided.update(hits.undecided)
        for rank, hit in enumerate(hits):  # the rank preserves a search's order of ties
            if hit.id not in ranked or (hit.distance, rank) < ranked[hit.id][:2]:
                ranked[hit.id] = hit.distance, rank, hit
    nearest = sorted(ranked.values(), key=lambda item: (*item[:2], item[2].id))[: options.k]
    return Hits((hit for *_, hit in nearest), sorted(undecided - ranked.keys()))


class _NegativeRequest(NamedTuple):
    negatives: PackedEmbedding
    options: SearchOptions
    distances: dict[str, float]
    """Each hit's distance to its nearest positive example, by id."""


class _NegativeFilter:
    """The hits that are not nearer to a negative example than their own distance."""

    def __init__(self, hits: list[Hit], negatives: list[Graph], options: SearchOptions) -> None:
        self._hits, self._negatives, self.where = hits, negatives, options.where
        self._options = SearchOptions(method=options.method, resize=options.resize, radius=options.radius)

    def prepare(self, snapshot: Snapshot) -> _NegativeRequest:
        negatives = pack_queries(self._negatives, create_method(self._options, snapshot.manifest))
        return _NegativeRequest(negatives, self._options, {hit.id: hit.distance for hit in self._hits})

    @staticmethod
    def execute(request: _NegativeRequest, selections: list[Selection]) -> list[str]:
        """Return the ids to drop."""
        if not selections:
            return []
        method, ids = create_shard_method(request.options, selections), build_id_array(request.distances)
        negatives = request.negatives.to_embedding(method.manifest)
        dropped_ids: list[str] = []
        for selection in selections:
            _, all_rows = selection.segment.find_ids(ids)
            for rows in split_into_steps(all_rows[selection.mask[all_rows]], method):
                stored, nearest = RestrictedSegment(selection.segment, rows), np.full(len(rows), math.inf)
                for index in range(len(negatives.canonical_hashes)):
                    distances = method.compute_distances(negatives, index, stored, rows, 0, math.inf)
                    nearest = np.minimum(nearest, distances)
                pairs = zip(selection.get_ids(rows), nearest.tolist(), strict=True)
                dropped_ids += (id for id, distance in pairs if distance < request.distances[id])
        return dropped_ids

    def merge(self, responses: list[list[str]]) -> list[Hit]:
        dropped_ids = set().union(*responses)
        return [hit for hit in self._hits if hit.id not in dropped_ids]
