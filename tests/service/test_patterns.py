"""Pattern queries as a client in another language sends them, and their admission."""

import networkx as nx
import pytest
from grpc import StatusCode

import indexer
from indexer.service.codec import messages
from indexer.service.codec.queries import encode_pattern, encode_query
from indexer.v1 import indexer_pb2 as pb
from tests.service.helpers import GRAPHS, build_path_message, capture_rpc_error, get_metric, wait_until

ODD_CYCLE = indexer.Graph.from_networkx(nx.cycle_graph(99), "cycle")


def test_matches_stream_in_chunks_with_their_count(start_server, monkeypatch):
    monkeypatch.setattr(messages, "CHUNK_BYTES", 500)
    stub, pattern = start_server().stub, {"graph": build_path_message(node_count=2)}
    expected = sorted(id for id, graph in GRAPHS.items() if graph.number_of_edges())
    responses = list(stub.SearchSubgraph(pb.SearchSubgraphRequest(pattern=pattern, include_node_maps=True)))
    matches = [match for response in responses for match in response.matches]
    assert len(responses) > 1
    assert {response.count for response in responses} == {len(expected)}
    assert [match.id for match in matches] == expected
    for match in matches:
        assert [node.text for node in match.nodes] == ["0", "1"]
        assert GRAPHS[match.id].has_edge(*(image.integer for image in match.images))
    [response] = stub.SearchSubgraph(pb.SearchSubgraphRequest(pattern=pattern, count_only=True))
    assert (response.count, len(response.matches)) == (len(expected), 0)
    assert (
        capture_rpc_error(stub.SearchSubgraph, pb.SearchSubgraphRequest()).code()
        is StatusCode.INVALID_ARGUMENT
    )


@pytest.mark.parametrize("kind", ["subgraph", "contains", "subgraph-edit"])
def test_an_intractable_query_delays_no_search_and_stops_when_cancelled(start_server, kind):
    server = start_server(metrics_port=0, max_reads=1)
    with indexer.connect(server.target) as index:
        index.add({"grid": nx.grid_2d_graph(15, 15)})
    stub, stored = server.stub, {"id": "g0001"}
    if kind == "subgraph":
        call = stub.SearchSubgraph(pb.SearchSubgraphRequest(pattern=encode_pattern(ODD_CYCLE)))
    elif kind == "contains":
        call = stub.Search.future(
            pb.SearchRequest(query=stored, options={"contains": encode_pattern(ODD_CYCLE)})
        )
    else:
        call = stub.Search.future(pb.SearchRequest(query=encode_query(ODD_CYCLE), options={"method": kind}))
    wait_until(lambda: get_metric(server, "indexer_lane_running", lane="heavy") == 1)
    assert stub.Search(pb.SearchRequest(query=stored)).hits[0].id == "g0001"
    assert call.cancel()
    wait_until(lambda: get_metric(server, "indexer_lane_running", lane="heavy") == 0)
