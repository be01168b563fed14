import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from grpc import StatusCode

import indexer
from indexer.errors import InvalidInput, LimitExceeded, Unavailable
from indexer.v1 import indexer_pb2 as pb
from tests.service.helpers import GRAPHS, capture_rpc_error, get_metric, wait_until

ENDLESS_QUERY = "SELECT sum(hash(a.range + b.range)) FROM range(10000000) a, range(10000000) b"
LARGE_QUERY = "SELECT range, repeat('x', 100) AS text FROM range(100000)"


@pytest.fixture
def list_workers():
    """A function that lists the SQL processes started during this test. Other servers may be running."""
    existing_children = set(psutil.Process().children())

    def is_worker(child):
        with suppress(psutil.NoSuchProcess):  # ZombieProcess is a subclass.
            return "indexer.service.sql_worker" in child.cmdline()

    return lambda: list(filter(is_worker, set(psutil.Process().children()) - existing_children))


def count_graphs(index):
    return index.sql("SELECT count(*) FROM graphs")[0][0].as_py()


def test_sql_reads_its_own_collection_and_nothing_else(
    start_server, list_workers, served_directory, tmp_path, monkeypatch
):
    monkeypatch.setenv("INDEXER_READ_TOKEN", "secret")
    (secret := tmp_path / "secret.csv").write_text("a\n1\n")
    [file] = (served_directory / "main").glob("part-*")
    server = start_server(sql_rows=100_000)
    with indexer.connect(server.target) as index, indexer.connect(served_directory / "main") as local:
        for query in ("SELECT * FROM graphs ORDER BY id", "SELECT * FROM tensors WHERE false", LARGE_QUERY):
            assert index.sql(query).equals(local.sql(query))
        assert (
            sum(len(response.arrow) for response in server.stub.Sql(pb.SqlRequest(query=LARGE_QUERY))) > 10**7
        )
        [worker] = list_workers()
        for query in (
            f"SELECT * FROM '{secret}'",
            f"SELECT * FROM read_text('{secret}')",
            f"WITH a AS (COPY (SELECT 1) TO '{file}') SELECT 1",
            "SELECT getenv('HOME')",
            "SET memory_limit = '1TB'",
            "SELECT no_such_column FROM graphs",
        ):
            with pytest.raises(InvalidInput):
                index.sql(query)
        with pytest.raises(InvalidInput, match="subquery"):
            index.search(id="g0001", where=f"id IN (FROM '{secret}')")
        with pytest.raises(LimitExceeded, match="100,000 rows"):
            index.sql("FROM range(100001)")
        index.delete(["g0001"])
        assert (count_graphs(index), index.verify()) == (len(GRAPHS) - 1, [])
        assert list_workers() == [worker]
        assert worker.nice() > os.nice(0) or os.nice(0) == 19
        assert "INDEXER_READ_TOKEN" not in worker.environ()
    server.stop()
    assert list_workers() == []


def test_query_over_the_time_limit_is_killed(start_server, list_workers):
    with (
        indexer.connect(start_server(sql_seconds=0.3).target) as index,
        pytest.raises(LimitExceeded, match="time"),
    ):
        index.sql(ENDLESS_QUERY)
    assert list_workers() == []


def test_query_over_the_memory_limit_is_killed_even_if_duckdb_does_not_count_it(start_server, list_workers):
    with indexer.connect(start_server(sql_memory_mb=128).target) as index:
        with pytest.raises(LimitExceeded, match="memory limit of 128 MiB"):
            index.sql("SELECT sum(len(repeat('x', 1000000 + range))) FROM range(2000)")
        assert list_workers() == []


def test_cancelled_query_is_killed_and_a_killed_process_is_replaced(start_server, list_workers):
    server = start_server(metrics_port=0)
    with indexer.connect(server.target) as index, ThreadPoolExecutor(1) as pool:
        future = pool.submit(index.sql, ENDLESS_QUERY)
        wait_until(list_workers)[0].kill()
        assert isinstance(future.exception(), Unavailable)
        assert count_graphs(index) == len(GRAPHS)
        [worker] = list_workers()
        idle_seconds, call = worker.cpu_times().user, server.stub.Sql(pb.SqlRequest(query=ENDLESS_QUERY))
        wait_until(lambda: worker.cpu_times().user > idle_seconds + 0.1)
        assert index.search(id="g0001")[0].id == "g0001"
        call.cancel()
        wait_until(lambda: not worker.is_running())


def test_client_that_stops_reading_loses_its_slot(start_server):
    server = start_server(metrics_port=0, sql_seconds=1)
    call = server.stub.Sql(pb.SqlRequest(query="SELECT repeat('x', 1000) FROM range(5000000)"))
    wait_until(lambda: get_metric(server, "indexer_calls_total", method="Sql"))
    assert get_metric(server, "indexer_lane_running", lane="sql") == 0
    assert capture_rpc_error(list, call).code() in (StatusCode.CANCELLED, StatusCode.OUT_OF_RANGE)
