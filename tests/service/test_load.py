"""Broken streams, retries, overload, cancellation and shutdown."""

import runpy
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import networkx as nx
import psutil
import pytest
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc

import indexer
from indexer.errors import Cancelled, Unavailable
from indexer.index.local import LocalIndex
from indexer.progress import raise_if_cancelled
from indexer.service import memory
from indexer.service.admission import AdmissionQueue
from indexer.v1 import indexer_pb2 as pb
from tests.service.helpers import (
    GRAPHS,
    build_path_message,
    capture_rpc_error,
    get_metric,
    open_stream,
    wait_until,
)

FIRST_REQUEST = pb.IngestRequest(records=[{"graph": build_path_message("a")}])
COMMIT_REQUEST = pb.IngestRequest(records=[{"graph": build_path_message("b")}], commit=True)
SEARCH = pb.SearchRequest(query={"id": "g0001"})


@pytest.fixture
def blocking_verify(monkeypatch):
    """Makes `verify` block until it is cancelled."""
    monkeypatch.setattr(LocalIndex, "verify", lambda _: wait_until(raise_if_cancelled))


def count_admitted_calls(server, queue_name):
    return get_metric(server, "indexer_lane_calls", lane=queue_name)


@pytest.mark.parametrize("termination", ["closed", "cancelled", "deadline"])
def test_ingest_without_its_last_message_writes_nothing(start_server, termination):
    server = start_server(metrics_port=0)
    call, send = open_stream(
        server.stub.Ingest, FIRST_REQUEST, timeout=0.5 if termination == "deadline" else None
    )
    if termination != "deadline":
        next(call)
        call.cancel() if termination == "cancelled" else send(None)
    codes = {"closed": "INVALID_ARGUMENT", "cancelled": "CANCELLED", "deadline": "DEADLINE_EXCEEDED"}
    assert capture_rpc_error(list, call).code().name == codes[termination]
    wait_until(lambda: count_admitted_calls(server, "write") == 0)
    assert server.stub.Info(pb.InfoRequest()).version == 1


def test_repeated_request_is_applied_once_even_after_a_restart(start_server):
    request = pb.AddRequest(graphs=[build_path_message("a")], request_id="once")
    with start_server() as server, ThreadPoolExecutor(4) as pool:
        responses = list(pool.map(server.stub.Add, [request] * 4))
    stub = start_server().stub
    stub.Delete(pb.DeleteRequest(ids=["a"]))
    assert {
        (response.written.version, response.written.added) for response in [*responses, stub.Add(request)]
    } == {(2, 1)}
    assert stub.Info(pb.InfoRequest()).graphs == len(GRAPHS)


class TcpProxy:
    """Forwards connections to a server, and can drop them."""

    def __init__(self, address):
        self._listener, self._sockets = socket.create_server(("127.0.0.1", 0)), []
        self.target = f"grpc://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept_connections, args=[address.split(":")], daemon=True).start()

    def drop_connections(self):
        while self._sockets:
            with suppress(OSError), self._sockets.pop() as connection:
                connection.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._sockets.append(self._listener)
        self.drop_connections()

    def _accept_connections(self, address):
        with suppress(OSError):
            while True:
                sockets = [self._listener.accept()[0], socket.create_connection(address)]
                self._sockets += sockets
                for pair in (sockets, sockets[::-1]):
                    threading.Thread(target=self._forward_bytes, args=pair, daemon=True).start()

    def _forward_bytes(self, source, sink):
        with suppress(OSError):
            while content := source.recv(65_536):
                sink.sendall(content)


@pytest.mark.parametrize("write", ["add", "refit"])
def test_write_with_a_lost_response_is_retried_only_if_idempotent(start_server, monkeypatch, request, write):
    proxy, original_write, results = TcpProxy(start_server().address), getattr(LocalIndex, write), []
    request.addfinalizer(proxy.close)

    def write_and_drop_first_response(*arguments, **options):
        results.append(original_write(*arguments, **options))
        if len(results) == 1:
            proxy.drop_connections()
        return results[-1]

    monkeypatch.setattr(LocalIndex, write, write_and_drop_first_response)
    with indexer.connect(proxy.target) as index:
        if write == "add":
            assert index.add({"a": nx.path_graph(3)}).added == 1
        else:
            with pytest.raises(Unavailable):
                index.refit()
        assert len(results) == (2 if write == "add" else 1)
        assert index.info().version == 2


