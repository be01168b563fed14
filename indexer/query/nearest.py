"""The k nearest graphs: each shard takes a shortlist, and ranks it with the method."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from indexer.graph.graph import Graph
from indexer.kernels import Array
from indexer.query.embedded import PackedEmbedding
from indexer.query.hits import Candidate, Hits, merge_candidates
from indexer.query.methods import Method, create_method
from indexer.query.options import SearchOptions
from indexer.query.pairs import embed_queries
from indexer.query.shard_search import ShardSearch, split_into_slices
from indexer.query.shortlists import search_shortlist
from indexer.shard.selection import Selection
from indexer.store.manifest import Manifest
from indexer.store.snapshot import Snapshot


class NearestRequest(NamedTuple):
    queries: PackedEmbedding
    options: SearchOptions
    query_ids: list[str]
    node_counts: list[int]
    graph_count: int


class NearestQuery:
    def __init__(self, graphs: Sequence[Graph], options: SearchOptions, manifest: Manifest) -> None:
        self._graphs, self._method, self.where = graphs, create_method(options, manifest), options.where

    def prepare(self, snapshot: Snapshot) -> NearestRequest:
        queries = pack_queries(self._graphs, self._method)
        ids, node_counts = [graph.id for graph in self._graphs], [graph.node_count for graph in self._graphs]
        return NearestRequest(queries, self._method.options, ids, node_counts, snapshot.graph_count)

    @staticmethod
    def execute(request: NearestRequest, selections: list[Selection]) -> list[list[Candidate]]:
        if not selections:
            return [[] for _ in request.query_ids]
        method = create_shard_method(request.options, selections)
        queries, response = request.queries.to_embedding(method.manifest), []
        for query_index, query_id in enumerate(request.query_ids):
            search = ShardSearch(method, queries, query_index, selections)
            if request.options.exact:
                search.compare_all()
            else:
                search_shortlist(search, request.node_counts[query_index], request.graph_count)
            response.append(search.list_candidates(query_id))
        return response

    def merge(self, responses: list[list[list[Candidate]]]) -> list[Hits]:
        by_query = zip(*responses, strict=True) if responses else [()] * len(self._graphs)
        return [merge_candidates(candidates, self._method.options.k) for candidates in by_query]


def pack_queries(graphs: Sequence[Graph], method: Method) -> PackedEmbedding:
    embedding = embed_queries(graphs, method.manifest, method)
    return PackedEmbedding.from_embedding(embedding, ("canonical_hashes", *method.query_attributes))


def create_shard_method(options: SearchOptions, selections: list[Selection]) -> Method:
    """Return the method, unless a selected graph is too large for it."""
    method = create_method(options, selections[0].segment.manifest)
    for selection in selections if method.max_nodes else ():
        node_counts = selection.segment.node_counts
        row = int((node_counts * selection.mask).argmax())
        [id], advice = selection.get_ids(np.array([row])), f", or the filter nodes <= {method.max_nodes}"
        method.check_size(f"graph {id!r}", int(node_counts[row] * selection.mask[row]), advice)
    return method


def split_into_steps(rows: Array, method: Method) -> Iterator[Array]:
    return (rows[step] for step in split_into_slices(len(rows), method.rows_per_step))
