"""Get and List, which return stored graphs and their summaries."""

from collections.abc import Iterator, Sequence

from indexer.graph.graph import Graph
from indexer.query.results import Page, PageEntry
from indexer.service.call import ServerCall
from indexer.service.codec.graphs import (
    decode_graph,
    encode_graph,
)
from indexer.service.codec.messages import (
    get_present_fields,
    split_into_chunks,
)
from indexer.service.codec.values import (
    decode_packed_metadata,
    encode_ids,
    encode_metadata,
)
from indexer.service.remote import RemoteCollection
from indexer.service.rpc import register_handler
from indexer.v1 import indexer_pb2 as pb

_MAX_LIGHT_IDS = 1_000


def request_graphs(remote: RemoteCollection, ids: Sequence[str] | None, where: str | None) -> Iterator[Graph]:
    request = pb.GetRequest(**remote.get_read_fields(), ids=encode_ids(ids), where=where, packed=True)
    # In a request, an empty list of ids means all graphs.
    responses = remote.call_streaming("Get", request) if ids is None or ids else ()
    return (decode_graph(graph) for response in responses for graph in response.graphs)


@register_handler("Get", is_write=False)
def handle_get(request: pb.GetRequest, call: ServerCall) -> Iterator[pb.GetResponse]:
    def generate_responses() -> Iterator[pb.GetResponse]:
        graphs = call.open_index(request).graphs(**get_present_fields(request, "ids", "where"))
        for chunk in split_into_chunks(encode_graph(graph, packed=request.packed) for graph in graphs):
            yield pb.GetResponse(graphs=chunk)

    is_light = 0 < len(request.ids) <= _MAX_LIGHT_IDS
    return call.stream_responses(call.queues.read if is_light else call.queues.heavy, generate_responses())


def request_page(remote: RemoteCollection, where: str | None, page_size: int, page_token: str) -> Page:
    request = pb.ListRequest(
        **remote.get_read_fields(), where=where, page_size=page_size, page_token=page_token, packed=True
    )
    response = remote.call_unary("List", request)
    entries = [
        PageEntry(entry.id, entry.nodes, entry.edges, decode_packed_metadata(entry))
        for entry in response.entries
    ]
    return Page(entries, response.next_page_token)


@register_handler("List", is_write=False)
def handle_list(request: pb.ListRequest, call: ServerCall) -> pb.ListResponse:
    with call.hold_slot(call.queues.read):
        page = call.open_index(request).page(
            **get_present_fields(request, "where", "page_size", "page_token")
        )
        entries = [_encode_entry(entry, request.packed) for entry in page.entries]
    return pb.ListResponse(entries=entries, next_page_token=page.next_page_token)


def _encode_entry(entry: PageEntry, packed: bool) -> pb.Entry:
    metadata = encode_metadata(entry.metadata, packed=packed)
    return pb.Entry(id=entry.id, nodes=entry.nodes, edges=entry.edges, **metadata)
