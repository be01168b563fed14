"""SearchExamples."""

from collections.abc import Sequence

from indexer.index.api import GraphOrId
from indexer.query.hits import Hits
from indexer.query.options import SearchOptions
from indexer.service.call import ServerCall
from indexer.service.codec.graphs import check_node_count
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
from indexer.service.rpc.search import select_search_queue
from indexer.v1 import indexer_pb2 as pb


def request_examples(
    remote: RemoteCollection,
    positive: Sequence[GraphOrId],
    negative: Sequence[GraphOrId],
    options: SearchOptions,
) -> Hits:
    request = pb.SearchExamplesRequest(
        **remote.get_read_fields(),
        positive=map(encode_query, positive),
        negative=map(encode_query, negative),
        options=encode_search_options(options),
        packed=True,
    )
    response = remote.call_unary("SearchExamples", request)
    return Hits(decode_hits(response.hits), response.undecided, options.offset)


@register_handler("SearchExamples", is_write=False)
def handle_search_examples(request: pb.SearchExamplesRequest, call: ServerCall) -> pb.SearchExamplesResponse:
    check_node_count(query.graph for query in (*request.positive, *request.negative))
    index, keywords = call.open_index(request), decode_search_keywords(request.options)
    positive = [decode_query(query, "positive") for query in request.positive]
    negative = [decode_query(query, "negative") for query in request.negative]
    queue = select_search_queue(call, index, positive, SearchOptions.from_keywords(**keywords))
    with call.hold_slot(call.queues.heavy if negative else queue):  # negatives can prolong a search
        hits = index.search_examples(positive, negative, **keywords)
    return pb.SearchExamplesResponse(hits=encode_hits(hits, packed=request.packed), undecided=hits.undecided)
