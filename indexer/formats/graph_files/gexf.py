"""GEXF. networkx's reader supports neither mixed edges, nor lists, nor all of Gephi's versions."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from indexer.formats.build import Attributes, EdgeColumns, build_from_columns
from indexer.formats.files import File
from indexer.formats.graph_files import markup
from indexer.formats.options import ReadOptions
from indexer.formats.source import Record
from indexer.graph.graph import AttributeColumns, Graph, rows_to_columns

_QUOTED_ITEM = r"""\s*+(?:"((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)'|"""
_COMMA_SEPARATED_ITEM = re.compile(_QUOTED_ITEM + r"([^,]+))")
_ANY_SEPARATED_ITEM = re.compile(_QUOTED_ITEM + r"([^,;|]+))")
_VIZ_TAGS = ("position", "color", "size", "shape", "thickness")
_TIME_KEYS = frozenset(("start", "end", "startopen", "endopen", "timestamp", "timestamps", "intervals"))


def read_graphs(file: File, options: ReadOptions) -> Iterator[Record]:
    return markup.read_graph_elements(file, "gexf", lambda root: None, _convert_graph)


def _convert_graph(element: Element, _: None, id: str) -> Graph:
    """Convert all nodes and edges, whatever their lifetime. Times are kept as text."""
    is_dynamic = any(not _TIME_KEYS.isdisjoint(descendant.keys()) for descendant in element.iter())
    default_type = element.get("defaultedgetype", "undirected")
    nodes, edges = list(element.iter("node")), list(element.iter("edge"))
    sources, targets = markup.get_required(edges, "source"), markup.get_required(edges, "target")
    graph = build_from_columns(
        id,
        markup.get_required(nodes, "id"),
        _Schema(element, "node").read_columns(nodes, is_dynamic),
        EdgeColumns(sources, targets, _Schema(element, "edge").read_columns(edges, is_dynamic)),
        [edge.get("type", default_type) == "directed" for edge in edges] or default_type == "directed",
    )
    graph.metadata |= _get_time_bounds(element)
    return graph


class _Schema:
    """The attributes that a graph declares for its nodes or for its edges."""

    def __init__(self, graph: Element, domain: str) -> None:
        self._declarations: dict[str | None, tuple[str, str]] = {"weight": ("weight", "double")}
        self._defaults: Attributes = {"weight": 1.0} if domain == "edge" else {}
        elements = graph.findall(f"attributes[@class='{domain}']/attribute")
        for id, element in zip(markup.get_required(elements, "id"), elements, strict=True):
            name, type_name = element.get("title", id), element.get("type", "string")
            self._declarations[id] = name, type_name
            if default := element.findtext("default"):
                self._defaults[name] = _parse_value(element, name, default, type_name)

    def read_columns(self, elements: list[Element], is_dynamic: bool) -> AttributeColumns:
        rows = list(map(self._read_attributes, elements))
        if is_dynamic:
            for element, row in zip(elements, rows, strict=True):
                self._add_time_attributes(element, row)
        return rows_to_columns(rows)

    def _add_time_attributes(self, element: Element, attributes: Attributes) -> None:
        time_attributes = {
            "spells": _read_spells(element),
            "dynamic_values": self._read_dynamic_values(element),
        }
        for name, value in time_attributes.items():
            if value and name in attributes:
                message = f"the attribute title {name!r} is reserved for the {element.tag}'s time data"
                raise markup.MarkupError(message, element)
            if value:
                attributes[name] = value

    def _read_dynamic_values(self, element: Element) -> dict[str, list[Attributes]]:
        """Return all values, with their time bounds, of each attribute that has a time-bounded value."""
        items = [(item, *self._read_value(element, item)) for item in element.iterfind("attvalues/*")]
        items += [
            (item, f"viz:{item.tag}", _read_viz(element, item)) for item in element if item.tag in _VIZ_TAGS
        ]
        series: dict[str, list[Attributes]] = {}
        for item, name, value in items:
            series.setdefault(name, []).extend(
                {"value": value} | spell for spell in _read_spells(item) or [{}]
            )
        return {name: entries for name, entries in series.items() if any(len(entry) > 1 for entry in entries)}

    def _read_value(self, element: Element, item: Element) -> tuple[str, Any]:
        """Return the attribute name and the value of the `attvalue` `item`."""
        key = item.get("for") or item.get("id")
        if key not in self._declarations:
            raise markup.build_value_error(element, "for", key, "a declared attribute")
        name, type_name = self._declarations[key]
        return name, _parse_value(element, name, item.get("value"), type_name)

    def _read_attributes(self, element: Element) -> Attributes:
        attributes = self._defaults.copy()
        for name in ("label", "kind", "weight"):
            if (text := element.get(name)) is not None:
                attributes[name] = _parse_number(element, name, text) if name == "weight" else text
        for child in element:
            if child.tag == "attvalues":
                for item in child:
                    name, value = self._read_value(element, item)
                    attributes[name] = value
                    if name == "Weight" and (item.get("for") or item.get("id")) == "weight":
                        attributes["weight"] = value  # Gephi's dynamic weight
            elif child.tag in _VIZ_TAGS:
                attributes["viz"] = attributes.get("viz", {}) | {child.tag: _read_viz(element, child)}
        return attributes


def _get_time_bounds(element: Element) -> Attributes:
    return {name: text for name, text in element.items() if name in _TIME_KEYS}


def _read_spells(element: Element) -> list[Attributes]:
    """Return the time bounds of `element` and of its spells, which GEXF 1.1 calls slices."""
    spells = [element, *element.iterfind("spells/spell"), *element.iterfind("slices/slice")]
    return list(filter(None, map(_get_time_bounds, spells)))


def _read_viz(owner: Element, element: Element) -> Attributes:
    return {
        name: text
        if name in ("hex", "uri") or element.tag == "shape"
        else _parse_number(owner, element.tag, text)
        for name, text in element.items()
        if name not in _TIME_KEYS
    }


def _parse_value(owner: Element, name: str, text: str | None, type_name: str) -> Any:
    if text is None:
        raise markup.build_value_error(owner, name, text, type_name)
    if type_name.startswith("list"):
        return [
            markup.parse_declared_value(item, type_name.removeprefix("list")) for item in _split_list(text)
        ]
    return markup.parse_declared_value(text, type_name)


def _parse_number(owner: Element, name: str, text: str) -> float:
    """Parse a value that GEXF itself defines as a number."""
    try:
        return markup.parse_float(text)
    except ValueError, OverflowError:
        raise markup.build_value_error(owner, name, text, "double") from None


def _split_list(text: str) -> list[str]:
    """Split `[a, b]` of GEXF 1.3, or a list of earlier versions, delimited by `|`, `,` or `;`."""
    text = text.strip()
    pattern = _COMMA_SEPARATED_ITEM if text.startswith("[") and "," in text else _ANY_SEPARATED_ITEM
    items = pattern.findall(text.removeprefix("[").removesuffix("]"))
    return [re.sub(r"\\(.)", r"\1", double or single) or bare.strip() for double, single, bare in items]
