"""GXL, as in the IAM graph database."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from indexer.formats.build import Attributes, EdgeColumns, build_from_columns
from indexer.formats.files import File
from indexer.formats.graph_files import markup
from indexer.formats.options import ReadOptions
from indexer.formats.source import Record
from indexer.graph.graph import Graph, rows_to_columns
from indexer.graph.values import ABSENT


def read_graphs(file: File, options: ReadOptions) -> Iterator[Record]:
    return markup.read_graph_elements(file, "gxl", lambda root: None, _convert_graph)


def _convert_graph(element: Element, _: None, id: str) -> Graph:
    """Convert a graph. If all nodes have a numeric `x` and `y`, the two are also the vector `xy`."""
    markup.reject_descendant(element, "rel", "hyperedges are not supported")
    nodes, edges = list(element.iter("node")), list(element.iter("edge"))
    sources, targets = markup.get_required(edges, "from"), markup.get_required(edges, "to")
    defaults = {
        edge: _is_directed(nested) for nested in element.iter("graph") for edge in nested.findall("edge")
    }
    directions = [
        markup.parse_boolean(text) if (text := edge.get("isdirected")) else defaults.get(edge, True)
        for edge in edges
    ]
    graph = build_from_columns(
        id,
        markup.get_required(nodes, "id"),
        rows_to_columns(list(map(_read_attributes, nodes))),
        EdgeColumns(sources, targets, rows_to_columns(list(map(_read_attributes, edges)))),
        directions or _is_directed(element),
    )
    graph.metadata = _read_attributes(element)
    xs, ys = (graph.node_attributes.get(axis, [ABSENT]) for axis in "xy")
    if all(isinstance(coordinate, int | float) for coordinate in xs + ys):
        graph.node_attributes.setdefault("xy", list(map(list, zip(xs, ys, strict=True))))
    return graph


def _is_directed(graph: Element) -> bool:
    return not graph.get("edgemode", "directed").endswith("undirected")


def _read_attributes(element: Element) -> Attributes:
    return {attr.attrib["name"]: _parse_value(attr[-1]) for attr in element.findall("attr") if len(attr)}


def _parse_value(element: Element) -> Any:
    if element.tag in ("seq", "set", "bag", "tup"):
        return list(map(_parse_value, element))
    return markup.parse_declared_value((element.text or "").strip(), element.tag.lower())
