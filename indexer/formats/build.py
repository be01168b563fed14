"""Construction of graphs from nodes and edges that are identified by the user's ids."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from indexer.graph.graph import AttributeColumns, Graph, rows_to_columns
from indexer.graph.limits import check_size
from indexer.graph.values import ABSENT
from indexer.kernels import Array

type Attributes = dict[str, Any]

# Columns that record each edge's direction, as Gephi and Cytoscape export them.
_DIRECTION_COLUMNS: dict[str, dict[str, bool]] = {
    **{name: {"directed": True, "undirected": False, "mutual": False} for name in ("type", "direction")},
    "directed": {"true": True, "false": False, "1": True, "0": False, "yes": True, "no": False},
}


class ElementError(ValueError):
    """An error in the node or the edge at `index`."""

    def __init__(self, message: str, domain: str, index: int) -> None:
        super().__init__(message)
        self.domain, self.index = domain, index


class Edge(NamedTuple):
    source: Hashable
    target: Hashable
    attributes: Attributes
    directed: bool


class EdgeColumns(NamedTuple):
    sources: Sequence[Any]
    targets: Sequence[Any]
    attributes: AttributeColumns


def build_from_elements(
    id: str, nodes: list[tuple[Any, Attributes]], edges: list[Edge], directed: bool
) -> Graph:
    """Build a graph from declared nodes. `directed` applies only if there are no edges."""
    check_size("the graph", len(nodes), len(edges))
    sources, targets, rows, directions = zip(*edges, strict=True) if edges else ((), (), (), ())
    node_ids, node_attributes = [node for node, _ in nodes], rows_to_columns([row for _, row in nodes])
    columns = EdgeColumns(sources, targets, rows_to_columns(list(rows)))
    return build_from_columns(id, node_ids, node_attributes, columns, directions or directed)


def build_from_columns(
    id: str,
    node_ids: list[Any],
    node_attributes: AttributeColumns,
    edges: EdgeColumns,
    directions: bool | Sequence[bool],
) -> Graph:
    """Build a graph from declared nodes, with one direction for all edges or for each."""
    check_size("the graph", len(node_ids), len(edges.sources))
    edges, directed = _resolve_mixed_directions(edges, directions)
    pairs = index_edges(node_ids, edges.sources, edges.targets)
    multigraph = has_repeated_edges(pairs, directed)
    return Graph(
        id, len(node_ids), pairs, node_ids, node_attributes, edges.attributes, {}, directed, multigraph
    )


def build_from_endpoints(
    id: str,
    sources: Sequence[Any],
    targets: Sequence[Any],
    attributes: AttributeColumns,
    directed: bool,
    node_ids: list[Any] | None = None,
) -> Graph:
    """Build a graph from edge rows, merging redundant ones. `node_ids` defaults to the rows' endpoints."""
    check_size("the graph", 0, len(sources))
    node_ids = list_endpoint_ids(sources, targets) if node_ids is None else node_ids
    edges, directed = apply_direction_column(EdgeColumns(sources, targets, attributes), directed)
    graph = build_from_columns(id, node_ids, {}, edges, directed)
    if graph.multigraph:
        rows = _select_distinct_rows(graph)
        graph.edges = graph.edges[rows]
        graph.edge_attributes = {
            name: [column[row] for row in rows] for name, column in graph.edge_attributes.items()
        }
        graph.multigraph = has_repeated_edges(graph.edges, graph.directed)
    return graph


def apply_direction_column(edges: EdgeColumns, default: bool) -> tuple[EdgeColumns, bool]:
    """Remove a column of directions, if there is one. Return the edges and whether the graph is directed."""
    for name, column in edges.attributes.items():
        if meanings := _DIRECTION_COLUMNS.get(str(name).lower()):
            spellings = {str(value).lower() for value in column if value is not ABSENT}
            if spellings and spellings <= meanings.keys():
                del edges.attributes[name]
                directions = [meanings.get(str(value).lower(), default) for value in column]
                return _resolve_mixed_directions(edges, directions)
    return edges, default


def _resolve_mixed_directions(
    edges: EdgeColumns, directions: bool | Sequence[bool]
) -> tuple[EdgeColumns, bool]:
    """If any edge is directed, add the reverse of each undirected one."""
    if isinstance(directions, bool):
        return edges, directions
    if all(directions) or not any(directions):
        return edges, any(directions)
    sources, targets, attributes = edges
    rows = [row for row, directed in enumerate(directions) if not directed and sources[row] != targets[row]]
    return EdgeColumns(
        [*sources, *(targets[row] for row in rows)],
        [*targets, *(sources[row] for row in rows)],
        {name: column + [column[row] for row in rows] for name, column in attributes.items()},
    ), True


