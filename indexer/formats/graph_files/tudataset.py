"""TUDataset: a few files of numbers for a whole collection, with nodes and graphs numbered from 1.

Each file is parsed once into a temporary file, so that it is validated before any graph is returned, and
memory holds only one part and two offsets per graph.
"""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import orjson

from indexer.errors import InvalidInput
from indexer.formats.build import encode_node_pairs, validate_json_graph
from indexer.formats.files import File
from indexer.formats.graph_files.numberfile import BlockCallback, NumberFile
from indexer.formats.options import ReadOptions
from indexer.formats.source import (
    DeferredPart,
    Record,
    Reject,
    estimate_part_fraction,
    parse_record,
    partition_offsets,
)
from indexer.formats.tables.rows import SPOOL_BYTES
from indexer.formats.text import split_records
from indexer.graph import values
from indexer.graph.graph import Graph
from indexer.graph.limits import MAX_EDGES, MAX_NODES, check_size
from indexer.kernels import Array, compute_offsets

ATTRIBUTE_BY_FILE = {
    "node_labels": "label",
    "node_attributes": "x",
    "edge_labels": "label",
    "edge_attributes": "x",
    "graph_labels": "class",
    "graph_attributes": "y",
}
"""The optional files, and the attribute or metadata field that each holds."""
EXTRAS_FILE = "graph_extras"
"""The side file of an export, with one JSON object per graph of what the other files cannot hold."""
_MAX_EMPTY_GRAPHS = 1_000_000


class _ElementCounter:
    """Counts the nodes or the edges of each graph, block by block."""

    def __init__(self) -> None:
        self.is_sorted, self._last_graph = True, 0
        self._blocks: list[tuple[int, Array]] = []

    def add_block(self, graphs: Array) -> None:
        self.is_sorted &= bool(graphs[0] >= self._last_graph and (graphs[1:] >= graphs[:-1]).all())
        self._last_graph, first_graph = graphs[-1], int(graphs.min())
        self._blocks.append((first_graph, np.bincount(graphs - first_graph)))

    def compute_offsets(self, min_graph_count: int) -> Array:
        graph_count = max([min_graph_count, *(first + len(counts) for first, counts in self._blocks)])
        sizes = np.zeros(graph_count, np.int64)
        for first_graph, counts in self._blocks:
            sizes[first_graph : first_graph + len(counts)] += counts
        return compute_offsets(sizes)


class _Edges(NamedTuple):
    rows: Array
    """The first row of `NAME_A.txt` for each distinct edge."""
    offsets: list[int]
    endpoints: Array
    crossing: dict[int, str]
    """The first edge of a graph whose target is in another graph, by graph index."""
    multigraphs: set[int]
    """The indices of the graphs in which lines with the same endpoints have different values."""


def get_domain(kind: str) -> str:
    """Return what the rows of a kind of file describe: `node`, `edge` or `graph`."""
    return kind.partition("_")[0]


def read_parts(edge_file: File, files: Mapping[str, File], options: ReadOptions) -> Iterator[DeferredPart]:
    """Read the data set of `NAME_A.txt`. `files` holds its other files by name."""
    prefix = edge_file.name.removesuffix("_A")
    name = prefix.rpartition("/")[2]
    if f"{prefix}_graph_indicator" not in files:
        raise InvalidInput(f"{name}_graph_indicator.txt is missing from the same directory")
    with ExitStack() as stack:

        def parse_file(kind: str, on_block: BlockCallback | None = None) -> NumberFile:
            dtype = np.float64 if "attributes" in kind else np.int64 if "labels" in kind else np.int32
            spool = stack.enter_context(tempfile.SpooledTemporaryFile(SPOOL_BYTES))
            return NumberFile(files[f"{prefix}_{kind}"], dtype, spool, on_block)

        columns = {kind: parse_file(kind) for kind in ATTRIBUTE_BY_FILE if f"{prefix}_{kind}" in files}
        node_counter, edge_counter = _ElementCounter(), _ElementCounter()
        parse_file("graph_indicator", partial(_count_nodes, node_counter))
        id_file = files.get(f"{prefix}_graph_ids")
        graph_counts = [column.row_count for kind, column in columns.items() if get_domain(kind) == "graph"]
        graph_counts.append(sum(1 for _ in split_records(id_file)) if id_file else 0)
        node_offsets = node_counter.compute_offsets(max(graph_counts))
        columns["edge_endpoints"] = parse_file("A", partial(_count_edges, edge_counter, node_offsets))
        offsets = {
            "node": node_offsets,
            "edge": edge_counter.compute_offsets(len(node_offsets) - 1),
            "graph": np.arange(len(node_offsets)),
        }
        _check_counts(columns, offsets)
        if not edge_counter.is_sorted:
            _sort_edges_by_graph(columns, node_offsets)
        origin = edge_file.origin.removesuffix(".gz").removesuffix("_A.txt")
        build_graphs = partial(_build_graphs, origin, name, bool(options.directed))
        yield from _partition_graphs(
            build_graphs, columns, offsets, id_file, files.get(f"{prefix}_{EXTRAS_FILE}")
        )


