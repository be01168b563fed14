"""What is kept for how long, and what `forget` removes."""

import networkx as nx
import pytest

import indexer
from indexer.errors import Cancelled, NotFound, Unavailable
from indexer.graph.limits import PART_GRAPHS
from indexer.store.log import Log
from tests.samples import copy_with_metadata, generate_mixed_graphs
from tests.store.helpers import (
    Clock,
    find_files_containing,
    get_entry_path,
    list_files,
    list_ids,
    read_with_delta,
    run_after_stage,
)

PATH, SECRET = nx.path_graph(3), "hunter2-secret"


@pytest.fixture
def index(tmp_path):
    with indexer.connect(tmp_path / "db", create=True, staleness=3_600) as index:
        index.add(generate_mixed_graphs(20) | {SECRET: copy_with_metadata(note=SECRET)})
        yield index


@pytest.fixture
def other(tmp_path, index):
    with indexer.connect(tmp_path / "db", staleness=0) as other:
        yield other


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


def test_a_version_is_retained_from_when_it_was_superseded(index, clock):
    clock.advance(days=9)
    index.delete([SECRET])
    index.compact()
    clock.advance(days=6)
    index.compact()
    assert SECRET in list_ids(index.open_version(1))
    clock.advance(days=2)
    index.compact()
    with pytest.raises(NotFound, match="expired"):
        index.open_version(1)


def test_deleted_graphs_leave_the_disk_without_an_explicit_compaction(index, clock, tmp_path):
    index.delete([SECRET])
    for number in range(3):
        assert number or find_files_containing(tmp_path, SECRET)
        clock.advance(days=9)
        index.upsert({"a": copy_with_metadata(number=number)})
    assert not find_files_containing(tmp_path, SECRET)
    assert len(read_with_delta(tmp_path / "db")) == 21 and index.verify() == []


def test_with_no_retention_files_and_log_entries_do_not_accumulate(index, clock, tmp_path):
    index.set_retention(0)
    index.delete([SECRET])
    for number in range(150):
        index.upsert({"a": copy_with_metadata(number=number)}, request_id=str(number))
    assert len(list_files(tmp_path, "part-*")) < 50
    clock.advance(days=2)
    index.compact(forget=True)
    assert not find_files_containing(tmp_path, SECRET) and not list_files(
        tmp_path / "db" / "_indexer" / "requests"
    )
    assert len(index.history()) < 64 and len(read_with_delta(tmp_path / "db")) == 21


def test_forget_removes_replaced_metadata(tmp_path):
    with indexer.connect(tmp_path, create=True) as index:
        index.add(generate_mixed_graphs(600) | {"a": copy_with_metadata(note=SECRET)})
        index.update_metadata({"a": {"note": None}})
        index.compact(forget=True)
        assert not find_files_containing(tmp_path, SECRET) and len(index) == 601


@pytest.mark.parametrize("stage", ["reading", "embedding"])
def test_forget_removes_what_an_interrupted_write_left(index, tmp_path_factory, tmp_path, stage):
    source = tmp_path_factory.mktemp("input") / "many.g6"
    source.write_bytes(nx.to_graph6_bytes(PATH, header=False) * (3 * PART_GRAPHS))
    seen = []

    def is_wanted():
        return not any(
            item.stage == stage and item.done > (PART_GRAPHS if stage == "reading" else 0) for item in seen
        )

    with pytest.raises(Cancelled), indexer.watch(seen.append, wanted=is_wanted):
        index.add(indexer.read(source))
    index.delete([SECRET])
    index.compact()
    assert list_files(tmp_path / "db" / "_indexer" / "jobs")
    index.compact(forget=True)
    assert not list_files(tmp_path / "db" / "_indexer" / "jobs") and not find_files_containing(
        tmp_path, SECRET
    )
    assert len(list_files(tmp_path, "part-*")) == 2


def test_clean_up_deletes_no_file_of_the_users(index, tmp_path):
    (notes := tmp_path / "db" / "notes.parquet").touch()
    index.compact(forget=True)
    assert notes.exists()


@pytest.mark.parametrize("graph_count", [1, 4 * PART_GRAPHS], ids=["without a lease", "with a lease"])
def test_a_write_survives_a_concurrent_forget(index, other, graph_count):
    index.delete([SECRET])
    with run_after_stage("embedding", lambda: other.compact(forget=True)) as stages:
        index.add({str(i): PATH for i in range(graph_count)})
    assert (len(other), other.verify(), stages.count("reading")) == (20 + graph_count, [], 1)


@pytest.mark.parametrize("first", ["restore", "forget"])
def test_restore_and_forget_race_cleanly(index, other, monkeypatch, first):
    index.delete([SECRET])
    index.compact()
    restore, forget = lambda: index.restore(1), lambda: other.compact(forget=True)
    commit, pending = Log.commit, [restore if first == "restore" else forget]

    def commit_second(*arguments, **options):
        if pending:
            pending.pop()()
        return commit(*arguments, **options)

    monkeypatch.setattr(Log, "commit", commit_second)
    if first == "restore":
        forget()
    else:
        with pytest.raises(NotFound, match="expired"):
            restore()
    assert (len(list(other.graphs())), other.verify()) == (20 + (first == "restore"), [])


@pytest.mark.parametrize(
    "count_graphs",
    [
        lambda index: len(list(index.graphs())),
        lambda index: len(list(index.graphs([f"g{i:04}" for i in range(20)]))),
        lambda index: len(index.search(PATH, 100)),
        lambda index: len(index.search_many([PATH], 100)[0]),
        lambda index: len(index.neighbours(k=1).read_all()),
        lambda index: len(index.sql("FROM graphs")),
        lambda index: len(index.sql("SELECT DISTINCT graph_id FROM tensors")),
        lambda index: 20 + len(index.duplicates({"path": PATH})),
    ],
)
def test_a_reader_moves_to_the_latest_version_when_its_files_are_deleted(index, other, count_graphs):
    other.delete([SECRET])
    other.compact(forget=True)
    assert count_graphs(index) == 20


def test_a_stream_that_loses_its_version_raises_a_retryable_error(index, other):
    index.add({"a": PATH})
    next(graphs := index.graphs())
    other.compact(forget=True)
    with pytest.raises(Unavailable, match="expired"):
        list(graphs)


def test_an_unreadable_log_entry_does_not_stop_automatic_clean_up(index, clock, tmp_path):
    get_entry_path(tmp_path / "db", 2).write_bytes(b"")
    clock.advance(days=9)
    index.restore(1)
    index.delete([SECRET])
    for number in range(3):
        clock.advance(days=9)
        index.upsert({"a": copy_with_metadata(number=number)})
    assert not find_files_containing(tmp_path, SECRET) and index.verify() == []


def test_clean_up_ignores_the_files_of_a_file_manager(index, tmp_path):
    (tmp_path / "db" / "_indexer" / "jobs").mkdir(exist_ok=True)
    for directory in [path for path in tmp_path.rglob("*") if path.is_dir()]:
        (directory / ".DS_Store").touch()
    index.delete([SECRET])
    index.compact(forget=True)
    assert not find_files_containing(tmp_path, SECRET)
