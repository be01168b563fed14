"""A cluster of three nodes on this machine, with node failures."""

import re
import shlex
import subprocess
import sys
from contextlib import closing

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import indexer
from indexer.cli.group import commands
from indexer.cluster import start_executor
from indexer.errors import InvalidInput
from indexer.index.local import LocalIndex
from indexer.store.location import Location
from indexer.writes.options import CollectionOptions
from indexer.writes.state import CollectionState
from tests.cluster import tasks
from tests.cluster.harness import ROOT, run_ray_cluster, run_s3_server, wait_until
from tests.samples import generate_mixed_graphs, get_ranking

GRAPHS = generate_mixed_graphs(300)
QUERIES = list(generate_mixed_graphs(4, seed=1).values())
PROGRAM = """
import sys, pytest, ray
from indexer.cluster import start_executor
from indexer.errors import Unsupported

ray.init(sys.argv[1])
with pytest.raises(Unsupported, match='pass ray="auto"'):
    start_executor("local")
start_executor("auto", shards=1).close()
assert ray.is_initialized()
"""


@pytest.fixture(scope="module")
def s3():
    with run_s3_server() as client:
        yield client


@pytest.fixture(scope="module")
def ray_cluster(s3):
    with run_ray_cluster(3, with_dashboard=True) as nodes:
        yield nodes


@pytest.fixture
def nodes(ray_cluster):
    while len(ray_cluster.workers) < 2:
        ray_cluster.add_node()
    return ray_cluster


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    with indexer.connect(tmp_path_factory.mktemp("embedded"), create=True) as index:
        index.add(tasks.split_into_parts(GRAPHS))
        yield index


def run_searches(index):
    return [get_ranking(hits) for hits in index.search_many(QUERIES, exact=True)]


def run_batch_queries(index):
    copies = index.duplicates([GRAPHS["g0001"]], max_edits=1)
    assert copies
    return copies, index.evaluate(sample=4).to_arrow(), index.neighbours(QUERIES, exact=True).read_all()


def open_index(executor, target):
    return LocalIndex(
        CollectionState(Location.from_target(target), CollectionOptions(), create=True), executor
    )


def call_all_shards(executor, function):
    return executor.call_shards(function, dict.fromkeys(range(executor.size), ()))


def get_replica_nodes(executor):
    """Return the nodes of each shard's replicas, by calling them often enough to reach each."""
    rounds = [call_all_shards(executor, tasks.get_node_and_pid) for _ in range(40)]
    return [{node for node, _ in replies} for replies in zip(*rounds, strict=True)]


@pytest.mark.parametrize("shards", [1, 2, 5])
def test_shards_spread_over_the_nodes_and_return_the_same_results(nodes, embedded, shards):
    version = embedded.get_snapshot()
    with (
        closing(start_executor(nodes.address, shards)) as executor,
        open_index(executor, version.location.uri) as index,
    ):
        assert run_searches(index) == run_searches(embedded)
        assert len(set.union(*get_replica_nodes(executor))) == min(shards, 3)
        assert run_batch_queries(index) == run_batch_queries(embedded)


def test_the_documented_job_fills_a_collection_on_s3(nodes, tmp_path):
    (tmp_path / "molecules.smi").write_text("".join(f"{'C' * length}O\n" for length in range(1, 41)))
    (example,) = re.findall(r"^ray job submit .*", (ROOT / "docs/cluster.md").read_text(), re.MULTILINE)
    example = example.replace("http://127.0.0.1:8265", nodes.dashboard).replace("/data", str(tmp_path))
    completed = subprocess.run(shlex.split(example), capture_output=True, text=True, timeout=600)
    assert completed.returncode == 0, completed.stdout + completed.stderr
    with indexer.connect("s3://graphs/molecules") as index:
        assert (len(index), index.search("CCCO")[0].id) == (40, "molecules/3")


def test_the_programs_own_ray_is_used_and_left_running(nodes):
    """In a new process, as Ray reads the settings that keep it on loopback when it is imported."""
    subprocess.run([sys.executable, "-c", PROGRAM, nodes.address], check=True, timeout=600)


def test_workers_with_another_object_store_are_refused(nodes, s3):
    with closing(start_executor(nodes.address, shards=1)) as executor:
        executor.check_access(Location.from_target("s3://graphs/new/db"))
        objects = s3.list_objects_v2(Bucket="graphs", Prefix="new").get("Contents", [])
        assert not any(entry["Size"] for entry in objects)
        with run_s3_server(), pytest.raises(InvalidInput, match="same AWS_"):
            executor.check_access(Location.from_target("s3://graphs/new/db"))


def test_a_command_on_actors_writes_parquet(nodes, embedded, tmp_path):
    target, output = embedded.get_snapshot().location.uri, tmp_path / "neighbours.parquet"
    arguments = ["neighbours", target, "-k", "3", "--ray", nodes.address, "--shards", "1", "-o", str(output)]
    assert CliRunner().invoke(commands, arguments, catch_exceptions=False).exit_code == 0
    expected = embedded.neighbours(k=3).read_all()
    assert pq.read_table(output, columns=expected.column_names).to_pylist() == expected.to_pylist()


def test_with_replicas_no_query_fails_and_a_new_node_gets_a_replica(nodes, embedded):
    expected, location = run_searches(embedded), embedded.get_snapshot().location
    with (
        closing(start_executor(nodes.address, 1, replicas=3)) as executor,
        open_index(executor, location.uri) as index,
    ):
        assert get_replica_nodes(executor) == [{nodes.head, *nodes.workers}]
        assert run_searches(index) == expected
        executor.call_shards(tasks.add_to_cache, {0: ("warm",)}, warmup_key="key")
        wait_until(lambda: all(call_all_shards(executor, tasks.get_cache)[0] for _ in range(40)))
        nodes.kill_node(next(iter(nodes.workers)))
        assert all(run_searches(index) == expected for _ in range(20))
        new = nodes.add_node()
        wait_until(lambda: new in get_replica_nodes(executor)[0])
        assert run_searches(index) == expected


def test_nodes_killed_during_an_add_and_between_queries_change_nothing(nodes, embedded, tmp_path):
    first, second = nodes.workers

    def kill_half_way(progress):
        if (progress.stage, progress.done) == ("embedding", 2):
            nodes.kill_node(first)

    with (
        closing(start_executor(nodes.address, shards=3)) as executor,
        open_index(executor, tmp_path) as index,
    ):
        with indexer.watch(kill_half_way):
            index.add(tasks.split_into_parts(GRAPHS))
        assert first not in nodes.workers
        select_all = "SELECT * FROM graphs ORDER BY id"
        assert (index.sql(select_all), index.verify()) == (embedded.sql(select_all), [])
        assert run_searches(index) == run_searches(embedded)
        assert {second} in get_replica_nodes(executor)
        nodes.kill_node(second)
        assert run_searches(index) == run_searches(embedded)
        assert get_replica_nodes(executor) == [{nodes.head}] * 3
