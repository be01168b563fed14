"""Collections under an s3:// prefix."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import indexer
from indexer.errors import InvalidInput, NotFound, Unavailable
from tests.cluster.harness import run_s3_server
from tests.samples import generate_mixed_graphs, get_ranking


@pytest.fixture(scope="module", autouse=True)
def s3():
    with run_s3_server() as client:
        yield client


def list_keys(s3, prefix):
    return [entry["Key"] for entry in s3.list_objects_v2(Bucket="graphs", Prefix=prefix).get("Contents", [])]


def test_a_collection_on_s3_behaves_as_one_in_a_directory(s3, tmp_path):
    graphs, observations = generate_mixed_graphs(40), []
    for target in (tmp_path / "db", "s3://graphs/team/db"):
        with indexer.connect(target, create=True) as index:
            index.add(graphs)
            index.upsert(generate_mixed_graphs(3, seed=1))
            kept = index.delete(["g0010"]).version
            index.delete(where="number > 20")
            index.restore(kept)
            index.compact(forget=True)
        with indexer.connect(target) as index:
            assert index.verify() == []
            total = index.sql("SELECT count(*), sum(nodes) FROM graphs").to_pylist()
            operations = [commit.operation for commit in index.history()]
            observations.append(
                (get_ranking(index.search(graphs["g0005"])), total, operations, index.info().files)
            )
    assert observations[0] == observations[1]
    assert len(list_keys(s3, "team/db/part-")) == observations[1][-1]


def test_racing_writers_on_s3_lose_no_commit():
    with indexer.connect("s3://graphs/race", create=True) as index:
        index.add(generate_mixed_graphs(40))

    def add_graphs(writer):
        with indexer.connect("s3://graphs/race") as index:
            return [
                index.add(generate_mixed_graphs(1, prefix=f"{writer}/{step}/")).version for step in range(4)
            ]

    with ThreadPoolExecutor(3) as pool:
        versions = [version for versions in pool.map(add_graphs, range(3)) for version in versions]
    assert len(set(versions)) == 12
    with indexer.connect("s3://graphs/race") as index:
        assert len(index) == 52


def test_a_missing_prefix_or_bucket_is_named(s3):
    with pytest.raises(NotFound, match="no collection at s3://graphs/none"):
        indexer.connect("s3://graphs/none")
    with pytest.raises(Unavailable, match="s3://no-bucket/db"):
        indexer.connect("s3://no-bucket/db", create=True)
    assert list_keys(s3, "none") == []


def test_no_client_is_made_without_credentials(monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(InvalidInput, match="set AWS_ACCESS_KEY_ID"):
        indexer.connect("s3://graphs/team/db")
