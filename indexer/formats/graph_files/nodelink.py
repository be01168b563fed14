"""JSON: node-link documents of networkx and D3, JSON Lines, Cytoscape's elements and karateclub's edges."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from indexer.formats.build import (
    EdgeColumns,
    apply_direction_column,
    build_from_endpoints,
    has_repeated_edges,
    index_edges,
    validate_json_graph,
)
from indexer.formats.files import File
from indexer.formats.graph_files import cytoscape
from indexer.formats.graph_files.json_text import parse_json
from indexer.formats.options import ReadOptions
from indexer.formats.source import DeferredPart, Record, parse_record
from indexer.formats.text import batch_text_records, split_records
from indexer.graph import values
from indexer.graph.graph import AttributeColumns, Graph, rows_to_columns
from indexer.graph.limits import check_size

NAME_ESCAPE = "\\"  # prefixes an attribute name that the format reserves
_RESERVED_KEYS = {
    "id",
    "directed",
    "multigraph",
    "categorical",
    "graph",
    "nodes",
    "edges",
    "links",
    "features",
}


def read_graphs(file: File, options: ReadOptions) -> Iterator[Record]:
    """Read one graph, an array of graphs, or an object of graphs by id."""
    document, directed = parse_json(file.read_utf8()), bool(options.directed)
    if is_graph(document):
        yield parse_record(file.origin, from_document, document, file.name, directed)
    elif isinstance(document, dict) and "nodes" not in document:
        for id, item in document.items():
            item = {"edges": item} if isinstance(item, list) else item
            yield parse_record(f"{file.origin}, graph {id!r}", from_document, item, id, directed)
    elif isinstance(document, list):
        for position, item in enumerate(document, 1):
            origin = f"{file.origin}, item {position}"
            yield parse_record(origin, _convert_item, item, f"{file.name}/{position}", directed)
    else:
        raise ValueError('expected an object with "edges", "links" or "elements", or several such objects')


def read_parts(file: File, options: ReadOptions) -> Iterator[DeferredPart]:
    parse = partial(_parse_line, bool(options.directed))
    return batch_text_records(file, split_records(file), parse, characters_per_element=25)


def _parse_line(directed: bool, line: str, default_id: str) -> Graph:
    return _convert_item(parse_json(line.encode()), default_id, directed)


def _convert_item(document: Any, default_id: str, directed: bool) -> Graph:
    graph = from_document(document, default_id, directed)
    graph.named = isinstance(document, dict) and document.get("id") is not None
    return graph


def is_graph(document: Any) -> bool:
    return _is_node_link(document) or cytoscape.is_network(document)


def _is_node_link(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("edges", document.get("links")), list)


def from_document(document: Any, id: str, directed: bool = False) -> Graph:
    """Convert one graph. Its metadata is the object `graph`, and any keys that the format does not use."""
    if cytoscape.is_network(document):
        document = cytoscape.to_node_link(document)
    elif not _is_node_link(document):
        raise ValueError('expected an object with an array of "edges" or "links"')
    id = id if document.get("id") is None else str(document["id"])
    edges, directed = document.get("edges", document.get("links")), document.get("directed", directed)
    if not isinstance(directed, bool):
        raise ValueError(f'"directed" must be true or false, not {directed!r:.40}')
    edge_types = set(map(type, edges))
    if edge_types <= {list} and (edges or "nodes" not in document):
        graph = _convert_edge_arrays(id, document, edges, directed)
    elif all(issubclass(cls, dict) for cls in edge_types):
        graph = _convert_edge_objects(id, document, edges, directed)
    else:
        raise ValueError('expected each edge to be an array, or an object with a "source" and a "target"')
    other_fields = {key: value for key, value in document.items() if key not in _RESERVED_KEYS}
    graph.metadata = other_fields | dict(document.get("graph") or {})
    graph.categorical |= document.get("categorical") is True
    return graph


def _convert_edge_objects(id: str, document: dict[str, Any], edges: list[Any], directed: bool) -> Graph:
    """Nodes without an `id` are identified by their index, or in D3 by `name`."""
    if (nodes := document.get("nodes")) is None:
        raise ValueError('expected "nodes", or edges that are all arrays')
    if isinstance(nodes, dict):  # JSON Graph Format
        nodes = [{**attributes, "id": node} for node, attributes in nodes.items()]
    if set(map(type, nodes)) != {dict}:
        nodes = [node if isinstance(node, dict) else {"id": node} for node in nodes]
    check_size("the graph", len(nodes), len(edges))
    node_columns, edge_columns = rows_to_columns(nodes), rows_to_columns(edges)
    sources, targets = (_pop_ids(edge_columns, "edge", end) if edges else [] for end in ("source", "target"))
    if "id" in node_columns:
        node_ids = _pop_ids(node_columns, "node", "id")
    elif edges and isinstance(sources[0], str):
        node_ids = _pop_ids(node_columns.copy(), "node", "name")
    else:
        node_ids = list(range(len(nodes)))
    if edges and _links_by_index(document, node_ids, sources, targets):
        sources, targets = ([node_ids[index] for index in indices] for indices in (sources, targets))
    columns = EdgeColumns(sources, targets, edge_columns)
    if "directed" not in document:
        columns, directed = apply_direction_column(columns, directed)
    pairs, edge_columns = index_edges(node_ids, columns.sources, columns.targets), columns.attributes
    multigraph = (
        document["multigraph"] is True if "multigraph" in document else has_repeated_edges(pairs, directed)
    )
    keys = _pop_ids(edge_columns, "edge", "key") if multigraph and "key" in edge_columns else None
    attributes = _unescape_names(node_columns), _unescape_names(edge_columns)
    graph = Graph(id, len(node_ids), pairs, node_ids, *attributes, {}, directed, multigraph, keys)
    return graph if keys is None else validate_json_graph(graph)


def _links_by_index(
    document: dict[str, Any], node_ids: list[Any], sources: list[Any], targets: list[Any]
) -> bool:
    """Return whether endpoints are indices into the nodes, as D3 3 and networkx 1 wrote them."""
    is_networkx_1 = isinstance(document.get("graph"), list)
    if type(sources[0]) is not int or not (is_networkx_1 or {int, float}.isdisjoint(map(type, node_ids))):
        return False
    endpoints = sources + targets
    if not all(type(index) is int and 0 <= index < len(node_ids) for index in endpoints):
        return False
    texts = {index: str(index) for index in endpoints}
    if not is_networkx_1 and {*texts.values()} <= {*node_ids} and any(node_ids[i] != texts[i] for i in texts):
        raise ValueError('numeric "source" and "target" may be indices or the ids that are text; quote them')
    return True


def _pop_ids(columns: AttributeColumns, domain: str, name: str) -> list[Any]:
    """Remove a column of ids and return it, with arrays as tuples."""
    ids = columns.pop(name, [values.ABSENT])
    types = set(map(type, ids))
    if type(values.ABSENT) in types:
        raise ValueError(f'{domain} {ids.index(values.ABSENT) + 1} has no "{name}"')
    if dict in types:
        raise ValueError(f'{domain} {list(map(type, ids)).index(dict) + 1}: "{name}" cannot be an object')
    return list(map(_freeze_id, ids)) if list in types else ids


def _convert_edge_arrays(id: str, document: dict[str, Any], edges: list[Any], directed: bool) -> Graph:
    """Convert edges that are arrays, with karateclub's node labels in `features`."""
    labels, node_ids = dict(document.get("features") or {}), document.get("nodes")
    if labels:  # the keys of a JSON object are text, whatever the type of the endpoints
        ids_by_text = {str(node): node for edge in edges for node in edge[:2]}
        node_ids = [ids_by_text.get(key, int(key) if key.isdecimal() else key) for key in labels]
    graph = from_edge_tuples(edges, id, directed, None if node_ids is None else list(node_ids))
    if labels:
        graph.node_attributes, graph.categorical = {"label": list(labels.values())}, True
    return graph


def from_edge_tuples(
    edges: Sequence[Any], id: str, directed: bool = False, node_ids: list[Any] | None = None
) -> Graph:
    """Convert edges that are (source, target), or all (source, target, weight or attributes)."""
    check_size("the graph", 0, len(edges))
    if set(map(len, edges)) not in ({2}, {3}, set()):
        raise ValueError("edges must all be (source, target) or all (source, target, weight)")
    sources, targets, *extra = zip(*edges, strict=True) if edges else ((), ())
    attributes = {"weight": list(extra[0])} if extra else {}
    if extra and all(isinstance(value, dict) for value in extra[0]):
        attributes = rows_to_columns(list(extra[0]))
    return build_from_endpoints(id, sources, targets, attributes, directed, node_ids)


def _freeze_id(id: Any) -> Any:
    return tuple(map(_freeze_id, id)) if type(id) is list else id


def _unescape_names(columns: AttributeColumns) -> AttributeColumns:
    return {
        name.removeprefix(NAME_ESCAPE) if isinstance(name, str) else name: column
        for name, column in columns.items()
    }
