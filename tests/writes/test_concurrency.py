"""Races between writers. Most are staged: a second writer commits at a chosen stage of the first."""

import multiprocessing
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import pytest

import indexer
from indexer.errors import AlreadyExists, Cancelled, InvalidInput, Unavailable
from indexer.graph.limits import PART_GRAPHS
from indexer.store.jobs import JobDirectory
from indexer.store.log import Log
from indexer.writes.commit_queue import CommitQueue
from tests.samples import copy_with_metadata, generate_mixed_graphs, get_ranking
from tests.store.helpers import list_files, list_ids, run_after_stage

PATH, RING = nx.path_graph(3), nx.cycle_graph(5)


@pytest.fixture
def first(tmp_path):
    with indexer.connect(tmp_path / "db", create=True) as index:
        index.add(generate_mixed_graphs(20))
        yield index


@pytest.fixture
def second(tmp_path, first):
    with indexer.connect(tmp_path / "db", staleness=0) as index:
        yield index


def test_an_id_that_another_writer_added_meanwhile_is_refused(first, second, tmp_path):
    with run_after_stage("embedding", lambda: second.add({"a": RING})), pytest.raises(AlreadyExists):
        first.add({"a": PATH, "b": PATH})
    assert (len(second), len(second.get("a")), len(list_files(tmp_path, "part-*"))) == (21, 5, 4)


def test_two_upserts_of_one_id_leave_one_row(first, second):
    with run_after_stage("rewriting", lambda: second.upsert({"g0001": RING})) as stages:
        first.upsert({"g0001": PATH})
    assert stages.count("embedding") == 1
    assert (len(second), len(second.get("g0001")), second.verify()) == (20, 3, [])


def test_graphs_are_embedded_again_if_the_frame_changed_meanwhile(first, second):
    with run_after_stage("embedding", lambda: second.add(generate_mixed_graphs(60, 1, "more"))) as stages:
        first.add({"a": RING})
    assert stages.count("embedding") == 2
    assert get_ranking(second.search(RING, 1)) == [("a", 0)]


@pytest.mark.parametrize("operation, stage", [("refit", "embedding"), ("compact", "rewriting")])
def test_a_rewrite_keeps_what_was_written_meanwhile(first, second, operation, stage):
    first.add({"b": PATH, "c": PATH})
    first.delete(["g0001"])

    def write_concurrently():
        second.add({"a": RING})
        second.delete(["g0002", "c"])
        second.update_metadata({"g0003": {"class": None, "note": "x"}})

    with run_after_stage(stage, write_concurrently):
        getattr(first, operation)()
    assert list_ids(second, "class IS NULL OR number < 5") == ["a", "b", "g0000", "g0003", "g0004"]
    assert second.get("g0003").graph == {"number": 3, "note": "x"}
    assert len(second) == 20 and get_ranking(second.search(RING, 1)) == [("a", 0)]


def test_a_field_that_widened_meanwhile_is_widened_in_the_new_files_too(first, second):
    with run_after_stage("embedding", lambda: second.add({"b": copy_with_metadata(number=0.5)})):
        first.add({"a": copy_with_metadata(number=100)})
    assert list_ids(second, "number IN (0.5, 100)") == ["a", "b"]


def write_rings(path, count):
    graphs = [indexer.Graph.from_networkx(RING, f"ring{i}") for i in range(count)]
    indexer.write(graphs, path)
    return path


def test_two_handles_upsert_one_file_at_once(first, second, tmp_path):
    source = write_rings(tmp_path / "rings.parquet", PART_GRAPHS + 2)
    with run_after_stage("embedding", lambda: second.upsert(indexer.read(source))):
        assert first.upsert(indexer.read(source)).removed == PART_GRAPHS + 2
    assert (len(second), second.verify()) == (PART_GRAPHS + 22, [])


def test_a_cancelled_add_writes_nothing_and_resumes_where_it_stopped(first, tmp_path):
    source, seen = write_rings(tmp_path / "rings.parquet", 3 * PART_GRAPHS), []
    with pytest.raises(Cancelled), indexer.watch(seen.append, wanted=lambda: ("embedding", 3, 3) not in seen):
        first.add(indexer.read(source))
    written = {path.name for path in list_files(tmp_path / "db", "part-*")}
    assert len(first) == 20
    assert first.add(indexer.read(source)).graphs == 20 + 3 * PART_GRAPHS
    blocks = [block for segment in first.get_snapshot().segments for block in segment.blocks]
    assert sum(block.file.name.rpartition("/")[2] in written for block in blocks) >= 3
    assert not list(tmp_path.glob("db/_indexer/jobs/*"))


def test_a_run_that_resumes_a_committed_job_deletes_none_of_its_files(first, tmp_path, monkeypatch):
    source = write_rings(tmp_path / "rings.parquet", PART_GRAPHS + 2)
    with monkeypatch.context() as crash:  # it ends after deleting only the marker of its commit
        crash.setattr(
            JobDirectory, "delete", lambda job: job.location.delete(job.get_file_name("committing"))
        )
        first.add(indexer.read(source))
    with pytest.raises(AlreadyExists):
        first.add(indexer.read(source))
    assert (len(first), first.verify()) == (PART_GRAPHS + 22, [])


