"""The `Executor` contract on a local Ray instance."""

import itertools
import operator
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import psutil
import pytest
import ray

import indexer
from indexer.cluster import start_executor
from indexer.cluster.ray_internals import has_local_node
from indexer.errors import Cancelled, InvalidInput, NotFound, Unavailable, Unsupported
from indexer.progress import watch
from indexer.store.location import Location
from tests.cluster import tasks
from tests.cluster.harness import find_free_port, is_running, wait_until


def test_a_wrong_address_is_refused_immediately():
    with pytest.raises(InvalidInput, match="host:port"):
        start_executor("http://127.0.0.1:8265")
    with pytest.raises(Unavailable, match="cannot reach Ray"):
        start_executor(f"127.0.0.1:{find_free_port()}")


def test_the_error_outside_the_cluster_explains_how_to_join(monkeypatch):
    # Nodes of other test processes may be running on this machine.
    monkeypatch.setattr("indexer.cluster.connection.has_local_node", lambda: False)
    with socket.create_server(("127.0.0.1", 0)) as head, pytest.raises(Unavailable, match="ray start"):
        start_executor(f"127.0.0.1:{head.getsockname()[1]}")


@pytest.fixture(scope="module")
def executor():
    before = dict(os.environ), signal.getsignal(signal.SIGTERM), set(psutil.Process().children())
    with closing(start_executor("local", shards=2)) as executor:
        assert (dict(os.environ), signal.getsignal(signal.SIGTERM)) == before[:2]
        yield executor
        (launcher,) = set(psutil.Process().children()) - before[2]
        started = [launcher, *launcher.children(recursive=True)]
    assert not ray.is_initialized()
    wait_until(lambda: not any(map(is_running, started)))


def run_on_shard(executor, function, *arguments, shard=0):
    return executor.call_shards(function, {shard: arguments})[0]


def test_map_keeps_order_and_consumes_only_a_few_tasks_ahead(executor):
    numbers = itertools.count()
    with closing(executor.map(operator.neg, ((number,) for number in numbers))) as results:
        assert list(itertools.islice(results, 50)) == [-number for number in range(50)]
    assert next(numbers) <= 50 + 4 * executor.size


def test_the_first_error_arrives_with_its_plain_message(executor):
    with pytest.raises(NotFound) as raised:
        list(executor.map(tasks.fail_at_or_above, ((5, number) for number in range(20))))
    assert (type(raised.value), str(raised.value)) == (NotFound, "there is no graph 5")


def test_an_actor_uses_one_thread_and_gets_writable_arrays(executor):
    assert run_on_shard(executor, tasks.get_thread_counts) == {1}
    assert run_on_shard(executor, tasks.is_writable, np.zeros(1_000_000))


def test_queries_and_small_writes_do_not_queue_behind_bulk_tasks_or_long_scans(executor, tmp_path):
    paths = [tmp_path / name for name in "abc"]
    with ThreadPoolExecutor() as pool:
        bulk = pool.submit(list, executor.map(tasks.block_while_file_exists, [(path,) for path in paths[:2]]))
        wait_until(lambda: paths[0].exists() and paths[1].exists())
        scan = pool.submit(run_on_shard, executor, tasks.block_while_file_exists, paths[2])
        wait_until(paths[2].exists)
        assert run_on_shard(executor, operator.neg, 1) == -1
        assert list(executor.map(operator.neg, [(2,)])) == [-2]
        for path in paths:
            path.unlink()
        assert len(set(bulk.result())) == 2
        assert scan.result() in bulk.result()


def test_cancelling_stops_the_work_on_the_workers(executor, tmp_path):
    paths = [tmp_path / str(number) for number in range(10)]
    with watch(wanted=lambda: not paths[0].exists()), pytest.raises(Cancelled):
        list(executor.map(tasks.block_while_file_exists, [(path,) for path in paths]))
    assert not any(tmp_path.iterdir())
    with watch(wanted=lambda: not paths[0].exists()), pytest.raises(Cancelled):
        run_on_shard(executor, tasks.block_while_file_exists, paths[0])
    wait_until(lambda: not paths[0].exists())


def test_a_call_whose_actor_dies_is_retried_and_logged(executor, tmp_path, caplog):
    _, before = run_on_shard(executor, tasks.get_node_and_pid)
    assert run_on_shard(executor, tasks.exit_once, tmp_path / "died") == "done"
    assert run_on_shard(executor, tasks.get_node_and_pid)[1] != before
    assert "shard 0 lost its worker" in caplog.text


def test_a_query_returns_no_partial_result_while_a_shard_has_no_actor(executor, tmp_path, monkeypatch):
    calls = {0: (operator.neg, 1), 1: (tasks.exit_once, tmp_path / "died")}
    with monkeypatch.context() as patch, pytest.raises(Unavailable, match="a shard has had no actor"):
        patch.setattr("indexer.cluster.actors._QUERY_TIMEOUT_SECONDS", 0)
        executor.call_shards(operator.call, calls)
    assert executor.call_shards(operator.call, calls) == [-1, "done"]


def test_a_replacement_actor_replays_the_last_call_of_each_warmup_key(executor, tmp_path):
    for key, value in [("a", "superseded"), ("a", "last"), ("b", "dropped"), (None, "without key")]:
        executor.call_shards(tasks.add_to_cache, {0: (value,)}, warmup_key=key)
    executor.broadcast(tasks.clear_cache, drop_warmup_key="b")
    assert run_on_shard(executor, tasks.get_cache) == set()
    run_on_shard(executor, tasks.exit_once, tmp_path / "died")
    wait_until(lambda: run_on_shard(executor, tasks.get_cache))
    assert run_on_shard(executor, tasks.get_cache) == {"last"}


def test_broadcast_reaches_every_actor_and_skips_a_lost_one(executor, tmp_path):
    executor.broadcast(tasks.add_to_cache, "broadcast")
    assert all("broadcast" in cache for cache in executor.call_shards(tasks.get_cache, {0: (), 1: ()}))
    executor.broadcast(tasks.exit_once, tmp_path / "died")
    assert (tmp_path / "died").exists()
    assert executor.call_shards(operator.neg, {0: (1,), 1: (2,)}) == [-1, -2]


def test_a_directory_that_workers_cannot_read_is_refused_and_left_empty(executor, tmp_path, monkeypatch):
    executor.check_access(Location.from_target(tmp_path / "new" / "db"))
    monkeypatch.chdir(tmp_path)
    per_process_location = Location("/proc/self/cwd/db")
    with pytest.raises(InvalidInput, match="not all Ray workers can read /proc/self/cwd/db"):
        executor.check_access(per_process_location)
    assert not any(tmp_path.iterdir())
    indexer.connect("db", create=True).close()
    with pytest.raises(InvalidInput, match="not all Ray workers can read"):
        executor.check_access(per_process_location)


def test_rays_notices_stay_out_of_standard_output(executor, capsys):
    notice = {"lines": ["The node has been marked dead"], "pid": "raylet", "is_err": False}
    ray._private.worker.print_to_stdstream(notice, ignore_prefix=False)
    assert capsys.readouterr().out == ""


def test_the_local_node_is_detected(executor):
    assert has_local_node()


def test_a_second_ray_is_refused(executor):
    with pytest.raises(Unsupported, match="connected to another Ray"):
        start_executor("127.0.0.1:6379")
