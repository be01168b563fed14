"""Tables with one row per edge and a column of graph ids, and their node tables."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from indexer.errors import InvalidInput
from indexer.formats.build import build_from_endpoints
from indexer.formats.options import ReadOptions
from indexer.formats.source import (
    DeferredPart,
    Record,
    Reject,
    estimate_part_fraction,
    parse_record,
    partition_offsets,
)
from indexer.formats.tables.rows import (
    GRAPH_ID_COLUMNS,
    ROW_ERROR,
    ROW_NUMBER,
    TableReader,
    TableSpool,
    find_column,
    table_to_columns,
)
from indexer.graph.graph import AttributeColumns, Graph
from indexer.graph.limits import check_size
from indexer.graph.values import ABSENT
from indexer.kernels import Array, compute_offsets

NODE_ID_COLUMNS = ("node_id", "node", "vertex", "id", "name")
_SOURCE_COLUMNS = (
    *("source", "src", "from", "source_id", "from_id", "from_node_id", "node_1", "id_1", "u"),
    *("source_node", "from_node", "participant_a"),
)
_TARGET_COLUMNS = (
    *("target", "dst", "to", "target_id", "to_id", "to_node_id", "node_2", "id_2", "v"),
    *("dest", "destination", "target_node", "to_node", "participant_b"),
)
_GRAPH, _SOURCE, _TARGET, _NODE = "\0graph", "\0source", "\0target", "\0node"


class _GroupedRows(NamedTuple):
    """The node or edge rows of consecutive graphs."""

    row_prefix: str
    table: pa.Table
    offsets: Array

    def split_by_graph(self) -> Iterator[AttributeColumns]:
        columns = table_to_columns(self.table).items()
        for start, stop in pairwise(self.offsets.tolist()):
            yield {name: column[start:stop] for name, column in columns}


def find_endpoint_columns(names: list[str], options: ReadOptions) -> tuple[str, str] | None:
    source = find_column(names, options.source_column, _SOURCE_COLUMNS)
    target = find_column(names, options.target_column, _TARGET_COLUMNS)
    return (source, target) if source and target and source != target else None


def read_parts(
    edges: TableReader, endpoint_columns: tuple[str, str], nodes: TableReader | None, options: ReadOptions
) -> Iterator[DeferredPart]:
    """Read the edges, in constant memory if each graph's rows are contiguous. A node table is loaded."""
    id_column, first_column = edges.resolve_column(options.id_column, GRAPH_ID_COLUMNS), edges.column_names[0]
    if (
        not id_column
        and options.id_column is None
        and first_column not in (*endpoint_columns, "weight", "label")
    ):
        raise InvalidInput(
            f"column {first_column!r} may hold graph ids or an edge attribute; "
            f"pass --id-column {first_column!r}, or --id-column '' to read one graph"
        )
    renames = dict(zip(endpoint_columns, (_SOURCE, _TARGET), strict=True))
    spool = TableSpool(_read_with_graph_ids(edges, id_column, renames, edges.name))
    if not (first_batch := next(iter(spool), None)):
        first_batch = pa.schema(
            (name, pa.string()) for name in (_GRAPH, _SOURCE, _TARGET, ROW_NUMBER)
        ).empty_table()
    node_table = _NodeTable(nodes, id_column, edges.name, first_batch[_SOURCE].type) if nodes else None

    def build_part(graph_ids: list[str], table: pa.Table, offsets: Array) -> DeferredPart:
        edge_rows = _GroupedRows(edges.row_prefix, table.drop_columns(_GRAPH), offsets)
        node_rows = node_table.pop_graphs(graph_ids) if node_table else None
        return DeferredPart(
            partial(_build_graphs, graph_ids, edge_rows, node_rows, bool(options.directed)),
            estimate_part_fraction(2 * len(table), len(graph_ids)) if len(table) else 1.0,
        )

    for table in _batch_complete_graphs(spool):
        offsets = _compute_run_offsets(table)
        graph_ids = table[_GRAPH].take(offsets[:-1]).to_pylist()
        for start, stop in partition_offsets(2 * offsets):
            rows = table.take(pa.arange(offsets[start], offsets[stop]))
            yield build_part(graph_ids[start:stop], rows, offsets[start : stop + 1] - offsets[start])
    for graph_ids in node_table.partition_remaining() if node_table else ():
        yield build_part(graph_ids, first_batch.schema.empty_table(), np.zeros(len(graph_ids) + 1, int))


def _read_with_graph_ids(
    reader: TableReader, id_column: str | None, renames: dict[str, str], default_id: str
) -> Iterator[pa.Table]:
    """Yield the rows with their graph id as text. A row whose graph is unknown invalidates the table."""
    for table in reader.read_batches((id_column, *renames)):
        graph_ids = table[id_column].cast(pa.string()) if id_column else pa.repeat(default_id, len(table))
        has_errors = ROW_ERROR in table.column_names
        errors = table[ROW_ERROR] if has_errors else pc.if_else(graph_ids.is_null(), "", None)
        if (row := pc.index(errors.is_valid(), True).as_py()) >= 0:
            reason = errors[row].as_py() or f"column {id_column!r} is empty"
            raise InvalidInput(f"{reader.row_prefix} {table[ROW_NUMBER][row]}: {reason}")
        if len(table):
            table = table.drop_columns([id_column] if id_column else [])
            yield table.rename_columns(renames).append_column(_GRAPH, graph_ids)