def run_as_one_batch(index, writes, monkeypatch):
    """Queue the writes while the deletion of `g0000` commits, and return their futures."""
    commit, queue_commit = Log.commit, CommitQueue.commit
    is_committing, queued = threading.Event(), threading.Semaphore(0)

    def commit_after_all_have_queued(*arguments, **options):
        if not is_committing.is_set():
            is_committing.set()
            assert all(queued.acquire(timeout=60) for _ in range(len(writes) + 1))
        return commit(*arguments, **options)

    def announce_and_commit(*arguments):
        threading.Timer(0.2, queued.release).start()
        return queue_commit(*arguments)

    monkeypatch.setattr(Log, "commit", commit_after_all_have_queued)
    monkeypatch.setattr(CommitQueue, "commit", announce_and_commit)
    with ThreadPoolExecutor(len(writes) + 1) as pool:
        pool.submit(index.delete, ["g0000"])
        is_committing.wait()
        return [pool.submit(write) for write in writes]


def test_concurrent_writes_share_a_commit_and_fail_on_their_own(first, monkeypatch):
    writes = [
        lambda: first.add({"a": PATH}),
        lambda: first.add({"a": PATH}),
        lambda: first.upsert({"g0001": PATH}, request_id="once"),
        lambda: first.upsert({"g0001": PATH}, request_id="once"),
        lambda: first.delete(["g0002"]),
        lambda: first.update_metadata({"g0003": {"note": "x"}}),
    ]
    writes += [lambda id=id: first.add({id: RING}) for id in "xyz"]
    futures = run_as_one_batch(first, writes, monkeypatch)
    assert [type(future.exception()) for future in futures if future.exception()] == [AlreadyExists]
    assert {future.result().version for future in futures if not future.exception()} == {3}
    [latest] = first.history(1)
    assert (latest.version, latest.added, latest.removed, latest.graphs) == (3, 5, 2, 22)
    assert first.get("g0003").graph["note"] == "x" and first.verify() == []


def test_a_value_that_a_concurrent_widening_refuses_fails_only_its_own_write(first, monkeypatch):
    first.update_metadata({"g0001": {"score": 1}})
    take_batch = CommitQueue._take_batch

    def take_widening_first(*arguments):
        return sorted(take_batch(*arguments), key=lambda pending: pending.operation.name == "add")

    monkeypatch.setattr(CommitQueue, "_take_batch", take_widening_first)
    writes = [
        lambda: first.update_metadata({"g0001": {"score": 0.5}}),
        lambda: first.add({"large": copy_with_metadata(score=2**53 + 1)}),
        lambda: first.add({"a": PATH}),
    ]
    errors = [future.exception() for future in run_as_one_batch(first, writes, monkeypatch)]
    assert [type(error) for error in errors if error] == [InvalidInput] and "a" in list_ids(first)


def test_other_writers_become_visible_after_the_staleness(first, second, tmp_path):
    with indexer.connect(tmp_path / "db", staleness=3_600) as stale:
        first.add({"a": PATH})
        assert (len(stale), len(second)) == (20, 21)
        stale.add({"b": PATH})
        assert len(stale) == 22


def test_one_call_reads_one_version(first, second):
    with run_after_stage("searching", lambda: first.delete(["g0000"])):
        results = second.search_many([RING] * 300, k=100)
    assert {len(hits) for hits in results} == {20}


def run_upserts(directory, name):
    with indexer.connect(directory, create=True) as index:
        for number in range(10):
            index.upsert({f"{name}{number}": PATH, "shared": copy_with_metadata(writer=name)})
        index.compact(forget=True)


def test_several_processes_create_and_write_one_collection(tmp_path):
    with multiprocessing.get_context("spawn").Pool(3) as pool:
        pool.starmap(run_upserts, [(tmp_path / "db", name) for name in "abc"])
    with indexer.connect(tmp_path / "db") as index:
        assert list_ids(index) == [*(f"{name}{i}" for name in "abc" for i in range(10)), "shared"]
        assert index.verify() == []


def test_single_upserts_stay_in_few_files_and_compaction_changes_no_answer(first, tmp_path):
    graphs = list(generate_mixed_graphs(100, 2, "one").items())
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda item: first.upsert([item]), graphs + graphs[::5]))
        assert first.info().files < 32 and len(first) == 120
        expected = first.search(RING)
        searches = pool.submit(lambda: [first.search(RING) for _ in range(100)])
        first.compact(forget=True)
    assert searches.result() == [expected] * 100
    assert len(list(tmp_path.glob("db/part-*"))) == first.info().files == 1


def replace_collection(directory):
    shutil.rmtree(directory)
    with indexer.connect(directory, create=True) as index:
        index.add({"new": RING})


def test_a_handle_follows_a_collection_that_was_replaced_at_the_same_version(second, tmp_path):
    assert len(second) == 20
    replace_collection(tmp_path / "db")
    assert list_ids(second) == ["new"]
    second.add({"a": PATH})
    with indexer.connect(tmp_path / "db") as index:
        assert (list_ids(index), index.verify()) == (["a", "new"], [])


def test_a_write_fails_if_its_collection_is_replaced_meanwhile(first, tmp_path):
    with (
        run_after_stage("embedding", lambda: replace_collection(tmp_path / "db")),
        pytest.raises(Unavailable, match="replaced"),
    ):
        first.add(generate_mixed_graphs(2, prefix="late"))
    with indexer.connect(tmp_path / "db") as index:
        assert (list_ids(index), index.verify()) == (["new"], [])
