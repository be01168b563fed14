"""Export to node-link JSON, without loss."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import orjson

from indexer.formats.graph_files.nodelink import NAME_ESCAPE
from indexer.formats.source import translate_parser_errors
from indexer.graph import values
from indexer.graph.graph import AttributeColumns, Graph, columns_to_rows


def _escape_names(columns: AttributeColumns, reserved: tuple[str, ...]) -> AttributeColumns:
    conflicts = {name for name in columns if name in reserved or str(name).startswith(NAME_ESCAPE)}
    return {NAME_ESCAPE + name if name in conflicts else name: column for name, column in columns.items()}


def to_node_link(graph: Graph) -> dict[str, Any]:
    """Return a graph as plain JSON values, in the layout of `networkx.node_link_data`, with its id."""
    document: dict[str, Any] = orjson.loads(_serialize_graph(graph))
    return document


def _serialize_graph(graph: Graph) -> bytes:
    ids = list(graph.nodes)
    sources, targets = ([ids[index] for index in indices] for indices in graph.edges.T.tolist())
    node_columns = {"id": ids} | _escape_names(graph.node_attributes, ("id",))
    edge_columns = {"source": sources, "target": targets} | (
        {} if graph.edge_keys is None else {"key": graph.edge_keys}
    )
    reserved = ("source", "target", "key") if graph.multigraph else ("source", "target")
    document = {
        "id": graph.id,
        "directed": graph.directed,
        "multigraph": graph.multigraph,
        **({"categorical": True} if graph.categorical else {}),
        "graph": graph.metadata,
        "nodes": list(columns_to_rows(node_columns, len(ids))),
        "edges": list(
            columns_to_rows(edge_columns | _escape_names(graph.edge_attributes, reserved), len(sources))
        ),
    }
    return values.dumps(document)


def write_graphs(graphs: Iterable[Graph], path: Path) -> None:
    with path.open("wb") as stream:
        for graph in graphs:
            with translate_parser_errors(graph.name):
                line = _serialize_graph(graph)
            stream.write(line + b"\n")
