"""GraphML. networkx's reader omits defaults, and supports neither mixed edges nor streaming."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from indexer.errors import InvalidInput
from indexer.formats.build import Attributes, EdgeColumns, build_from_columns, validate_json_graph
from indexer.formats.files import File
from indexer.formats.graph_files import markup
from indexer.formats.options import ReadOptions
from indexer.formats.source import Record
from indexer.graph import values
from indexer.graph.graph import AttributeColumns, Graph, rows_to_columns

JSON_KEY_DESCRIPTION = "indexer: JSON"
"""The `desc` of a key whose values are JSON."""
EXTRAS_PREFIX = "indexer: "
"""Starts the `desc` of a graph that holds its id, its kind, and the node ids that are not text."""


class _Key(NamedTuple):
    name: str | None
    """None for yEd's drawing data."""
    type_name: str
    parse: markup.ValueParser


class _Schema(NamedTuple):
    keys: dict[str | None, _Key]
    defaults: dict[str, Attributes]
    """By domain."""


def read_graphs(file: File, options: ReadOptions) -> Iterator[Record]:
    return markup.read_graph_elements(file, "graphml", _parse_schema, _convert_graph)


def _parse_schema(root: Element) -> _Schema:
    schema, elements = _Schema({}, {"graph": {}, "node": {}, "edge": {}}), root.findall("key")
    for id, element in zip(markup.get_required(elements, "id"), elements, strict=True):
        name = None if "yfiles.type" in element.attrib else element.get("attr.name", id)
        if element.findtext("desc") == JSON_KEY_DESCRIPTION:
            key = _Key(name, "JSON", values.loads)
        else:
            type_name = element.get("attr.type", "string")
            key = _Key(name, type_name, markup.VALUE_PARSERS.get(type_name, str))
        schema.keys[id] = key
        if name and (default := element.findtext("default")):
            for domain, defaults in schema.defaults.items():
                if element.get("for", "all") in (domain, "all"):
                    _set_value(defaults, element, key, default)
    return schema


def _convert_graph(element: Element, schema: _Schema, id: str) -> Graph:
    """Convert a graph, with the nodes and edges of the graphs nested in it."""
    markup.reject_descendant(element, "hyperedge", "hyperedges are not supported")
    markup.reject_descendant(
        element, "locator", "a <locator> refers to content in another file, which is not read"
    )
    nodes, edges = list(element.iter("node")), list(element.iter("edge"))
    edge_attributes = _read_columns(edges, schema)
    if any(edge_ids := [edge.get("id") for edge in edges]):
        edge_attributes = {"id": [values.ABSENT if id is None else id for id in edge_ids]} | edge_attributes
    sources, targets = markup.get_required(edges, "source"), markup.get_required(edges, "target")
    graph = build_from_columns(
        id,
        markup.get_required(nodes, "id"),
        _read_columns(nodes, schema),
        EdgeColumns(sources, targets, edge_attributes),
        _read_directions(element, edges),
    )
    graph.metadata = _read_attributes(element, schema)
    if (description := element.findtext("desc", "")).startswith(EXTRAS_PREFIX):
        extras = values.loads(description.removeprefix(EXTRAS_PREFIX))
        graph.id, graph.categorical = extras["id"], bool(extras["categorical"])
        graph.multigraph, original_ids = bool(extras["multigraph"]), dict(extras["ids"])
        graph.node_ids = [original_ids.get(node, node) for node in graph.nodes]
        graph.edge_keys = None if extras["keys"] is None else list(extras["keys"])
        validate_json_graph(graph)
    return graph


def _read_directions(element: Element, edges: list[Element]) -> bool | list[bool]:
    """An edge without `directed` has the `edgedefault` of the graph that contains it."""
    default = element.get("edgedefault") == "directed"
    overrides = {
        edge: nested.get("edgedefault") == "directed"
        for nested in element.iter("graph")
        if nested is not element and "edgedefault" in nested.attrib
        for edge in nested.findall("edge")
    }
    for edge in edges:
        if (text := edge.get("directed")) is not None:
            try:
                overrides[edge] = markup.parse_boolean(text)
            except ValueError:
                raise markup.build_value_error(edge, "directed", text, "boolean") from None
    return [overrides.get(edge, default) for edge in edges] if overrides else default


def _read_columns(elements: list[Element], schema: _Schema) -> AttributeColumns:
    if (columns := _read_uniform_columns(elements, schema)) is not None:
        return columns
    return rows_to_columns([_read_attributes(element, schema) for element in elements])


def _read_uniform_columns(elements: list[Element], schema: _Schema) -> AttributeColumns | None:
    """Convert column by column if all elements have the same keys with valid values, as most files do."""
    widths = set(map(len, elements))
    if len(widths) != 1 or schema.defaults[elements[0].tag]:
        return None
    columns: AttributeColumns = {}
    for index in range(widths.pop()):
        cells = [element[index] for element in elements]
        key_ids, texts = {cell.get("key") for cell in cells}, [cell.text for cell in cells]
        key = schema.keys.get(key_ids.pop())
        if key_ids or key is None or key.name is None or None in texts:
            return None
        try:
            columns[key.name] = list(map(key.parse, texts))  # type: ignore[arg-type]
        except ValueError, OverflowError, InvalidInput:
            return None
    return columns


def _read_attributes(element: Element, schema: _Schema) -> Attributes:
    attributes = schema.defaults[element.tag].copy()
    for data in element.findall("data"):
        if (key := schema.keys.get(data.get("key"))) is None:
            raise markup.build_value_error(element, "key", data.get("key"), "a declared key")
        if key.name is not None:
            _set_value(attributes, element, key, data.text or "")
        elif label := data.findtext(f".//{element.tag.title()}Label"):
            attributes["label"] = label
    return attributes


def _set_value(attributes: Attributes, element: Element, key: _Key, text: str) -> None:
    if key.name is None or not (key.parse is str or text.strip()):
        return
    try:
        is_json = key.parse is values.loads
        attributes[key.name] = (
            key.parse(text) if is_json else markup.parse_declared_value(text, key.type_name)
        )
    except ValueError, InvalidInput:
        raise markup.build_value_error(element, key.name, text, key.type_name) from None
