"""Queries, search options and hits."""

from collections.abc import Iterable
from typing import Any

from indexer.errors import InvalidInput
from indexer.graph.graph import Graph
from indexer.index.api import GraphOrId, Stored
from indexer.matching.smarts.toolkit import Smarts
from indexer.query.hits import Hit, Hits
from indexer.query.options import SearchOptions
from indexer.query.patterns import PatternSource
from indexer.service.codec.graphs import decode_graph, encode_query_graph
from indexer.service.codec.messages import escape_surrogates, get_present_fields
from indexer.service.codec.values import decode_packed_metadata, encode_ids, encode_metadata
from indexer.v1 import indexer_pb2 as pb


def encode_query(query: GraphOrId) -> pb.Query:
    if isinstance(query, Graph):
        return pb.Query(graph=encode_query_graph(query))
    return pb.Query(id=encode_ids([query])[0])


def decode_query(message: pb.Query | pb.Pattern, default_id: str = "query") -> Graph | Stored:
    """An id becomes `Stored`, never a plain string, which the index would read as a path."""
    match message.WhichOneof("kind"):
        case "graph":
            return decode_graph(message.graph, default_id)
        case "smiles" if message.smiles:
            return decode_graph(pb.Graph(smiles=message.smiles), default_id)
        case "molfile" if message.molfile:
            return decode_graph(pb.Graph(molfile=message.molfile), default_id)
        case "id":
            return Stored(message.id)
    raise InvalidInput("a query requires a graph, a SMILES string, a molfile or the id of a stored graph")


def encode_pattern(pattern: PatternSource) -> pb.Pattern:
    if isinstance(pattern, Smarts):
        return pb.Pattern(
            smarts=escape_surrogates(pattern.text), merge_hydrogens=bool(pattern.merge_hydrogens)
        )
    return pb.Pattern(**get_present_fields(encode_query(pattern)))


def decode_pattern(message: pb.Pattern) -> PatternSource:
    if message.WhichOneof("kind") == "smarts":
        return Smarts(message.smarts, message.merge_hydrogens)
    return decode_query(message, "pattern")


def decode_search_keywords(message: pb.SearchOptions) -> dict[str, Any]:
    """Return the options that are set, as keyword arguments of `Index.search`."""
    keywords = get_present_fields(message)
    return keywords | {"contains": decode_pattern(message.contains)} if "contains" in keywords else keywords


def encode_search_options(options: SearchOptions) -> pb.SearchOptions:
    return pb.SearchOptions(
        k=options.k,
        offset=options.offset,
        method=options.method,
        contains=None if options.contains is None else encode_pattern(options.contains),
        where=options.where,
        exact=bool(options.exact),
        max_distance=options.max_distance,
        resize=None if options.resize is None else str(options.resize),
        radius=None if options.radius is None else str(options.radius),
    )


def encode_hits(hits: Iterable[Hit], *, packed: bool) -> list[pb.Hit]:
    return [
        pb.Hit(
            id=hit.id,
            distance=hit.distance,
            lower_bound=hit.lower_bound,
            **encode_metadata(hit.metadata, packed=packed),
        )
        for hit in hits
    ]


def decode_hits(messages: Iterable[pb.Hit]) -> Hits:
    return Hits(
        Hit(
            hit.id,
            hit.distance,
            decode_packed_metadata(hit),
            hit.lower_bound if hit.HasField("lower_bound") else None,
        )
        for hit in messages
    )
