"""The thread executor cancels sibling calls after a failure, and gets evenly sized tasks."""

import operator
from contextlib import closing

import networkx as nx
import pytest

import indexer
from indexer.cluster import start_executor
from indexer.errors import Cancelled, NotFound
from indexer.progress import watch
from tests.cluster.harness import list_committed_block_files, wait_until
from tests.cluster.tasks import block_while_file_exists


@pytest.fixture
def executor():
    with closing(start_executor(shards=2)) as executor:
        yield executor


def raise_once_file_exists(path, error):
    wait_until(path.exists)
    raise error


@pytest.mark.parametrize(("shard", "error"), [(0, NotFound), (1, NotFound), (0, KeyboardInterrupt)])
def test_an_error_on_one_shard_is_raised_and_cancels_the_other(executor, tmp_path, shard, error):
    path = tmp_path / "running"
    calls = dict.fromkeys(range(2), (block_while_file_exists, path))
    with pytest.raises(error):
        executor.call_shards(operator.call, calls | {shard: (raise_once_file_exists, path, error)})
    wait_until(lambda: not path.exists())


def test_an_error_in_map_cancels_later_tasks(executor, tmp_path):
    path = tmp_path / "running"
    with pytest.raises(NotFound):
        list(
            executor.map(
                operator.call, [(raise_once_file_exists, path, NotFound), (block_while_file_exists, path)]
            )
        )
    assert not path.exists()


def test_the_callers_cancellation_reaches_every_shard(executor, tmp_path):
    paths, started = [tmp_path / "first", tmp_path / "second"], set()

    def is_wanted():
        started.update(path for path in paths if path.exists())
        return len(started) < 2

    with watch(wanted=is_wanted), pytest.raises(Cancelled):
        executor.call_shards(block_while_file_exists, {0: (paths[0],), 1: (paths[1],)})
    wait_until(lambda: not any(tmp_path.iterdir()))


def test_a_small_add_is_split_so_that_every_worker_has_a_task(tmp_path):
    graphs = {str(number): nx.path_graph(40 + number % 7) for number in range(1_000)}
    pairs = [*graphs.items(), ("0", nx.path_graph(2))]
    block_counts, tables = [], []
    for shards in (1, 3):
        with indexer.connect(tmp_path / str(shards), create=True, shards=shards) as index:
            assert index.add(pairs, skip_bad=True).added == len(graphs)
            block_counts.append(len(list_committed_block_files(index)))
            tables.append(index.sql("FROM graphs"))
    assert block_counts[0] == 1 and block_counts[1] >= 3
    assert tables[0] == tables[1]
