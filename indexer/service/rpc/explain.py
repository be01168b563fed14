"""Explain."""

from indexer.graph.graph import Graph
from indexer.index.api import GraphOrId
from indexer.query.results import Edit, Explanation
from indexer.service.call import ServerCall
from indexer.service.codec.graphs import (
    decode_graph,
    encode_graph,
)
from indexer.service.codec.messages import decode_dataclass, get_present_fields
from indexer.service.codec.queries import (
    decode_query,
    encode_query,
)
from indexer.service.codec.values import (
    decode_value,
    encode_value,
)
from indexer.service.remote import RemoteCollection
from indexer.service.rpc import register_handler
from indexer.service.rpc.search import select_pair_queue
from indexer.v1 import indexer_pb2 as pb


def request_explanation(remote: RemoteCollection, query: GraphOrId, id: str, method: str) -> Explanation:
    request = pb.ExplainRequest(
        **remote.get_read_fields(), query=encode_query(query), id=id, method=method, packed=True
    )
    response = remote.call_unary("Explain", request)
    return _decode_explanation(response, query if isinstance(query, Graph) else decode_graph(response.query))


@register_handler("Explain", is_write=False)
def handle_explain(request: pb.ExplainRequest, call: ServerCall) -> pb.ExplainResponse:
    query = decode_query(request.query)
    with call.hold_slot(select_pair_queue(call, [query], request.method)):
        return _encode_explanation(
            call.open_index(request).explain(query, request.id, **get_present_fields(request, "method")),
            request.packed,
        )


def _encode_explanation(explanation: Explanation, packed: bool) -> pb.ExplainResponse:
    query_indices = {node: index for index, node in enumerate(explanation.query.nodes)}
    hit_indices = {node: index for index, node in enumerate(explanation.hit.nodes)}
    node_map = explanation.node_map
    return pb.ExplainResponse(
        query=encode_graph(explanation.query, packed=packed),
        hit=encode_graph(explanation.hit, packed=packed),
        node_map=[hit_indices[node_map[node]] if node in node_map else -1 for node in query_indices],
        edits=[
            pb.Edit(
                kind=edit.kind,
                query_nodes=[query_indices[node] for node in edit.query_nodes],
                hit_nodes=[hit_indices[node] for node in edit.hit_nodes],
                label=encode_value(edit.label),
            )
            for edit in explanation.edits
        ],
        lower_bound=explanation.lower_bound,
        differences=explanation.differences,
        identical=explanation.identical,
    )


def _decode_explanation(message: pb.ExplainResponse, query: Graph) -> Explanation:
    hit = decode_graph(message.hit)
    query_nodes, hit_nodes = query.nodes, hit.nodes
    edits = [
        Edit(
            edit.kind,
            tuple(query_nodes[index] for index in edit.query_nodes),
            tuple(hit_nodes[index] for index in edit.hit_nodes),
            decode_value(edit.label),
        )
        for edit in message.edits
    ]
    node_map = {
        query_nodes[node]: hit_nodes[image] for node, image in enumerate(message.node_map) if image >= 0
    }
    return decode_dataclass(Explanation, message, query=query, hit=hit, node_map=node_map, edits=edits)
