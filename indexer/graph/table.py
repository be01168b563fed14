"""Graphs as an Arrow table, a row each: how they are stored, staged and exported."""

from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa

from indexer.errors import InvalidInput
from indexer.graph import values
from indexer.graph.graph import Graph
from indexer.kernels import Array, compute_offsets

_FLAGS = ("directed", "multigraph", "categorical")
JSON_FIELDS = ("node_ids", "node_attributes", "edge_attributes", "metadata", "edge_keys")

GRAPH_SCHEMA = pa.schema(
    [
        ("id", pa.string()),
        ("nodes", pa.int32()),
        ("_sources", pa.list_(pa.int32())),
        ("_targets", pa.list_(pa.int32())),
        *((f"_{name}", pa.string()) for name in JSON_FIELDS),
        *((f"_{name}", pa.bool_()) for name in _FLAGS),
    ]
)


def graphs_to_table(graphs: Sequence[Graph]) -> pa.Table:
    """Return the graphs' rows, in `GRAPH_SCHEMA`."""
    offsets, edges = concatenate_edges(graphs)
    columns = [
        [graph.id for graph in graphs],
        [graph.node_count for graph in graphs],
        *(build_list_array(offsets, np.ascontiguousarray(endpoints)) for endpoints in edges.T),
        *(_encode_json_column(graphs, name) for name in JSON_FIELDS),
        *([getattr(graph, name) for graph in graphs] for name in _FLAGS),
    ]
    try:
        return pa.table(columns, schema=GRAPH_SCHEMA)
    except UnicodeError as error:
        raise InvalidInput(f"a graph id is not valid text: {error}") from error


def table_to_graphs(table: pa.Table) -> list[Graph]:
    """Invert `graphs_to_table`. Other columns are ignored."""
    (offsets, sources), (_, targets) = (
        flatten_list_array(table["_sources"]),
        flatten_list_array(table["_targets"]),
    )
    edges, bounds = np.column_stack([sources, targets]), offsets.tolist()
    columns = {
        "id": table["id"].to_pylist(),
        "node_count": table["nodes"].to_numpy().tolist(),
        "edges": [edges[start:stop] for start, stop in pairwise(bounds)],
        **{name: _decode_json_column(table[f"_{name}"]) for name in JSON_FIELDS},
        **{name: table[f"_{name}"].to_numpy().tolist() for name in _FLAGS},
    }
    return [Graph(**dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]


def concatenate_edges(graphs: Sequence[Graph]) -> tuple[Array, Array]:
    """Return where each graph's edges start, and all the edges, shape (m, 2)."""
    edges = np.concatenate([np.empty((0, 2), np.int32), *(graph.edges for graph in graphs)], dtype=np.int32)
    return compute_offsets([len(graph.edges) for graph in graphs]), edges


def build_list_array(offsets: Array, items: Any) -> pa.ListArray:
    """Return a flat array as a column of lists."""
    return pa.ListArray.from_arrays(pa.array(offsets.astype(np.int32)), items)


def flatten_list_array(column: pa.ChunkedArray) -> tuple[Array, Array]:
    """Invert `build_list_array`, into writable arrays: numba would recompile for read-only ones."""
    lists = column.combine_chunks()
    offsets = lists.offsets.to_numpy().astype(np.int64) if len(lists) else np.zeros(1, np.int64)
    return offsets - offsets[0], lists.values[offsets[0] : offsets[-1]].to_numpy(
        zero_copy_only=False, writable=True
    )


def encode_json_field(graph: Graph, name: str) -> bytes:
    """Return one of `JSON_FIELDS` as JSON. An error names the graph and the field."""
    try:
        return values.dumps(getattr(graph, name))
    except InvalidInput as error:
        raise type(error)(f"{graph.name}, {name.replace('_', ' ')}: {error}") from error


def _encode_json_column(graphs: Sequence[Graph], name: str) -> list[bytes]:
    try:
        return values.dump_many(list(map(attrgetter(name), graphs)))
    except InvalidInput:
        return [encode_json_field(graph, name) for graph in graphs]  # to name the graph in the error


def _decode_json_column(column: pa.ChunkedArray) -> list[Any]:
    return values.load_many(column.cast(pa.binary()).to_numpy().tolist())
