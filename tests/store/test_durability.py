import errno
import fcntl
import importlib
import os
import resource
import subprocess

import networkx as nx
import pytest

import indexer
from indexer import atomic
from indexer.errors import Unavailable
from scripts import crash_trials
from tests.samples import copy_with_metadata, generate_mixed_graphs
from tests.store.helpers import list_files


def test_killed_writers_lose_nothing_and_leave_nothing_partial(tmp_path):
    outcomes = crash_trials.run_trials(tmp_path / "db", len(crash_trials.OPERATIONS))  # it checks after each
    assert {operation for operation, _ in outcomes} == set(crash_trials.OPERATIONS)


def test_files_are_synced_before_the_commit_that_lists_them(tmp_path, monkeypatch):
    directory, fsync, synced = tmp_path / "db", os.fsync, []

    def record_sync(descriptor):
        fsync(descriptor)
        synced.append((os.fstat(descriptor).st_ino, len(list(directory.glob("_delta_log/0*.json")))))

    with indexer.connect(directory, create=True) as index:
        before = list_files(directory)
        monkeypatch.setattr(os, "fsync", record_sync)
        index.add(generate_mixed_graphs(600))
    new_files = list_files(directory) - before
    assert {path.suffix for path in new_files} >= {".parquet", ".npz", ".vectors", ".json"}
    for path in new_files:
        directory_synced_at = synced.index((path.parent.stat().st_ino, 1 + (path.suffix == ".json")))
        assert synced.index((path.stat().st_ino, 1)) < directory_synced_at


def test_a_failed_sync_fails_the_write(tmp_path, monkeypatch):
    fsync = os.fsync

    def fail_for_vectors(descriptor):
        if os.fstat(descriptor).st_ino in {path.stat().st_ino for path in tmp_path.rglob("*.vectors")}:
            raise OSError(errno.EIO, "Input/output error")
        fsync(descriptor)

    with indexer.connect(tmp_path, create=True) as index:
        monkeypatch.setattr(os, "fsync", fail_for_vectors)
        with pytest.raises(Unavailable, match="Input/output error"):
            index.add(generate_mixed_graphs(600))
        assert not len(index) and not list_files(tmp_path, "part-*")


def test_a_full_sync_is_used_where_the_system_has_one(tmp_path, monkeypatch):
    commands = []
    with monkeypatch.context() as macos:
        macos.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
        macos.setattr(fcntl, "fcntl", lambda _, command: commands.append(command))
        importlib.reload(atomic).sync_path(tmp_path)
    importlib.reload(atomic)
    assert commands == [51]


def test_a_write_that_the_system_refuses_leaves_no_file_and_no_field(tmp_path):
    with indexer.connect(tmp_path, create=True) as index:
        index.add(generate_mixed_graphs(100))
        more = {
            id: copy_with_metadata(g, new=1) for id, g in generate_mixed_graphs(90, prefix="more").items()
        }
        before, limits = list_files(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
        try:
            with pytest.raises(Unavailable, match=r"cannot write to .*: File too large"):
                index.add(more)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert (len(index), index.verify(), list_files(tmp_path)) == (100, [], before)
        assert "new" not in index.info().fields
        version = index.info().version
        assert index.add(more).version == version + 1


@pytest.fixture
def small_disk(tmp_path):
    command = ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", tmp_path]
    if subprocess.run(command, capture_output=True).returncode:
        pytest.skip("a file system cannot be mounted")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill_disk(directory):
    with pytest.raises(OSError, match="No space"):
        (directory / "filler").write_bytes(bytes(2 << 20))


def test_a_full_disk_is_reported_and_leaves_the_last_version_intact(small_disk):
    with indexer.connect(small_disk / "db", create=True) as index:
        index.add(generate_mixed_graphs(8))
        fill_disk(small_disk)
        for write in (lambda: index.add({"a": nx.path_graph(3)}), lambda: index.delete(where="true")):
            with pytest.raises(Unavailable, match="No space left"):
                write()
        (small_disk / "filler").unlink()
        assert (index.add({"a": nx.path_graph(3)}).graphs, index.verify()) == (9, [])


def test_forget_frees_a_disk_that_old_versions_have_filled(small_disk):
    graphs = generate_mixed_graphs(15)
    with indexer.connect(small_disk / "db", create=True) as index:
        for _ in range(6):
            index.upsert(graphs)
        index.delete(["g0000"])
        fill_disk(small_disk)
        assert index.compact(forget=True).graphs == 14
        assert (index.add({"a": nx.path_graph(3)}).graphs, index.verify()) == (15, [])
