"""The service as a client in another language sees it, and the Python client against the embedded index."""

import sqlite3
from dataclasses import replace

import networkx as nx
import pytest
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc

import indexer
from indexer.errors import InvalidInput, LimitExceeded, NotFound, Unavailable, Unsupported
from indexer.index.local import LocalIndex
from indexer.v1 import indexer_pb2 as pb
from tests.samples import copy_with_metadata
from tests.service.helpers import GRAPHS, build_path_message, capture_rpc_error


def test_every_read_agrees_with_the_embedded_index(start_server, served_directory):
    query = nx.relabel_nodes(nx.wheel_graph(9), lambda node: (node, "n"))

    def run_reads(index):
        explanation = index.explain(query, "g0003")
        evaluations = (
            index.evaluate(["assignment", "joeig"], k=3, resize=4, where="number > 3", sample=6),
            index.evaluate(queries={"q": query}, judgements={"q": ["g0001"]}),
        )
        return [
            *(
                index.search(query, 4, "joeig", resize=5),
                index.search(id="g0001", where="nodes > 9", exact=True),
            ),
            *(index.search_many(GRAPHS, 2), index.search_many([query, query], max_distance=0)),
            *(index.distance(query, indexer.Stored("g0002")), explanation.node_map, explanation.edits),
            *(index.info(), index.history(), index.history(1), index.verify(), index.page(page_size=7)),
            *(index.duplicates(), index.duplicates(GRAPHS), index.duplicates([]), list(index.graphs([]))),
            [replace(scores, milliseconds=0) for evaluation in evaluations for scores in evaluation.values()],
        ]

    with (
        indexer.connect(start_server().target) as remote,
        indexer.connect(served_directory / "main") as local,
    ):
        assert run_reads(remote) == run_reads(local)


def test_plain_messages_are_enough_to_write_and_read(start_server):
    stub, graph = start_server().stub, build_path_message("path", 4)
    graph.metadata["year"].integer = 1999
    assert stub.Add(pb.AddRequest(graphs=[graph])).written.added == 1
    [hit] = stub.Search(
        pb.SearchRequest(query={"graph": build_path_message(node_count=4)}, options={"k": 1})
    ).hits
    assert (hit.id, hit.distance, hit.metadata["year"].integer) == ("path", 0, 1999)
    [response] = stub.Get(pb.GetRequest(ids=["path"]))
    assert (response.graphs[0].edges, response.graphs[0].metadata) == (graph.edges, graph.metadata)
    batch = pb.BatchSearchRequest(queries=[{"id": "g0005"}, {"graph": graph}], options={"k": 1})
    results = [result for response in stub.BatchSearch(batch) for result in response.results]
    assert [(result.query, result.hits[0].id) for result in results] == [(0, "g0005"), (1, "path")]
    explanation = stub.Explain(pb.ExplainRequest(query={"graph": build_path_message()}, id="path"))
    assert [edit.kind for edit in explanation.edits] == ["insert_node", "insert_edge"]


def test_invalid_requests_get_canonical_status_codes(start_server):
    stub = start_server().stub
    dangling_edge = {"packed": {"node_count": 1, "edges": bytes([0, 0, 0, 0, 9, 0, 0, 0])}}
    for method, request, code in [
        ("Search", {}, StatusCode.INVALID_ARGUMENT),
        ("Search", {"query": {"graph": dangling_edge}}, StatusCode.INVALID_ARGUMENT),
        (
            "Search",
            {"query": {"id": "g0001"}, "options": {"method": "?" * 50_000}},
            StatusCode.INVALID_ARGUMENT,
        ),
        ("Search", {"query": {"id": "g0001"}, "options": {"k": 10**9}}, StatusCode.OUT_OF_RANGE),
        ("Search", {"query": {"id": "g0001"}, "version": 9}, StatusCode.NOT_FOUND),
        ("Info", {"collection": "other"}, StatusCode.NOT_FOUND),
        ("Add", {"graphs": [build_path_message("g0001")]}, StatusCode.ALREADY_EXISTS),
        ("Add", {"graphs": [dangling_edge]}, StatusCode.INVALID_ARGUMENT),
        ("Add", {"graphs": [build_path_message()], "upsert": True}, StatusCode.INVALID_ARGUMENT),
        ("Add", {"create": {"node_label": "element"}}, StatusCode.FAILED_PRECONDITION),
        ("Delete", {"ids": ["g0001"], "where": "true"}, StatusCode.INVALID_ARGUMENT),
        ("Delete", {"where": ""}, StatusCode.INVALID_ARGUMENT),
        ("Restore", {}, StatusCode.INVALID_ARGUMENT),
        ("History", {"limit": -1}, StatusCode.INVALID_ARGUMENT),
        ("CreateCollection", {"collection": "main"}, StatusCode.ALREADY_EXISTS),
        ("CreateCollection", {"collection": "new", "settings": {"radii": [0]}}, StatusCode.INVALID_ARGUMENT),
    ]:
        assert (
            capture_rpc_error(getattr(stub, method), getattr(pb, f"{method}Request")(**request)).code()
            is code
        ), request
    assert stub.Delete(pb.DeleteRequest()).written.graphs == len(GRAPHS)
    assert stub.Info(pb.InfoRequest()).version == 1


