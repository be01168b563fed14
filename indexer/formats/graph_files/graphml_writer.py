"""Export to GraphML, without loss."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from indexer.errors import InvalidInput
from indexer.formats.build import Attributes
from indexer.formats.graph_files.graphml import EXTRAS_PREFIX, JSON_KEY_DESCRIPTION
from indexer.formats.source import translate_parser_errors
from indexer.graph import values
from indexer.graph.graph import Graph, columns_to_rows

_TYPE_NAMES = {bool: "boolean", int: "long", float: "double", str: "string"}
_ILLEGAL_CHARACTER = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_quote_id = lru_cache(1 << 12)(quoteattr)

type _KeyNumbers = dict[tuple[str, str, str], int]
"""By domain, attribute name and type."""


def write_graphs(graphs: Iterable[Graph], path: Path) -> None:
    """Write one document. Its keys come first but are known last, so the graphs are buffered on disk."""
    keys: _KeyNumbers = {}
    with tempfile.TemporaryFile(dir=path.parent) as body, path.open("wb") as stream:
        for graph in graphs:
            with translate_parser_errors(graph.name):
                text = "\n".join(_format_graph(graph, keys))
                if illegal := _ILLEGAL_CHARACTER.search(text):
                    raise InvalidInput(f"XML cannot hold the character {illegal[0]!r}; use jsonl or parquet")
            body.write(text.encode())
        stream.write(b'<?xml version="1.0" encoding="UTF-8"?>\n')
        stream.write(b'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        for (domain, name, type_name), number in keys.items():
            description = f"<desc>{JSON_KEY_DESCRIPTION}</desc>" if type_name == "json" else ""
            declared_type = "string" if type_name == "json" else type_name
            declaration = (
                f'id="d{number}" for="{domain}" attr.name={quoteattr(name)} attr.type="{declared_type}"'
            )
            stream.write(f"<key {declaration}>{description}</key>\n".encode())
        body.seek(0)
        shutil.copyfileobj(body, stream)
        stream.write(b"</graphml>\n")


def _format_graph(graph: Graph, keys: _KeyNumbers) -> Iterator[str]:
    ids = [str(node) for node in graph.nodes]
    if len(set(ids)) < len(ids):
        raise InvalidInput("two node ids are equal as text, which GraphML's ids are; use jsonl or parquet")
    extras = {
        "id": graph.id,
        "categorical": graph.categorical,
        "multigraph": graph.multigraph,
        "ids": [[id, node] for id, node in zip(ids, graph.nodes, strict=True) if id != node],
        "keys": graph.edge_keys,
    }
    yield f'<graph id={quoteattr(graph.id)} edgedefault="{"directed" if graph.directed else "undirected"}">'
    yield f"<desc>{EXTRAS_PREFIX}{escape(values.dumps(extras).decode())}</desc>"
    yield _format_attributes("graph", graph.metadata, keys)
    ids = list(map(_quote_id, ids))
    for id, row in zip(ids, columns_to_rows(graph.node_attributes, graph.node_count), strict=True):
        yield f"<node id={id}>{_format_attributes('node', row, keys)}</node>"
    edge_rows = columns_to_rows(graph.edge_attributes, len(graph.edges))
    for (source, target), row in zip(graph.edges.tolist(), edge_rows, strict=True):
        data = _format_attributes("edge", row, keys)
        yield f"<edge source={ids[source]} target={ids[target]}>{data}</edge>"
    yield "</graph>\n"


def _format_attributes(domain: str, attributes: Attributes, keys: _KeyNumbers) -> str:
    elements = ""
    for name, value in attributes.items():
        value = value.item() if isinstance(value, np.generic) else value
        type_name = _TYPE_NAMES.get(type(value), "json")
        if (domain, name, type_name) not in keys:
            if not isinstance(name, str) or not name or _ILLEGAL_CHARACTER.search(name):
                raise InvalidInput(f"GraphML cannot hold the attribute name {name!r}; use jsonl or parquet")
            keys[domain, name, type_name] = len(keys)
        text = values.dumps(value).decode() if type_name in ("json", "boolean") else str(value)
        text = escape(text, {"\r": "&#13;"}) if type_name in ("json", "string") else text
        elements += f'<data key="d{keys[domain, name, type_name]}">{text}</data>'
    return elements
