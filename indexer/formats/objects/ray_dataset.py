"""Ray Datasets, as parts that refer to blocks in Ray's object store. No row passes through the driver."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from indexer.formats.objects import frames
from indexer.formats.options import ReadOptions
from indexer.formats.source import DeferredPart, Record, Source, Workers, translate_parser_errors
from indexer.formats.tables.dispatch import has_one_graph_per_row, read_table_parts
from indexer.formats.tables.rows import (
    GRAPH_ID_COLUMNS,
    ROW_NUMBER,
    TableReader,
    find_column,
    wrap_arrow_batches,
)
from indexer.graph.limits import PART_GRAPHS, PART_SIZE

_ORIGIN = "the Dataset"
_ROW_INDEX = "__indexer_row_index"
_MAX_SLICE_BYTES = 4 << 20
_EDGES_PER_BLOCK = 2 * PART_SIZE


def create_source(dataset: Any) -> Source:
    return Source(partial(frames.read_parts, dataset), plan_for_workers=partial(_plan_source, dataset))


def _plan_source(dataset: Any, workers: Workers) -> Source:
    return Source(partial(_plan_parts, dataset), has_unbounded_parts=True)


def _plan_parts(dataset: Any) -> Iterator[DeferredPart]:
    names = dataset.columns() or []
    if has_one_graph_per_row(names, ReadOptions()):
        return _plan_row_slices(dataset)
    if id_column := find_column(names, None, GRAPH_ID_COLUMNS):
        return _plan_edge_blocks(dataset, id_column)
    return frames.read_parts(dataset)  # a single graph, or an error


def _list_blocks(dataset: Any) -> Iterator[tuple[Any, int, int]]:
    """Execute `dataset`, and yield the reference, row count and size in bytes of each non-empty block."""
    for bundle in dataset.iter_internal_ref_bundles():
        for entry in bundle.blocks:
            if entry.metadata.num_rows:
                yield entry.ref, entry.metadata.num_rows, entry.metadata.size_bytes


def _plan_row_slices(dataset: Any) -> Iterator[DeferredPart]:
    first_row = 1
    for reference, row_count, size in _list_blocks(dataset):
        slice_rows = min(PART_GRAPHS, math.ceil(row_count * _MAX_SLICE_BYTES / max(size, 1)))
        for start in range(0, row_count, slice_rows):
            yield DeferredPart(partial(_read_row_slice, reference, start, slice_rows, first_row + start))
        first_row += row_count


def _plan_edge_blocks(dataset: Any, id_column: str) -> Iterator[DeferredPart]:
    """Sorting puts all edges of a graph in one block. A column of row indices then restores their order."""
    import ray

    append_row_indices, blocks, total_rows = ray.remote(_append_row_indices), list[Any](), 0
    for reference, row_count, _ in _list_blocks(dataset):
        blocks.append(append_row_indices.remote(reference, total_rows))
        total_rows += row_count
    if blocks:
        edges = ray.data.from_arrow_refs(blocks).repartition(math.ceil(total_rows / _EDGES_PER_BLOCK))
        for reference, _, _ in _list_blocks(edges.sort(id_column)):
            yield DeferredPart(partial(_read_edge_block, reference))


def _append_row_indices(block: Any, first_index: int) -> pa.Table:
    return _convert_block(block).append_column(_ROW_INDEX, [np.arange(first_index, first_index + len(block))])


def _read_row_slice(reference: Any, start: int, row_count: int, first_row: int) -> Iterator[Record]:
    return _read_records(_open_table(_fetch_block(reference, slice(start, start + row_count)), first_row))


def _read_edge_block(reference: Any) -> Iterator[Record]:
    table = _fetch_block(reference, slice(None)).sort_by(_ROW_INDEX)
    reader = _open_table(table.drop_columns(_ROW_INDEX), 1)
    [batch] = reader.read_batches(())
    batch = batch.drop_columns(ROW_NUMBER).append_column(ROW_NUMBER, [table[_ROW_INDEX].to_numpy() + 1])
    return _read_records(replace(reader, read_batches=lambda _: iter([batch])))


def _fetch_block(reference: Any, rows: slice) -> pa.Table:
    import ray

    return _convert_block(ray.get(reference)[rows])


def _convert_block(block: Any) -> pa.Table:
    return block if isinstance(block, pa.Table) else pa.Table.from_pandas(block, preserve_index=False)


def _open_table(table: pa.Table, first_row: int) -> TableReader:
    return wrap_arrow_batches(frames.DEFAULT_NAME, _ORIGIN, table.column_names, lambda: [table], first_row)


def _read_records(reader: TableReader) -> Iterator[Record]:
    with translate_parser_errors(_ORIGIN):
        for part in read_table_parts(reader, ReadOptions()):
            yield from part.read()
