"""Graphs as messages: plain, for any language, or packed, which is lossless."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from indexer.errors import InvalidInput, LimitExceeded
from indexer.formats.build import index_edges, list_endpoint_ids, validate_json_graph
from indexer.formats.molecules.conversion import add_fields, from_mol_block, from_smiles
from indexer.formats.source import translate_parser_errors
from indexer.graph import values
from indexer.graph.graph import AttributeColumns, Graph, columns_to_rows, rows_to_columns
from indexer.graph.limits import MAX_EDGES, MAX_NODES
from indexer.graph.table import JSON_FIELDS, encode_json_field
from indexer.service.codec.messages import escape_surrogates
from indexer.service.codec.values import decode_value_map, encode_value_map
from indexer.v1 import indexer_pb2 as pb

MAX_MESSAGE_NODES = 2 * MAX_NODES
"""A packed graph declares any node count in a few bytes, so a message's size does not bound its cost."""


def encode_graph(graph: Graph, *, packed: bool = True) -> pb.Graph:
    try:
        return pb.Graph(
            id=graph.id,
            directed=graph.directed,
            multigraph=graph.multigraph,
            categorical=graph.categorical,
            positional_id=not graph.named,
            empty=graph.node_count == 0,
            origin=escape_surrogates(graph.origin),
            **({"packed": _encode_packed(graph)} if packed else _encode_plain(graph)),
        )
    except UnicodeError as error:
        raise InvalidInput(f"an id is not valid Unicode: {error}") from error


def encode_query_graph(graph: Graph) -> pb.Graph:
    """Encode a query. Values that cannot be stored are sent as text, which is how labels are compared."""
    graph.validate()
    with suppress(InvalidInput):
        return encode_graph(graph)
    return encode_graph(
        replace(
            graph,
            node_ids=graph.node_ids and [_make_storable(id) for id in graph.node_ids],
            node_attributes=_make_columns_storable(graph.node_attributes),
            edge_attributes=_make_columns_storable(graph.edge_attributes),
            metadata={_make_storable(name): _make_storable(value) for name, value in graph.metadata.items()},
            edge_keys=None,
        )
    )


def decode_graph(message: pb.Graph, default_id: str = "query") -> Graph:
    """Return a validated graph."""
    graph = Graph(
        message.id or default_id,
        0,
        np.empty((0, 2), np.int32),
        directed=message.directed,
        multigraph=message.multigraph,
        categorical=message.categorical,
        named=bool(message.id) and not message.positional_id,
        origin=message.origin,
    )
    try:
        _check_content_fields(message)
        if message.HasField("packed"):
            _decode_packed(message, graph)
        elif message.smiles or message.molfile:
            graph = _decode_molecule(message, graph)
        else:
            _decode_plain(message, graph)
        if message.empty and graph.node_count:
            raise InvalidInput(f"empty is set, but the graph has {graph.node_count:,} nodes")
    except InvalidInput, ValueError:
        with translate_parser_errors(graph.name):
            raise
    graph.validate()
    return graph


def check_node_count(graphs: Iterable[pb.Graph]) -> None:
    if (node_count := sum(graph.packed.node_count for graph in graphs)) > MAX_MESSAGE_NODES:
        raise LimitExceeded(f"a message holds {node_count:,} nodes; the limit is {MAX_MESSAGE_NODES:,}")


def get_message_cost(message: pb.Graph | pb.Record | pb.Query) -> int:
    """Return a size for chunking that counts nodes as bytes too, as the server limits both."""
    graph = message if isinstance(message, pb.Graph) else message.graph
    return int(message.ByteSize() + graph.packed.node_count)


def _check_content_fields(message: pb.Graph) -> None:
    contents = (message.nodes or message.edges, message.smiles, message.molfile, message.HasField("packed"))
    if sum(map(bool, contents)) > 1:
        raise InvalidInput("set either nodes and edges, or smiles, or molfile, or packed")


def _decode_molecule(message: pb.Graph, header: Graph) -> Graph:
    if message.directed or message.multigraph:
        raise InvalidInput("a molecule cannot be directed or a multigraph")
    if message.smiles:
        molecule = from_smiles(message.smiles.strip(), header.id)
    else:
        molecule = from_mol_block(message.molfile, header.id)
    add_fields(molecule, decode_value_map(message.metadata))
    molecule.named, molecule.origin = header.named, header.origin
    return molecule


def _encode_packed(graph: Graph) -> pb.PackedGraph:
    json_fields = {name: encode_json_field(graph, name) for name in JSON_FIELDS}
    edges = graph.edges.astype("<i4").tobytes()
    return pb.PackedGraph(node_count=graph.node_count, edges=edges, **json_fields)


def _decode_packed(message: pb.Graph, graph: Graph) -> None:
    packed = message.packed
    if message.metadata:
        raise InvalidInput("set either metadata or packed, which includes it")
    if len(edges := packed.edges) % 8:
        raise InvalidInput(f"packed.edges has {len(edges)} bytes; expected 8 bytes per edge")
    graph.node_count, graph.edges = packed.node_count, np.frombuffer(edges, "<i4").reshape(-1, 2).copy()
    for name in JSON_FIELDS:
        if text := getattr(packed, name):
            setattr(graph, name, values.loads(text))
    validate_json_graph(graph)


def _encode_plain(graph: Graph) -> dict[str, Any]:
    ids = list(graph.nodes)
    if not all(type(id) is str for id in ids):
        ids = [values.dumps(id).decode() for id in ids]
    nodes = zip(ids, columns_to_rows(graph.node_attributes, len(ids)), strict=True)
    edges = zip(graph.edges.tolist(), columns_to_rows(graph.edge_attributes, len(graph.edges)), strict=True)
    return {
        "nodes": [pb.Node(id=id, attributes=encode_value_map(row)) for id, row in nodes],
        "edges": [
            pb.Edge(source=ids[source], target=ids[target], attributes=encode_value_map(row))
            for (source, target), row in edges
        ],
        "metadata": encode_value_map(graph.metadata),
    }


def _decode_plain(message: pb.Graph, graph: Graph) -> None:
    sources, targets = [edge.source for edge in message.edges], [edge.target for edge in message.edges]
    ids = [node.id for node in message.nodes] or list_endpoint_ids(sources, targets)
    graph.edges = index_edges(ids, sources, targets)
    graph.node_count, graph.node_ids, graph.metadata = len(ids), ids, decode_value_map(message.metadata)
    graph.node_attributes = _decode_attributes(message.nodes)
    graph.edge_attributes = _decode_attributes(message.edges)


def _decode_attributes(elements: Sequence[pb.Node] | Sequence[pb.Edge]) -> AttributeColumns:
    rows = [decode_value_map(element.attributes) for element in elements]
    if len(rows) * len(names := set(chain.from_iterable(rows))) > MAX_EDGES:
        raise LimitExceeded(
            f"{len(rows):,} nodes or edges with {len(names):,} attributes exceed the limit of "
            f"{MAX_EDGES:,} values"
        )
    return rows_to_columns(rows)


def _make_columns_storable(columns: AttributeColumns) -> AttributeColumns:
    return {
        _make_storable(name): [_make_storable(value) for value in column] for name, column in columns.items()
    }


def _make_storable(value: Any) -> Any:
    try:
        values.dumps(value)
    except InvalidInput:
        return escape_surrogates(str(value))
    return value
