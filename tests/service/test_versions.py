"""Shared commits, reads of one version, copies and migration through a server."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import networkx as nx
import pytest
from grpc import StatusCode

import indexer
from indexer.errors import InvalidInput, NotFound, Unavailable, Unsupported
from indexer.index.local import LocalIndex
from indexer.query.batching import QUERY_BATCH_SIZE
from indexer.query.options import SearchOptions
from indexer.service.client import list_collections
from indexer.service.sql_pool import SqlWorkerPool
from indexer.v1 import indexer_pb2 as pb
from indexer.writes.commit_queue import CommitQueue
from tests.service.helpers import GRAPHS, capture_rpc_error

QUERY = indexer.Graph.from_networkx(GRAPHS["g0001"], "query")


def test_concurrent_writes_share_commits(start_server, monkeypatch):
    server, writer_count = start_server(), 16
    barrier, commit = threading.Barrier(writer_count, timeout=120), CommitQueue.commit

    def commit_together(*arguments):
        barrier.wait()
        return commit(*arguments)

    monkeypatch.setattr(CommitQueue, "commit", commit_together)
    with indexer.connect(server.target) as index, ThreadPoolExecutor(writer_count) as pool:
        results = list(pool.map(lambda n: index.upsert({f"new{n}": nx.path_graph(3)}), range(writer_count)))
        assert len(index) == len(GRAPHS) + writer_count
    assert len({result.version for result in results}) < writer_count


def test_search_many_reads_one_version_despite_a_delete(start_server):
    with indexer.connect(start_server().target) as index:

        def generate_queries():
            yield from [QUERY] * (QUERY_BATCH_SIZE + 1)
            index.delete(["g0001"])
            yield QUERY

        assert {hits[0].id for _, hits in index.iterate_hits(generate_queries(), SearchOptions(1))} == {
            "g0001"
        }
        assert index.search(QUERY)[0].id != "g0001"


def test_batch_search_reads_one_version_despite_a_delete(start_server, monkeypatch):
    stub, search = start_server().stub, LocalIndex._search_batch

    def search_and_delete(*arguments):
        hits = search(*arguments)
        stub.Delete(pb.DeleteRequest(ids=["g0001"]))
        return hits

    monkeypatch.setattr(LocalIndex, "_search_batch", search_and_delete)
    request = pb.BatchSearchRequest(queries=[{"id": "g0001"}] * 300, options={"k": 1})
    results = [result for response in stub.BatchSearch(request) for result in response.results]
    assert [(result.query, result.hits[0].id) for result in results] == [(n, "g0001") for n in range(300)]


@pytest.mark.parametrize("returned_count", [0, QUERY_BATCH_SIZE])
def test_version_that_expires_is_replaced_only_before_the_first_result(start_server, returned_count):
    with indexer.connect(start_server().target) as index:
        results = index.iterate_hits([QUERY] * 300, SearchOptions(1))
        for _ in range(returned_count):
            next(results)
        index.delete(["g0001"])
        index.compact(forget=True)
        if returned_count:
            with pytest.raises(Unavailable, match="expired while"):
                next(results)
        else:
            assert [hits for _, hits in results] == [index.search(QUERY, 1)] * 300
        with pytest.raises(NotFound, match="'unknown'"):
            list(index.iterate_hits(["unknown"], SearchOptions()))


@pytest.mark.parametrize(
    "count_graphs",
    [
        lambda index: len(list(index.graphs())),
        lambda index: len(index.neighbours(k=1).read_all()),
        lambda index: index.sql("SELECT count(signature) FROM graphs")[0][0].as_py(),
    ],
    ids=["graphs", "neighbours", "sql"],
)
def test_read_just_after_another_process_forgets_sees_the_latest(
    start_server, served_directory, count_graphs
):
    with indexer.connect(start_server(staleness=3_600).target) as index:
        with indexer.connect(served_directory / "main") as other:
            other.delete(["g0001"])
            other.compact(forget=True)
        assert count_graphs(index) == len(GRAPHS) - 1


def test_sql_whose_version_expires_while_it_runs_can_be_retried(start_server, served_directory, monkeypatch):
    acquire_worker = SqlWorkerPool._acquire_worker

    def forget_and_acquire_worker(pool):
        with indexer.connect(served_directory / "main") as other:
            other.delete(["g0001"])
            other.compact(forget=True)
        return acquire_worker(pool)

    monkeypatch.setattr(SqlWorkerPool, "_acquire_worker", forget_and_acquire_worker)
    with indexer.connect(start_server().target) as index, pytest.raises(Unavailable, match="expired while"):
        index.sql("SELECT count(signature) FROM graphs")


def test_forgotten_version_is_not_served_from_the_cache(start_server):
    target = start_server().target
    with indexer.connect(target) as latest, indexer.connect(target, version=1) as earlier:
        earlier.get("g0001")
        latest.delete(["g0001"])
        latest.compact(forget=True)
        with pytest.raises(NotFound, match="expired"):
            earlier.search(id="g0002")


def test_copy_target_is_only_a_new_name_on_the_same_server(start_server, served_directory, tmp_path):
    server = start_server()
    (outside := tmp_path / "outside").mkdir()
    (served_directory / "link").symlink_to(outside)
    for name in ("", "..", "../outside", str(outside), "main/inner", "link"):
        error = capture_rpc_error(server.stub.CopyCollection, pb.CopyCollectionRequest(target=name))
        assert error.code() is StatusCode.INVALID_ARGUMENT
    with indexer.connect(server.target) as index, indexer.connect(server.target, version=1) as earlier:
        for target in (outside, Path("backup"), str(outside), "grpc://127.0.0.1:1/backup"):
            with pytest.raises(InvalidInput, match="new name on that server"):
                index.copy_collection(target)
        index.delete(["g0001"])
        assert earlier.copy_collection(f"{server.target}/backup").graphs == len(GRAPHS)
    assert list_collections(server.target) == ["backup", "main"]
    assert not list(outside.iterdir())
    single_target = start_server(served_directory / "main").target
    with indexer.connect(single_target) as index, pytest.raises(Unsupported, match="single collection"):
        index.copy_collection("another")


def test_migrate_upgrades_a_format_1_collection(start_server, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "store/format1", tmp_path / "old")
    with indexer.connect(start_server(tmp_path / "old").target) as index:
        before = index.info()
        assert index.migrate().graphs == before.graphs
        assert (before.format_version, index.info().format_version) == (1, 2)


def test_plain_metadata_update_requires_commit_and_valid_updates(start_server):
    stub = start_server().stub
    update = {"id": "g0001", "metadata": {"note": {"text": "new"}, "number": {}}}
    for fields in (
        {"updates": [update]},
        {"updates": [update, update], "commit": True},
        {"updates": [{"id": "g0001", "packed_metadata": b"[1]"}], "commit": True},
    ):
        error = capture_rpc_error(stub.UpdateMetadata, iter([pb.UpdateMetadataRequest(**fields)]))
        assert error.code() is StatusCode.INVALID_ARGUMENT
    assert (
        capture_rpc_error(stub.SetRetention, pb.SetRetentionRequest()).code() is StatusCode.INVALID_ARGUMENT
    )
    *_, response = stub.UpdateMetadata(iter([pb.UpdateMetadataRequest(updates=[update], commit=True)]))
    [entry] = stub.List(pb.ListRequest(where="note = 'new' AND number IS NULL")).entries
    assert (entry.id, response.written.version) == ("g0001", 2)
