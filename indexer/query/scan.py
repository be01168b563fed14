"""The distance of every graph from one query, for evaluation."""

import math

import numpy as np
import pyarrow as pa

from indexer.graph.graph import Graph
from indexer.kernels import Array
from indexer.query.embedded import PackedEmbedding
from indexer.query.methods import create_method
from indexer.query.nearest import create_shard_method, pack_queries, split_into_steps
from indexer.query.options import SearchOptions
from indexer.shard.selection import Selection
from indexer.store.snapshot import Snapshot

type ScanResult = tuple[pa.Array, Array]
"""The graphs' ids, and their distances and tie-breaks, shape (2, graphs)."""


class ScanQuery:
    def __init__(self, graph: Graph, options: SearchOptions) -> None:
        self._graph, self._options, self.where = graph, options, options.where

    def prepare(self, snapshot: Snapshot) -> tuple[PackedEmbedding, SearchOptions]:
        return pack_queries([self._graph], create_method(self._options, snapshot.manifest)), self._options

    @staticmethod
    def execute(
        request: tuple[PackedEmbedding, SearchOptions], selections: list[Selection]
    ) -> list[ScanResult]:
        if not selections:
            return []
        method = create_shard_method(request[1], selections)
        query, results = request[0].to_embedding(method.manifest), []
        for selection in selections:
            for rows in split_into_steps(selection.rows, method):
                distances = method.compute_distances(query, 0, selection.segment, rows, 0, math.inf)
                tie_breaks = method.compute_tie_breaks(query, 0, selection.segment, rows)
                results.append((selection.segment.ids.take(rows), np.stack([distances, tie_breaks])))
        return results

    def merge(self, responses: list[list[ScanResult]]) -> ScanResult:
        results = [result for response in responses for result in response]
        ids = pa.chunked_array([ids for ids, _ in results], pa.string()).combine_chunks()
        return ids, np.hstack([np.empty((2, 0)), *(keys for _, keys in results)])
