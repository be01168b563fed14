"""The graphs that an analysis covers, and the distances between them."""

import math
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from indexer.kernels import Array
from indexer.query.methods import create_method
from indexer.query.nearest import create_shard_method
from indexer.query.options import SearchOptions
from indexer.query.runner import QueryRunner
from indexer.query.shard_search import split_into_slices
from indexer.shard.shortlist import ROW_BITS, ROW_MASK, pack_positions, split_positions

_RANGE_SEARCH_K = 256


class GraphSet:
    """The graphs that pass the filter. They are indexed in order of id, which does not depend on storage."""

    def __init__(self, runner: QueryRunner, options: SearchOptions) -> None:
        self.runner, self.options = runner, options
        selections = self._selections = list(runner.reader.select(options.where))
        self.method = (
            create_shard_method(options, selections)
            if selections
            else create_method(options, runner.snapshot.manifest)
        )
        ids = pa.chunked_array([s.segment.ids.take(s.rows) for s in selections], pa.string()).combine_chunks()
        positions = [pack_positions(source, selection.rows) for source, selection in enumerate(selections)]
        order = pc.sort_indices(ids).to_numpy()
        self.ids: pa.Array = ids.take(order)
        self._positions: Array = np.concatenate([np.empty(0, np.int64), *positions])[order]

    def __len__(self) -> int:
        return len(self.ids)

    def compute_distances(self, source: int, targets: Array, cutoff: float = math.inf) -> Array:
        """Return the distances from one graph to others. Those above `cutoff` may be infinite."""
        position, method = int(self._positions[source]), self.method
        segment, row = self._selections[position >> ROW_BITS].segment, position & ROW_MASK
        distances = np.empty(len(targets))
        for selection_index, indices, rows in split_positions(self._positions[targets]):
            stored = self._selections[selection_index].segment
            for step in split_into_slices(len(rows), method.rows_per_step):
                distances[indices[step]] = method.compute_distances(
                    segment, row, stored, rows[step], 0, cutoff
                )
        return distances

    def find_within(self, source: int, max_distance: float) -> tuple[Array, Array]:
        """Return the graphs within `max_distance` of one, itself included, and their distances."""
        options = replace(self.options, k=_RANGE_SEARCH_K, max_distance=max_distance)
        [hits] = self.runner.search_graphs([self.ids[source].as_py()], options)
        if len(hits) < options.k:
            indices = self.find_indices(pa.array([hit.id for hit in hits], pa.string()))
            return indices, np.array([hit.distance for hit in hits])
        distances = self.compute_distances(source, np.arange(len(self)), max_distance)
        return np.flatnonzero(distances <= max_distance), distances[distances <= max_distance]

    def find_indices(self, ids: pa.Array) -> Array:
        indices: Array = pc.search_sorted(self.ids, ids).to_numpy().astype(np.int32)
        return indices
