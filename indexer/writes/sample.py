"""Which of an insert's rows were in the sample of its fit, and so are already embedded."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from indexer.embedding.embed import Embedding
from indexer.embedding.reuse import KnownEmbedding, take_embedded_graphs
from indexer.kernels import Array
from indexer.writes.sources import RowSource, StagedRows

_MIN_REUSED_FRACTION = 0.1  # of a task's rows: merging fewer costs more than embedding them again


@dataclass(frozen=True, slots=True)
class EmbeddedRows:
    """Some rows of a task. They do not affect its result, so tasks that differ only in them are equal."""

    rows: Array = field(compare=False)
    graphs: KnownEmbedding = field(compare=False)


class EmbeddedSample:
    def __init__(
        self, embedding: Embedding, sources: Sequence[RowSource], source_indices: Array, rows: Array
    ) -> None:
        """Graph i of `embedding` is the row `rows[i]` of `sources[source_indices[i]]`."""
        self._embedding, self._graphs_and_rows_by_part = embedding, {}
        for index in np.unique(source_indices):
            if isinstance(source := sources[index], StagedRows):
                graphs = np.flatnonzero(source_indices == index)
                self._graphs_and_rows_by_part[source.part] = graphs, _list_part_rows(source)[rows[graphs]]

    def find_rows(self, source: RowSource) -> EmbeddedRows | None:
        """Return the rows of `source` that are in the sample, if they are worth reusing."""
        if not isinstance(source, StagedRows) or source.part not in self._graphs_and_rows_by_part:
            return None
        graphs, part_rows = self._graphs_and_rows_by_part[source.part]
        _, rows, indices = np.intersect1d(
            _list_part_rows(source), part_rows, assume_unique=True, return_indices=True
        )
        if len(rows) < _MIN_REUSED_FRACTION * source.row_count:
            return None
        return EmbeddedRows(rows, take_embedded_graphs(self._embedding, graphs[indices]))


def _list_part_rows(source: StagedRows) -> Array:
    return np.delete(np.arange(source.part.row_count), source.skipped_rows)
