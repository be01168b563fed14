"""Clients that stop sending or reading."""

import networkx as nx
import pytest
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc

import indexer
from indexer.service import idle, streaming
from indexer.v1 import indexer_pb2 as pb
from tests.samples import copy_with_metadata
from tests.service.helpers import (
    GRAPHS,
    build_path_message,
    capture_rpc_error,
    get_metric,
    open_stream,
    wait_until,
)

FIRST_REQUEST = pb.IngestRequest(records=[{"graph": build_path_message("a")}])


def test_idle_upload_times_out_and_writes_nothing(start_server):
    stub = start_server(idle_seconds=0.2).stub
    upload, _ = open_stream(stub.Ingest, FIRST_REQUEST, timeout=120)
    call_without_request, _ = open_stream(stub.Ingest, timeout=120)
    for call in (upload, call_without_request):
        assert capture_rpc_error(list, call).code() is StatusCode.CANCELLED
    assert stub.Info(pb.InfoRequest()).graphs == len(GRAPHS)


@pytest.mark.parametrize(
    "method",
    [
        "/grpc.health.v1.Health/Check",
        "/grpc.health.v1.Health/Watch",
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
    ],
)
def test_health_and_reflection_calls_without_a_request_time_out(start_server, method):
    call, _ = open_stream(start_server(idle_seconds=0.2).channel.stream_stream(method), timeout=120)
    assert capture_rpc_error(list, call).code() is StatusCode.CANCELLED


def test_health_watches_hold_no_thread_and_outlast_the_idle_timeout(start_server):
    server = start_server(idle_seconds=1, max_reads=1, max_writes=1, max_heavy=1, max_sql=1, max_queued=0)
    stub, watches = health_pb2_grpc.HealthStub(server.channel), []
    for _ in range(100):  # more than the server has threads
        watches.append(stub.Watch(health_pb2.HealthCheckRequest(), timeout=120))
        assert next(watches[-1]).status == health_pb2.HealthCheckResponse.SERVING
    wait_until(open_stream(server.stub.Ingest)[0].done)
    assert server.stub.Info(pb.InfoRequest()).graphs == len(GRAPHS)
    server.stop()
    assert next(watches[0]).status == health_pb2.HealthCheckResponse.NOT_SERVING


def test_idle_uploads_cannot_fill_the_write_queue(start_server):
    server = start_server(metrics_port=0, max_writes=2, max_queued=4, idle_seconds=3_600)
    uploads = [open_stream(server.stub.Ingest, FIRST_REQUEST)[0] for _ in range(6)]
    wait_until(lambda: get_metric(server, "indexer_calls_total", method="Ingest", code="CANCELLED"))
    assert server.stub.Delete(pb.DeleteRequest(ids=["g0001"])).written.removed == 1
    assert get_metric(server, "indexer_lane_calls", lane="write") >= len(uploads) // 2


def test_calls_without_a_request_cannot_occupy_all_threads(start_server, monkeypatch):
    monkeypatch.setattr(idle, "_MAX_STALLED_WITHOUT_REQUEST", 2)
    stub = start_server(idle_seconds=3_600).stub
    calls = [open_stream(stub.Ingest)[0] for _ in range(5)]
    wait_until(lambda: sum(call.done() for call in calls) >= 3)
    assert sum(call.done() for call in calls) == 3


def test_unread_sql_result_yields_its_slot_to_a_waiting_query(start_server, monkeypatch):
    monkeypatch.setattr(idle, "_SLOT_STALL_SECONDS", 0.2)
    server = start_server(metrics_port=0, max_sql=1, sql_seconds=3_600)
    unread = server.stub.Sql(pb.SqlRequest(query="SELECT repeat('x', 1000) FROM range(5000000)"))
    next(unread)
    with indexer.connect(server.target) as index:
        assert index.sql("SELECT 7 AS n").to_pylist() == [{"n": 7}]
    assert get_metric(server, "indexer_calls_total", method="Sql", code="CANCELLED") == 1


def test_slow_reader_outlasts_the_idle_timeout(start_server):
    server = start_server(idle_seconds=1)
    graphs = {f"big{n}": copy_with_metadata(text=str(n) * 1_000_000) for n in range(10)}
    with indexer.connect(server.target) as index:
        index.add(graphs)
    download = server.stub.Get(pb.GetRequest(ids=list(graphs) * 4))
    responses = [next(download)]
    wait_until(open_stream(server.stub.Ingest)[0].done)
    assert sum(len(response.graphs) for response in [*responses, *download]) == 40


def test_python_client_keeps_an_upload_with_a_slow_source_alive(start_server, monkeypatch):
    monkeypatch.setattr(streaming, "_HEARTBEAT_SECONDS", 0.05)
    server = start_server(metrics_port=0, idle_seconds=2)

    def generate_graphs():
        wait_until(open_stream(server.stub.Evaluate)[0].done)
        wait_until(open_stream(server.stub.Evaluate)[0].done)
        yield "late", nx.path_graph(3)

    with indexer.connect(server.target) as index:
        assert index.add(generate_graphs()).added == 1
    assert get_metric(server, "indexer_calls_total", method="Ingest", code="CANCELLED") == 0
