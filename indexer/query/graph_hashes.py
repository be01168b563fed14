"""A hash of every stored graph, by which `duplicates` groups them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from indexer.graph.graph import Graph
from indexer.identity.definition import Identity
from indexer.kernels import Array
from indexer.shard.selection import Selection
from indexer.store.segment import group_rows
from indexer.store.snapshot import Snapshot


class GraphHashes(NamedTuple):
    ids: pa.Array
    hashes: Array

    def group_ids(self, hashes: Array) -> dict[int, list[str]]:
        """Return the ids that have each of `hashes`."""
        indices, groups = np.flatnonzero(np.isin(self.hashes, hashes)), dict[int, list[str]]()
        for value, id in zip(self.hashes[indices].tolist(), self.ids.take(indices).to_pylist(), strict=True):
            groups.setdefault(value, []).append(id)
        return groups


class HashQuery(NamedTuple):
    compute_hashes: Callable[[Selection, Identity], Array]
    """A module-level function that returns a hash for each selected row."""
    identity: Identity
    where: None = None

    def prepare(self, snapshot: Snapshot) -> HashQuery:
        return self

    @staticmethod
    def execute(request: HashQuery, selections: list[Selection]) -> list[GraphHashes]:
        return [
            GraphHashes(
                selection.segment.ids.take(selection.rows),
                request.compute_hashes(selection, request.identity),
            )
            for selection in selections
        ]

    def merge(self, responses: list[list[GraphHashes]]) -> GraphHashes:
        parts = [part for response in responses for part in response]
        ids = pa.chunked_array([part.ids for part in parts], pa.string()).combine_chunks()
        return GraphHashes(ids, np.concatenate([np.empty(0, np.int64), *(part.hashes for part in parts)]))


def read_by_block(selection: Selection) -> Iterator[list[Graph]]:
    """Yield the selected graphs in order, one block at a time."""
    for _, span in group_rows(selection.view.layout.block_offsets, selection.rows):
        yield selection.view.read_graphs(selection.rows[span])