def test_malformed_message_is_an_invalid_argument(start_server):
    search = start_server().channel.unary_unary("/indexer.v1.IndexerService/Search")
    assert capture_rpc_error(search, b"\xff\xff").code() is StatusCode.INVALID_ARGUMENT


def test_query_id_is_never_read_as_a_path_or_smiles(start_server, tmp_path):
    stub = start_server().stub
    (path := tmp_path / "secret.edges").write_text("0 1\n")
    for text in (str(path), "CCO"):
        compare = pb.CompareRequest(a={"id": text}, b={"id": "g0001"})
        assert capture_rpc_error(stub.Compare, compare).code() is StatusCode.NOT_FOUND
        assert (
            capture_rpc_error(stub.Search, pb.SearchRequest(query={"id": text})).code()
            is StatusCode.NOT_FOUND
        )
        assert (
            capture_rpc_error(stub.BatchSearch, pb.BatchSearchRequest(queries=[{"id": text}])).code()
            is StatusCode.NOT_FOUND
        )


def test_internal_error_is_logged_and_hidden_from_the_client(start_server, monkeypatch, caplog):
    server = start_server()
    monkeypatch.setattr(LocalIndex, "info", lambda _: {}["inner detail"])
    rpc_error = capture_rpc_error(server.stub.Info, pb.InfoRequest())
    assert rpc_error.code() is StatusCode.INTERNAL
    assert "inner detail" not in rpc_error.details()
    assert "inner detail" in caplog.text
    assert rpc_error.details().split()[-1] in caplog.text


def test_streams_fit_a_client_with_the_default_limit_of_4_mb(start_server):
    server = start_server()
    graphs = {f"big{n}": copy_with_metadata(text=str(n) * 500_000) for n in range(10)}
    with indexer.connect(server.target) as index:
        index.add(graphs)
    fetched = [graph for response in server.stub.Get(pb.GetRequest(ids=graphs)) for graph in response.graphs]
    assert [graph.metadata["text"].text for graph in fetched] == [g.graph["text"] for g in graphs.values()]
    batch = pb.BatchSearchRequest(queries=[{"id": "big0"}], options={"k": 50})
    results = [result for response in server.stub.BatchSearch(batch) for result in response.results]
    assert sum(len(result.hits) for result in results) == 50


def test_graph_over_the_message_limit_is_rejected(start_server):
    with indexer.connect(start_server(max_message_mb=1).target) as index:
        with pytest.raises(LimitExceeded, match="size limit"):
            index.add({"big": copy_with_metadata(text="x" * 2**21)})
        assert len(index) == len(GRAPHS)


def test_source_is_read_on_the_callers_thread_and_its_error_writes_nothing(start_server):
    def generate_graphs(database):
        for number in range(12):
            yield (
                f"n{number}",
                copy_with_metadata(text=database.execute("SELECT ?", ["x" * 10**6]).fetchone()[0]),
            )
        yield from ((f"m{number}", nx.path_graph(2)) for number in range(5_000))
        database.execute("SELECT 1")
        raise ZeroDivisionError

    with indexer.connect(start_server().target) as index:
        with pytest.raises(ZeroDivisionError):
            index.add(generate_graphs(sqlite3.connect(":memory:")))
        assert index.info().version == 1


def test_no_op_write_creates_no_version(start_server):
    with indexer.connect(start_server().target) as index:
        assert index.delete(["unknown"]).version == index.add([]).version == 1


def test_servers_progress_reaches_the_clients_listener(start_server):
    reports = []
    with indexer.connect(start_server().target) as index, indexer.watch(reports.append):
        index.evaluate(sample=5)
    assert reports[0].done == 0
    assert (reports[-1].done, reports[-1].total) == (5, 5)


def test_pinned_index_is_read_only_and_closed_index_raises(start_server):
    target = start_server().target
    with indexer.connect(target) as latest, indexer.connect(target, version=1) as earlier:
        latest.delete(["g0001"])
        assert earlier.search(id="g0001")[0].id == "g0001"
        with pytest.raises(Unsupported, match="read-only"):
            earlier.delete(["g0002"])
    with pytest.raises(Unsupported, match="closed"):
        latest.info()
    with pytest.raises(NotFound, match="no version 7"):
        indexer.connect(target, version=7)


def test_health_reports_serving_and_the_port_is_not_shared(start_server):
    server = start_server()
    request = health_pb2.HealthCheckRequest(service="indexer.v1.IndexerService")
    assert (
        health_pb2_grpc.HealthStub(server.channel).Check(request).status
        == health_pb2.HealthCheckResponse.SERVING
    )
    with pytest.raises(Unavailable, match="cannot listen"):
        start_server(port=int(server.address.rpartition(":")[2]))


@pytest.mark.parametrize("target", ["grpc://", "grpc://127.0.0.1:port", "grpc://me:secret@127.0.0.1:1"])
def test_malformed_target_is_rejected_without_being_echoed(target):
    with pytest.raises(InvalidInput, match="host:port") as error_info:
        indexer.connect(target)
    assert "secret" not in str(error_info.value)