@pytest.mark.usefixtures("blocking_verify")
def test_full_heavy_queue_rejects_calls_and_delays_no_search_or_write(start_server):
    server = start_server(metrics_port=0, max_heavy=1, max_queued=1)
    heavy_calls = [server.stub.Verify(pb.VerifyRequest()) for _ in range(2)]
    wait_until(lambda: count_admitted_calls(server, "heavy") == 2)
    assert get_metric(server, "indexer_lane_running", lane="heavy") == 1
    for options in ({"exact": True}, {"method": "henze-penrose"}, {"k": 5_000}):
        scan = pb.SearchRequest(query=SEARCH.query, options=options)
        assert capture_rpc_error(server.stub.Search, scan).code() is StatusCode.RESOURCE_EXHAUSTED
    assert server.stub.Search(SEARCH).hits[0].id == "g0001"
    assert server.stub.Add(pb.AddRequest(graphs=[build_path_message("a")])).written.added == 1
    with indexer.connect(server.target) as index, ThreadPoolExecutor(1) as pool:
        retried = pool.submit(index.search, id="g0001", exact=True)
        wait_until(lambda: get_metric(server, "indexer_calls_total", code="RESOURCE_EXHAUSTED") > 3)
        for call in heavy_calls:
            call.cancel()
        assert retried.result()[0].id == "g0001"


@pytest.mark.usefixtures("blocking_verify")
def test_deadline_and_client_cancellation_stop_the_work(start_server):
    server = start_server(metrics_port=0)
    assert (
        capture_rpc_error(server.stub.Verify, pb.VerifyRequest(), timeout=0.3).code()
        is StatusCode.DEADLINE_EXCEEDED
    )
    wait_until(lambda: count_admitted_calls(server, "heavy") == 0)
    with indexer.connect(server.target) as index:
        with (
            indexer.watch(wanted=lambda: count_admitted_calls(server, "heavy") == 0),
            pytest.raises(Cancelled),
        ):
            index.verify()
        wait_until(lambda: count_admitted_calls(server, "heavy") == 0)


def test_stalled_upload_does_not_hold_a_write_slot(start_server):
    stub = start_server(max_writes=1).stub
    call, send = open_stream(stub.Ingest, FIRST_REQUEST)
    next(call)
    assert stub.Delete(pb.DeleteRequest(ids=["g0001"])).written.removed == 1
    send(COMMIT_REQUEST)
    assert list(call)[-1].written.added == 2


def test_slots_are_granted_in_arrival_order_and_skip_cancelled_calls():
    queue, order = AdmissionQueue("test", slot_count=1, max_queued=9), []

    def run_call(number, waiting):
        with indexer.watch(wanted=lambda: waiting.set() or number != 1), suppress(Cancelled):
            queue.acquire_slot()
            order.append(number)
            queue.release_slot()

    queue.acquire_slot()
    with ThreadPoolExecutor(4) as pool:
        for number in range(4):
            pool.submit(run_call, number, waiting := threading.Event())
            waiting.wait()
        queue.release_slot()
    assert (order, queue.running_count) == ([0, 2, 3], 0)


def test_shutdown_completes_a_running_write_and_rejects_new_calls(start_server, served_directory):
    server = start_server(grace_seconds=120)
    health = health_pb2_grpc.HealthStub(server.channel).Watch(health_pb2.HealthCheckRequest())
    call, send = open_stream(server.stub.Ingest, FIRST_REQUEST)
    next(call), next(health)
    threading.Thread(target=server.stop).start()
    assert next(health).status == health_pb2.HealthCheckResponse.NOT_SERVING
    health.cancel()
    wait_until(lambda: server.stub.Search.future(SEARCH).exception())
    assert not server.wait(0)
    send(COMMIT_REQUEST)
    assert list(call)[-1].written.added == 2
    assert server.wait()
    with indexer.connect(served_directory / "main") as index:
        assert len(index) == len(GRAPHS) + 2


@pytest.mark.usefixtures("blocking_verify")
def test_shutdown_cancels_calls_after_the_grace_period(start_server):
    server = start_server(metrics_port=0)
    call = server.stub.Verify(pb.VerifyRequest())
    wait_until(lambda: count_admitted_calls(server, "heavy"))
    server.stop()
    assert call.code() in (StatusCode.UNAVAILABLE, StatusCode.CANCELLED)


def test_clients_that_mix_searches_and_writes_see_no_error(tmp_path):
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts/soak.py"))
    outcome = script["run_soak"](tmp_path, clients=8, seconds=2, graphs=100)
    assert outcome.failures == []
    assert outcome.seconds["search"]


@pytest.mark.skipif(memory._malloc_trim is None, reason="the C library is not glibc")
def test_freed_heap_pages_are_returned_to_the_operating_system(monkeypatch):
    monkeypatch.setattr(memory, "_TRIM_INTERVAL_SECONDS", 0.01)
    blocks = [b"x" * 50_000 for _ in range(2_000)]
    resident_bytes = psutil.Process().memory_info().rss
    del blocks[::2]  # The remaining blocks keep the heap from shrinking.
    with memory.trim_heap_periodically():
        wait_until(lambda: psutil.Process().memory_info().rss < resident_bytes - 30_000_000)
