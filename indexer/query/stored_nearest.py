"""The nearest graphs to stored ones, whose node records and signatures need not be computed again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from indexer.errors import NotFound
from indexer.graph.batch import Ragged
from indexer.graph.simplify import simplify_graphs
from indexer.kernels import Array, compute_offsets
from indexer.query.embedded import PackedEmbedding
from indexer.query.nearest import NearestQuery, NearestRequest
from indexer.query.options import SearchOptions
from indexer.shard.segment_reader import RestrictedSegment
from indexer.shard.selection import Selection
from indexer.store.ids import build_id_array, hash_ids
from indexer.store.manifest import Manifest
from indexer.store.snapshot import Snapshot

VECTOR_METHODS = ("assignment", "signature")
"""Those that read only node records and signatures."""


class StoredEmbedding(NamedTuple):
    id: str
    node_count: int
    canonical_hash: int
    records: Array
    signature: Array


class EmbeddingLookup:
    """The stored embedding of each id, in order."""

    where = None

    def __init__(self, ids: Sequence[str]) -> None:
        self._ids = ids

    def prepare(self, snapshot: Snapshot) -> list[str]:
        return list(dict.fromkeys(self._ids))

    @staticmethod
    def execute(request: list[str], selections: list[Selection]) -> list[StoredEmbedding]:
        hashes, embeddings = hash_ids(ids := build_id_array(request)), []
        for selection in selections:
            segment = selection.segment
            positions, rows = segment.find_ids(ids, hashes)
            is_selected, stored = selection.mask[rows], RestrictedSegment(segment, rows)
            embeddings += [
                StoredEmbedding(
                    request[position],
                    int(segment.node_counts[row]),
                    int(segment.canonical_hashes[row]),
                    stored.vectors.get_values(row).copy(),
                    stored.signatures[row].copy(),
                )
                for position, row in zip(positions[is_selected], rows[is_selected], strict=True)
            ]
        return embeddings

    def merge(self, responses: list[list[StoredEmbedding]]) -> list[StoredEmbedding]:
        embeddings = {embedding.id: embedding for response in responses for embedding in response}
        if missing := [id for id in self._ids if id not in embeddings]:
            raise NotFound(f"there is no graph with id {missing[0]!r}")
        return [embeddings[id] for id in self._ids]


class StoredNearestQuery(NearestQuery):
    """A search by one of `VECTOR_METHODS`."""

    def __init__(self, queries: list[StoredEmbedding], options: SearchOptions, manifest: Manifest) -> None:
        super().__init__([], options, manifest)
        self._queries = queries

    def prepare(self, snapshot: Snapshot) -> NearestRequest:
        ids, node_counts, hashes, records, signatures = map(list, zip(*self._queries, strict=True))
        attributes = {
            "canonical_hashes": np.array(hashes, np.int64),
            "vectors": Ragged(compute_offsets(list(map(len, records))), np.concatenate(records)),
            "signatures": np.array(signatures),
        }
        queries = PackedEmbedding(simplify_graphs([], snapshot.manifest.settings), attributes)
        return NearestRequest(queries, self._method.options, ids, node_counts, snapshot.graph_count)
