"""Search, BatchSearch and Compare."""

from collections.abc import Iterator, Sequence
from itertools import batched, islice

from indexer.graph.graph import Graph
from indexer.index.api import GraphOrId
from indexer.index.local import LocalIndex
from indexer.query.hits import Hits
from indexer.query.methods import create_method
from indexer.query.options import SUBGRAPH_EDIT, SearchOptions
from indexer.service.admission import AdmissionQueue
from indexer.service.call import ServerCall
from indexer.service.codec.graphs import (
    check_node_count,
    get_message_cost,
)
from indexer.service.codec.messages import (
    split_into_chunks,
)
from indexer.service.codec.queries import (
    decode_hits,
    decode_query,
    decode_search_keywords,
    encode_hits,
    encode_query,
    encode_search_options,
)
from indexer.service.remote import RemoteCollection
from indexer.service.rpc import register_handler
from indexer.v1 import indexer_pb2 as pb

_UNDECIDED_PER_RESULT = 1_000
# A call that exceeds any of these goes to the heavy queue.
_MAX_LIGHT_QUERIES, _MAX_LIGHT_NODES, _MAX_LIGHT_HITS = 8, 2_000, 1_000


def request_search(
    remote: RemoteCollection, queries: Sequence[GraphOrId], options: SearchOptions
) -> list[Hits]:
    fields = {**remote.get_read_fields(), "options": encode_search_options(options), "packed": True}
    if len(queries) == 1:
        response = remote.call_unary("Search", pb.SearchRequest(query=encode_query(queries[0]), **fields))
        return [Hits(decode_hits(response.hits), response.undecided, options.offset)]
    all_hits: list[Hits] = []
    for chunk in split_into_chunks(map(encode_query, queries), get_message_cost):
        chunk_hits = [Hits(offset=options.offset) for _ in chunk]
        for response in remote.call_streaming("BatchSearch", pb.BatchSearchRequest(queries=chunk, **fields)):
            for result in response.results:
                chunk_hits[result.query] += decode_hits(result.hits)
                chunk_hits[result.query].undecided += result.undecided
        all_hits += chunk_hits
    return all_hits


@register_handler("Search", is_write=False)
def handle_search(request: pb.SearchRequest, call: ServerCall) -> pb.SearchResponse:
    index, query = call.open_index(request), decode_query(request.query)
    keywords = decode_search_keywords(request.options)
    with call.hold_slot(select_search_queue(call, index, [query], SearchOptions.from_keywords(**keywords))):
        hits = index.search(query, **keywords)
        return pb.SearchResponse(hits=encode_hits(hits, packed=request.packed), undecided=hits.undecided)


@register_handler("BatchSearch", is_write=False)
def handle_batch_search(request: pb.BatchSearchRequest, call: ServerCall) -> Iterator[pb.BatchSearchResponse]:
    check_node_count(query.graph for query in request.queries)
    index = call.open_index(request)
    options = SearchOptions.from_keywords(**decode_search_keywords(request.options))

    def generate_results() -> Iterator[pb.Result]:
        for position, (_, hits) in enumerate(index.iterate_hits(map(decode_query, request.queries), options)):
            for chunk in list(split_into_chunks(encode_hits(hits, packed=request.packed))) or [[]]:
                yield pb.Result(query=position, hits=chunk)
            for ids in batched(hits.undecided, _UNDECIDED_PER_RESULT, strict=False):
                yield pb.Result(query=position, undecided=ids)

    first_queries = [decode_query(query) for query in islice(request.queries, _MAX_LIGHT_QUERIES + 1)]
    responses = (pb.BatchSearchResponse(results=chunk) for chunk in split_into_chunks(generate_results()))
    return call.stream_responses(select_search_queue(call, index, first_queries, options), responses)


def request_distance(remote: RemoteCollection, a: GraphOrId, b: GraphOrId, options: SearchOptions) -> float:
    request = pb.CompareRequest(
        **remote.get_read_fields(),
        a=encode_query(a),
        b=encode_query(b),
        options=encode_search_options(options),
    )
    return float(remote.call_unary("Compare", request).distance)


@register_handler("Compare", is_write=False)
def handle_compare(request: pb.CompareRequest, call: ServerCall) -> pb.CompareResponse:
    a, b = decode_query(request.a, "a"), decode_query(request.b, "b")
    with call.hold_slot(select_pair_queue(call, [a, b], request.options.method)):
        distance = call.open_index(request).distance(a, b, **decode_search_keywords(request.options))
    return pb.CompareResponse(distance=distance)


def select_queue_by_size(call: ServerCall, queries: Sequence[GraphOrId]) -> AdmissionQueue:
    node_count = sum(query.node_count for query in queries if isinstance(query, Graph))
    is_heavy = len(queries) > _MAX_LIGHT_QUERIES or node_count > _MAX_LIGHT_NODES
    return call.queues.heavy if is_heavy else call.queues.read


def select_pair_queue(call: ServerCall, queries: Sequence[GraphOrId], method: str) -> AdmissionQueue:
    return call.queues.heavy if method == SUBGRAPH_EDIT else select_queue_by_size(call, queries)


def select_search_queue(
    call: ServerCall, index: LocalIndex, queries: Sequence[GraphOrId], options: SearchOptions
) -> AdmissionQueue:
    if options.contains is not None or options.method == SUBGRAPH_EDIT:
        return call.queues.heavy
    method = create_method(options, index.get_snapshot().manifest)
    is_exhaustive = options.exact or options.is_edit_threshold or method.get_shortlist_size(1, 1) is None
    if is_exhaustive or options.offset + options.k > _MAX_LIGHT_HITS:
        return call.queues.heavy
    return select_queue_by_size(call, queries)
