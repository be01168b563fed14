"""GML. networkx's reader takes `1e-05` for 1, and rejects `NaN` and undeclared parallel edges."""

import html.entities
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from indexer.formats.build import (
    Attributes,
    EdgeColumns,
    apply_direction_column,
    build_from_columns,
    validate_json_graph,
)
from indexer.formats.files import File
from indexer.formats.graph_files.tokens import END, TokenStream, check_depth
from indexer.formats.options import ReadOptions
from indexer.formats.source import Record, parse_record
from indexer.graph.graph import AttributeColumns, Graph, rows_to_columns
from indexer.graph.limits import check_size
from indexer.graph.values import ABSENT

_TOKEN = re.compile(r'#.*|("[^"]*"|[^\s\[\]"]+|\S)')
_NUMBER = re.compile(r"(?i)[-+]?(?:(\d++)|(?:\d++\.?\d*+|\.\d+)(?:e[-+]?\d+)?|inf|infinity|nan)")
_ENTITY = re.compile(r"&(?:#(\d{1,7})|#x([0-9a-fA-F]{1,6})|\w+);")
_KEYS_WITH_BARE_TEXT = ("id", "label", "source", "target")
_LIST_MARKER = "_networkx_list_start"  # precedes the only item of a list


def read_graphs(file: File, options: ReadOptions) -> Iterator[Record]:
    yield parse_record(file.origin, _parse_graph, file.read_text(), file.name)


def _parse_graph(text: str, id: str) -> Graph:
    """Parse a graph. Nodes are identified by `id`, as `label` may be missing or shared."""
    check_size(
        "the graph", *(sum(1 for _ in re.finditer(rf"{kind}\s*\[", text)) for kind in ("node", "edge"))
    )
    fields = _parse_fields(TokenStream(text, _TOKEN), END, 0).get("graph")
    if not isinstance(fields, dict):
        raise ValueError("expected exactly one 'graph [ ... ]'")
    nodes, edges = _pop_columns(fields, "node", "id"), _pop_columns(fields, "edge", "source", "target")
    edge_columns = EdgeColumns(edges.pop("source", []), edges.pop("target", []), edges)
    if (directed := fields.pop("directed", None)) is None:  # Gephi marks each edge of a mixed graph
        edge_columns, directed = apply_direction_column(edge_columns, False)
    graph = build_from_columns(
        id, nodes.pop("id", []), nodes, edge_columns, _parse_flag("directed", directed)
    )
    graph.multigraph |= _parse_flag("multigraph", fields.pop("multigraph", 0))
    if graph.multigraph and ABSENT not in graph.edge_attributes.get("key", [ABSENT]):
        graph.edge_keys = graph.edge_attributes.pop("key")
    graph.metadata = fields
    return validate_json_graph(graph)


def _parse_flag(name: str, value: Any) -> bool:
    if (spelling := str(value).lower()) not in ("0", "1", "false", "true"):
        raise ValueError(f"attribute {name!r}: expected 0 or 1, found {value!r:.40}")
    return spelling in ("1", "true")


def _pop_columns(graph: Attributes, domain: str, *required: str) -> AttributeColumns:
    rows = graph.pop(domain, [])
    rows = rows if isinstance(rows, list) else [rows]
    for position, row in enumerate(rows, 1):
        for name in required:
            if not isinstance(row, dict) or not isinstance(row.get(name), int | str | float):
                raise ValueError(f"{domain} {position} must have exactly one {name!r}")
    return rows_to_columns(rows)


def _parse_fields(tokens: TokenStream, terminator: str, depth: int) -> Attributes:
    """Parse keys and values up to `terminator`. The values of a repeated key form a list."""
    check_depth(depth)
    fields: Attributes = {}
    repeated: set[str] = set()
    while tokens.current != terminator:
        if not tokens.current.isidentifier():
            raise tokens.build_error("a key or ']'" if terminator else "a key")
        key = tokens.pop_token()
        if tokens.current == "[":
            tokens.pop_token()
            value: Any = _parse_fields(tokens, "]", depth + 1)
        elif (value := _parse_scalar(tokens.current)) is None:
            if key not in _KEYS_WITH_BARE_TEXT or not tokens.current.isidentifier():
                raise tokens.build_error(f"a number, a string or a list for attribute {key!r}")
            value = tokens.current
        tokens.pop_token()
        if key not in fields:
            fields[key] = value
        elif key in repeated:
            fields[key].append(value)
        else:
            fields[key] = [value] if fields[key] == _LIST_MARKER else [fields[key], value]
            repeated.add(key)
    return fields


def _parse_scalar(token: str) -> Any:
    """Return the value of a number or a string, or None for any other token."""
    if len(token) < 2 or token[0] != '"':
        return _parse_number(token)
    if token in ('"[]"', '"()"'):  # networkx's empty list and tuple
        return [] if token == '"[]"' else ()
    return _ENTITY.sub(_decode_entity, token[1:-1]) if "&" in token else token[1:-1]


@lru_cache(1 << 12)
def _parse_number(token: str) -> int | float | None:
    match = _NUMBER.fullmatch(token)
    return None if match is None else int(token) if match[1] else float(token)


def _decode_entity(match: re.Match[str]) -> str:
    if match[1] or match[2]:
        return chr(int(match[1]) if match[1] else int(match[2], 16))
    return html.entities.html5.get(match[0][1:], match[0])