def _select_distinct_rows(graph: Graph) -> list[int]:
    """Return the edge rows to keep. Rows with equal endpoints and attributes are one edge.

    If a numeric attribute may be a weight, merging would lose weight, so a row is redundant only as the
    mirror image of an undirected edge.
    """
    columns = graph.edge_attributes
    pairs = encode_node_pairs(graph.edges, graph.directed)
    if not columns:
        return sorted(np.unique(pairs, return_index=True)[1].tolist())
    keys: list[Any] = list(
        zip(pairs.tolist(), *(map(repr, column) for column in columns.values()), strict=True)
    )
    if any(name != "label" and {int, float} & set(map(type, column)) for name, column in columns.items()):
        occurrences: Counter[Any] = Counter()
        for row, oriented_key in enumerate(zip(keys, graph.edges[:, 0].tolist(), strict=True)):
            occurrences[oriented_key] += 1
            keys[row] = keys[row], occurrences[oriented_key]
    first_rows: dict[Any, int] = {}
    return [row for row, key in enumerate(keys) if first_rows.setdefault(key, row) == row]


def validate_json_graph(graph: Graph) -> Graph:
    """Check the types of a graph's fields that were decoded from JSON, and return the graph."""
    attributes = graph.node_attributes, graph.edge_attributes
    if graph.node_count < 0:
        raise ValueError(f"the node count is negative: {graph.node_count}")
    if any(type(mapping) is not dict for mapping in (graph.metadata, *attributes)):
        raise ValueError("attributes and metadata must be JSON objects")
    id_columns = [column for column in (graph.node_ids, graph.edge_keys) if column is not None]
    if any(type(column) is not list for column in chain(id_columns, *map(dict.values, attributes))):
        raise ValueError("node ids, edge keys and attribute columns must be JSON arrays")
    try:
        keys = set(graph.edge_keys or ())
        _index_nodes(graph.node_ids or [])
    except TypeError:
        raise ValueError("a node id or an edge key cannot be an array or an object") from None
    if graph.edge_keys is not None and (None in keys or not graph.multigraph):
        raise ValueError("edge keys require a multigraph and cannot be null")
    return graph


def list_endpoint_ids(sources: Sequence[Any], targets: Sequence[Any]) -> list[Any]:
    """Return the distinct endpoints in order of first occurrence."""
    return list(dict.fromkeys(_interleave_endpoints(sources, targets)))


def encode_node_pairs(edges: Array, directed: bool) -> Array:
    """Return an integer per edge, equal for edges with the same endpoints."""
    edges = edges.astype(np.int64)
    sources, targets = edges[:, 0], edges[:, 1]
    if not directed:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    codes: Array = (sources << 32) + targets
    return codes


def has_repeated_edges(edges: Array, directed: bool) -> bool:
    """Return whether two edges have the same endpoints."""
    codes = encode_node_pairs(edges, directed)
    codes.sort()
    return bool(np.count_nonzero(codes[1:] == codes[:-1]))


def index_edges(node_ids: list[Any], sources: Sequence[Any], targets: Sequence[Any]) -> Array:
    """Return the edges as indices into `node_ids`, shape (m, 2)."""
    endpoints, indices = _interleave_endpoints(sources, targets), _index_nodes(node_ids)
    try:
        return np.fromiter(map(indices.__getitem__, endpoints), np.int32, len(endpoints)).reshape(-1, 2)
    except KeyError as error:
        index = next(index for index, node in enumerate(endpoints) if node not in indices) // 2
        raise ElementError(f"an edge names node {error}, which is not declared", "edge", index) from None


def _index_nodes(node_ids: list[Any]) -> dict[Any, int]:
    indices = dict(zip(node_ids, range(len(node_ids)), strict=True))
    if None in indices:
        raise ValueError(f"the node at position {indices[None] + 1} has a missing or null id")
    if len(indices) < len(node_ids):
        duplicate = next(node for index, node in enumerate(node_ids) if indices[node] != index)
        raise ElementError(f"node {duplicate!r} is listed twice", "node", indices[duplicate])
    return indices


def _interleave_endpoints(sources: Sequence[Any], targets: Sequence[Any]) -> list[Any]:
    endpoints = [None] * (2 * len(sources))
    endpoints[::2], endpoints[1::2] = sources, targets
    return endpoints