def _compute_run_offsets(table: pa.Table) -> Array:
    """Return the offsets of the runs of rows with equal graph ids."""
    run_ends = pc.run_end_encode(table[_GRAPH].combine_chunks(), run_end_type=pa.int64()).run_ends
    return np.concatenate([[0], run_ends.to_numpy()])


def _batch_complete_graphs(spool: TableSpool) -> Iterator[pa.Table]:
    """Yield tables that hold all rows of their graphs, contiguously."""
    if not _is_grouped(spool):
        yield _group_by_graph(spool)
        return
    pending: list[pa.Table] = []
    for table in spool:
        last_run_start = int(_compute_run_offsets(table)[-2])
        if pending and (last_run_start or table[_GRAPH][0] != pending[0][_GRAPH][0]):
            yield _concatenate_tables([*pending, table.slice(0, last_run_start)])
            pending = []
        elif last_run_start:
            yield table.slice(0, last_run_start)
        pending.append(table.slice(last_run_start))
        check_size(f"graph {pending[0][_GRAPH][0].as_py()!r}", 0, sum(map(len, pending)))
    if pending:
        yield _concatenate_tables(pending)


def _is_grouped(spool: TableSpool) -> bool:
    hashes, previous_id = [np.empty(0, np.int64)], None
    for table in spool:
        graph_ids = table[_GRAPH].take(_compute_run_offsets(table)[:-1]).to_numpy()
        hashes.append(np.fromiter(map(hash, graph_ids[int(graph_ids[0] == previous_id) :]), np.int64))
        previous_id = graph_ids[-1]
    sorted_hashes = np.sort(np.concatenate(hashes))
    return not (sorted_hashes[1:] == sorted_hashes[:-1]).any()


def _concatenate_tables(tables: Iterable[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables, promote_options="permissive").combine_chunks()


def _group_by_graph(tables: Iterable[pa.Table]) -> pa.Table:
    """Sort the rows stably by the first occurrence of their graph id."""
    table = _concatenate_tables(tables)
    return table.take(pc.sort_indices(table[_GRAPH].combine_chunks().dictionary_encode().indices))


class _NodeTable:
    """The node rows of the graphs that have not been read yet."""

    def __init__(self, reader: TableReader, id_column: str | None, default_id: str, node_type: pa.DataType):
        if id_column:
            defaults = (id_column, *GRAPH_ID_COLUMNS)
            id_column = reader.resolve_column(None, defaults) or reader.resolve_column(id_column, ())
        node_column = find_column(
            [name for name in reader.column_names if name != id_column], None, NODE_ID_COLUMNS
        )
        batches = node_column and list(
            _read_with_graph_ids(reader, id_column, {node_column: _NODE}, default_id)
        )
        if not batches:
            raise InvalidInput(f"{reader.row_prefix} 1: expected node rows with a column named node or id")
        table = _group_by_graph(batches)
        offsets = _compute_run_offsets(table)
        graph_ids = table[_GRAPH].take(offsets[:-1]).to_pylist()
        self._row_prefix = reader.row_prefix
        self._row_ranges = dict(zip(graph_ids, pairwise(offsets.tolist()), strict=True))
        self._table = table.drop_columns([_GRAPH, _NODE]).append_column(_NODE, table[_NODE].cast(node_type))

    def pop_graphs(self, graph_ids: list[str]) -> _GroupedRows:
        ranges = [self._row_ranges.pop(id, (0, 0)) for id in graph_ids]
        rows = self._table.take(np.concatenate([np.arange(start, stop) for start, stop in ranges]))
        return _GroupedRows(self._row_prefix, rows, compute_offsets([stop - start for start, stop in ranges]))

    def partition_remaining(self) -> list[list[str]]:
        """Return the ids of the remaining graphs, which have no edges, as one list per part."""
        graph_ids = list(self._row_ranges)
        offsets = compute_offsets([stop - start for start, stop in self._row_ranges.values()])
        return [graph_ids[start:stop] for start, stop in partition_offsets(offsets)]


def _build_graphs(
    graph_ids: list[str], edge_rows: _GroupedRows, node_rows: _GroupedRows | None, directed: bool
) -> Iterator[Record]:
    node_groups = node_rows.split_by_graph() if node_rows else [None] * len(graph_ids)
    edge_prefix, node_prefix = edge_rows.row_prefix, node_rows and node_rows.row_prefix
    for id, edges, nodes in zip(graph_ids, edge_rows.split_by_graph(), node_groups, strict=True):
        edge_numbers, node_numbers = edges.pop(ROW_NUMBER), nodes.pop(ROW_NUMBER) if nodes else []
        if nodes and ABSENT in nodes[_NODE]:
            yield Reject(f"{node_prefix} {node_numbers[nodes[_NODE].index(ABSENT)]}", "the node id is empty")
        elif empty := [(edges[end].index(ABSENT), end) for end in (_SOURCE, _TARGET) if ABSENT in edges[end]]:
            index, column = min(empty)
            yield Reject(
                f"{edge_prefix} {edge_numbers[index]}", f"an edge of graph {id!r} has no {column[1:]}"
            )
        else:
            origin = (
                f"{edge_prefix} {edge_numbers[0]}" if edge_numbers else f"{node_prefix} {node_numbers[0]}"
            )
            yield parse_record(origin, _build_graph, id, edges, nodes, directed)


def _build_graph(id: str, edges: AttributeColumns, nodes: AttributeColumns | None, directed: bool) -> Graph:
    sources, targets = edges.pop(_SOURCE), edges.pop(_TARGET)
    graph = build_from_endpoints(id, sources, targets, edges, directed, nodes.pop(_NODE) if nodes else None)
    graph.node_attributes = nodes or {}
    return graph