def _count_nodes(counter: _ElementCounter, block: Array, first_row: int) -> None:
    _check_range(block, 1, first_row, first_row + len(block) + _MAX_EMPTY_GRAPHS, "graph")
    counter.add_block(block[:, 0] - 1)
    if not counter.is_sorted:
        raise InvalidInput(f"after line {first_row}: graph numbers must not decrease")


def _count_edges(counter: _ElementCounter, node_offsets: Array, block: Array, first_row: int) -> None:
    _check_range(block, 2, first_row, node_offsets[-1], "node")
    counter.add_block(_find_graph_indices(block[:, 0], node_offsets))


def _find_graph_indices(nodes: Array, node_offsets: Array) -> Array:
    """Return the graph of each node number, by a lookup table where that is faster than binary search."""
    first, last = np.searchsorted(node_offsets, [nodes.min(), nodes.max()]) - 1
    if node_offsets[last + 1] - node_offsets[first] > 4 * len(nodes):
        return np.searchsorted(node_offsets, nodes) - 1
    lookup_table = np.arange(first, last + 1).repeat(np.diff(node_offsets[first : last + 2]))
    graphs: Array = lookup_table.take(nodes - (node_offsets[first] + 1))
    return graphs


def _check_range(block: Array, width: int, first_row: int, maximum: int, domain: str) -> None:
    if block.shape[1] != width:
        raise InvalidInput(f"line 1: expected {width} {domain} numbers per line, found {block.shape[1]}")
    if block.min() < 1 or block.max() > maximum:
        row, column = np.argwhere((block < 1) | (block > maximum))[0]
        raise InvalidInput(
            f"line {first_row + row + 1}: there is no {domain} {block[row, column]}; numbers start at 1"
        )


