"""SearchSubgraph and SearchSupergraph."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from indexer.graph import values
from indexer.index.api import GraphOrId
from indexer.matching.smarts.toolkit import Smarts
from indexer.query.matches import Match, Matches, MatchOptions, NodeMap
from indexer.query.patterns import PatternSource
from indexer.service.call import ServerCall
from indexer.service.codec.messages import get_dataclass_fields, get_present_fields, split_into_chunks
from indexer.service.codec.queries import decode_pattern, decode_query, encode_pattern, encode_query
from indexer.service.codec.values import encode_metadata, encode_value
from indexer.service.remote import RemoteCollection
from indexer.service.rpc import register_handler
from indexer.v1 import indexer_pb2 as pb

_RESULT_FIELDS: dict[str, Any] = {"include_node_maps": True, "packed": True}


def request_subgraph_search(
    remote: RemoteCollection, pattern: PatternSource, options: MatchOptions
) -> Matches:
    request = pb.SearchSubgraphRequest(
        **remote.get_read_fields(),
        pattern=encode_pattern(pattern),
        **get_dataclass_fields(options),
        **_RESULT_FIELDS,
    )
    atom_indices = pattern.atom_indices if isinstance(pattern, Smarts) else None
    return _decode_matches(remote.call_streaming("SearchSubgraph", request), atom_indices)


def request_supergraph_search(remote: RemoteCollection, query: GraphOrId, options: MatchOptions) -> Matches:
    fields = get_dataclass_fields(options, exclude=["induced"])
    request = pb.SearchSupergraphRequest(
        **remote.get_read_fields(), query=encode_query(query), **fields, **_RESULT_FIELDS
    )
    return _decode_matches(remote.call_streaming("SearchSupergraph", request), None)


@register_handler("SearchSubgraph", is_write=False)
def handle_subgraph_search(
    request: pb.SearchSubgraphRequest, call: ServerCall
) -> Iterator[pb.SearchSubgraphResponse]:
    options = get_present_fields(request, "where", "limit", "induced", "use_chirality")
    search = partial(call.open_index(request).search_subgraph, decode_pattern(request.pattern), **options)
    return call.stream_responses(
        call.queues.heavy, _encode_responses(search, request, pb.SearchSubgraphResponse)
    )


@register_handler("SearchSupergraph", is_write=False)
def handle_supergraph_search(
    request: pb.SearchSupergraphRequest, call: ServerCall
) -> Iterator[pb.SearchSupergraphResponse]:
    options = get_present_fields(request, "where", "limit", "use_chirality")
    search = partial(call.open_index(request).search_supergraph, decode_query(request.query), **options)
    return call.stream_responses(
        call.queues.heavy, _encode_responses(search, request, pb.SearchSupergraphResponse)
    )


def _encode_responses[Response](
    search: Callable[[], Matches],
    request: pb.SearchSubgraphRequest | pb.SearchSupergraphRequest,
    response_type: Callable[..., Response],
) -> Iterator[Response]:
    matches = search()
    messages = (
        _encode_match(match, request.include_node_maps, request.packed)
        for match in (() if request.count_only else matches)
    )
    chunks = split_into_chunks(messages)
    for chunk in chain([next(chunks, [])], chunks):
        yield response_type(count=len(matches), matches=chunk)


def _encode_match(match: Match, include_node_map: bool, packed: bool) -> pb.Match:
    fields: dict[str, Any] = encode_metadata(match.metadata, packed=packed)
    if include_node_map and packed:
        fields["packed_node_map"] = values.dumps([list(match.node_map), list(match.node_map.values())])
    elif include_node_map:
        fields["nodes"] = map(encode_value, match.node_map)
        fields["images"] = map(encode_value, match.node_map.values())
    return pb.Match(id=match.id, **fields)


def _decode_matches(responses: Iterable[Any], atom_indices: tuple[int, ...] | None) -> Matches:
    messages = [match for response in responses for match in response.matches]
    return Matches(
        [match.id for match in messages],
        [match.packed_metadata.decode() for match in messages],
        partial(_read_node_map, [match.packed_node_map for match in messages], atom_indices),
    )


def _read_node_map(node_maps: list[bytes], atom_indices: tuple[int, ...] | None, index: int) -> NodeMap:
    nodes, images = values.loads(node_maps[index])
    return dict(zip([atom_indices[node] for node in nodes] if atom_indices else nodes, images, strict=True))