def _check_counts(columns: dict[str, NumberFile], offsets: dict[str, Array]) -> None:
    """Check that each file has one line per node, edge or graph, and that no graph is too large."""
    for kind, column in columns.items():
        domain = get_domain(kind)
        if column.row_count != (expected := offsets[domain][-1]):
            raise InvalidInput(f"{column.origin} has {column.row_count:,} lines for {expected:,} {domain}s")
    node_counts, arc_counts = np.diff(offsets["node"]), np.diff(offsets["edge"])
    for index in np.flatnonzero((node_counts > MAX_NODES) | (arc_counts > 2 * MAX_EDGES))[:1]:
        check_size(f"graph {index + 1}", node_counts[index], (arc_counts[index] + 1) // 2)


def _sort_edges_by_graph(columns: dict[str, NumberFile], node_offsets: Array) -> None:
    endpoints = columns["edge_endpoints"]
    sources = endpoints.read_rows(0, endpoints.row_count)[:, 0]
    order = np.argsort(_find_graph_indices(sources, node_offsets), kind="stable")
    for kind, column in columns.items():
        if get_domain(kind) == "edge":
            column.reorder_rows(order)


def _partition_graphs(
    build_graphs: Callable[..., Iterator[Record]],
    columns: dict[str, NumberFile],
    offsets: dict[str, Array],
    id_file: File | None,
    extras_file: File | None,
) -> Iterator[DeferredPart]:
    element_offsets = offsets["node"] + offsets["edge"] // 2
    all_ids = id_file and (orjson.loads(line) for _, line in split_records(id_file))
    all_extras = extras_file and (line for _, line in split_records(extras_file))
    for start, stop in partition_offsets(element_offsets):
        rows = {
            kind: column.read_rows(*offsets[get_domain(kind)][[start, stop]])
            for kind, column in columns.items()
        }
        ids = all_ids and [next(all_ids, None) for _ in range(start, stop)]
        if ids and not all(isinstance(id, str) for id in ids):
            raise InvalidInput("the file of graph ids must have one quoted id per graph")
        read_records = partial(build_graphs, start, offsets["node"][start : stop + 1], rows, ids)
        if all_extras:
            if len(extras := list(islice(all_extras, stop - start))) < stop - start:
                raise InvalidInput("the file of graph extras must have one line per graph")
            read_records = partial(_restore_extras, read_records, extras)
        yield DeferredPart(
            read_records, estimate_part_fraction(element_offsets[stop] - element_offsets[start], stop - start)
        )


def _restore_extras(read_records: Callable[[], Iterator[Record]], lines: list[str]) -> Iterator[Record]:
    for record, line in zip(read_records(), lines, strict=True):
        yield (
            record if isinstance(record, Reject) else parse_record(record.origin, _merge_extras, record, line)
        )


def _merge_extras(graph: Graph, line: str) -> Graph:
    extras = dict(values.loads(line))
    graph.categorical |= extras.get("categorical") is True
    graph.node_ids = extras.get("node_ids")
    graph.node_attributes |= extras.get("node_attributes", {})
    graph.edge_attributes |= extras.get("edge_attributes", {})
    graph.metadata |= extras.get("metadata", {})
    return validate_json_graph(graph)


def _build_graphs(
    origin: str,
    name: str,
    directed: bool,
    first_graph: int,
    node_offsets: Array,
    rows: dict[str, Array],
    ids: list[str] | None,
) -> Iterator[Record]:
    edge_values = [rows[kind] for kind in ("edge_labels", "edge_attributes") if kind in rows]
    edges = _deduplicate_edges(rows["edge_endpoints"], edge_values, node_offsets, directed)
    node_columns, edge_columns, graph_columns = (
        [
            (attribute, convert_rows(kind, rows[kind][selection]))
            for kind, attribute in ATTRIBUTE_BY_FILE.items()
            if kind in rows and get_domain(kind) == domain
        ]
        for domain, selection in (("node", slice(None)), ("edge", edges.rows), ("graph", slice(None)))
    )
    node_starts = (node_offsets - node_offsets[0]).tolist()
    categorical = "node_labels" in rows or "edge_labels" in rows
    for index in range(len(node_starts) - 1):
        number = first_graph + index + 1
        graph_origin = f"{origin}, graph {number}"
        if index in edges.crossing:
            yield Reject(graph_origin, f"edge {edges.crossing[index]} ends in another graph")
            continue
        node_start, node_stop = node_starts[index], node_starts[index + 1]
        edge_start, edge_stop = edges.offsets[index], edges.offsets[index + 1]
        yield Graph(
            ids[index] if ids else f"{name}/{number}",
            node_stop - node_start,
            edges.endpoints[edge_start:edge_stop],
            node_attributes={key: column[node_start:node_stop] for key, column in node_columns},
            edge_attributes={key: column[edge_start:edge_stop] for key, column in edge_columns},
            metadata={key: column[index] for key, column in graph_columns},
            directed=directed,
            multigraph=index in edges.multigraphs,
            categorical=categorical,
            named=bool(ids),
            origin=graph_origin,
        )


def _deduplicate_edges(arcs: Array, edge_values: list[Array], node_offsets: Array, directed: bool) -> _Edges:
    """Merge the rows that have the same endpoints and are equal in each array of `edge_values`."""
    if not len(arcs):
        return _Edges(np.empty(0, int), [0] * len(node_offsets), np.empty((0, 2), np.int32), {}, set())
    graphs = _find_graph_indices(arcs[:, 0], node_offsets)
    is_crossing = (arcs[:, 1] <= node_offsets[graphs]) | (arcs[:, 1] > node_offsets[graphs + 1])
    crossing = {int(graphs[row]): "({}, {})".format(*arcs[row]) for row in np.flatnonzero(is_crossing)[::-1]}
    keys = np.where(is_crossing, -1, encode_node_pairs(arcs, directed))
    _, first_rows, key_indices = np.unique(keys, return_index=True, return_inverse=True)
    is_first = np.zeros(len(keys), bool)
    is_first[first_rows] = True
    parallel_rows = _find_parallel_rows(first_rows[key_indices], edge_values)
    is_first[parallel_rows] = True
    multigraphs = set(graphs[parallel_rows].tolist())
    rows = np.flatnonzero(is_first)
    graphs = graphs[rows]
    endpoints = arcs.take(rows, axis=0) - (node_offsets[graphs, None] + 1).astype(np.int32)
    offsets = np.searchsorted(graphs, np.arange(len(node_offsets))).tolist()
    return _Edges(rows, offsets, endpoints, crossing, multigraphs)


def _find_parallel_rows(first_rows: Array, edge_values: list[Array]) -> Array:
    """Return the rows whose values differ from those of every earlier row with the same endpoints.

    `first_rows[i]` is the first row with the endpoints of row i.
    """
    if not edge_values:
        return np.empty(0, int)
    # Bit patterns make NaN equal to itself, and adding 0 turns -0.0 into 0.0.
    bits = np.hstack([(column + 0).view(np.int64) for column in edge_values])
    rows = np.flatnonzero((bits != bits[first_rows]).any(axis=1))
    return rows[np.unique(np.column_stack([first_rows[rows], bits[rows]]), axis=0, return_index=True)[1]]


def convert_rows(kind: str, rows: Array) -> list[Any]:
    """Return a list per row, or a number if the file has one column and does not hold feature vectors."""
    is_scalar = rows.shape[1] == 1 and ATTRIBUTE_BY_FILE[kind] != "x"
    column: list[Any] = (rows[:, 0] if is_scalar else rows).tolist()
    return column
