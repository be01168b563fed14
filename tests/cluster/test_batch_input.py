"""Ray workers read the input of an add themselves."""

import random
from contextlib import closing

import pandas as pd
import pyarrow as pa
import pytest
import ray

import indexer
from indexer.cluster import actors, start_executor
from indexer.errors import Cancelled, InvalidInput

SMILES = ["C" * (1 + number % 11) + "ON"[number % 2] for number in range(5_000)]
MARKER = "marker-" * 5


@pytest.fixture(scope="module", autouse=True)
def shared_ray():
    """Keep one Ray instance running, which each index then joins."""
    with closing(start_executor("local", shards=1)):
        yield


@pytest.fixture
def index(tmp_path):
    with indexer.connect(tmp_path / "db", create=True, ray="local", shards=2) as index:
        yield index


@pytest.fixture
def sent_calls(monkeypatch):
    """The bytes of each call that the driver sends."""
    calls, serialize_call = [], actors.serialize_call

    def record_call(*arguments):
        payload = serialize_call(*arguments)
        calls.append(payload.data)
        return payload

    monkeypatch.setattr(actors, "serialize_call", record_call)
    return calls


def count_markers(calls):
    return sum(call.count(MARKER.encode()) for call in calls)


def assert_equals_local_add(index, source, directory):
    with indexer.connect(directory / "expected", create=True) as expected:
        expected.add(source, skip_bad=True)
        assert index.sql("FROM graphs ORDER BY id") == expected.sql("FROM graphs ORDER BY id")
        for graph in expected.graphs(expected.sql("SELECT id FROM graphs LIMIT 50")["id"].to_pylist()):
            assert list(index.get(graph.id).edges) == list(graph.to_networkx().edges)


def test_workers_read_a_shared_file_and_resume_from_their_saved_parts(index, tmp_path, sent_calls):
    path = tmp_path / "molecules.csv"
    path.write_text("smiles,note\n" + "".join(f"{text},{MARKER}\n" for text in [*SMILES, "C("]))
    stages = set()
    with (
        indexer.watch(lambda progress: stages.add(progress.stage), wanted=lambda: "embedding" not in stages),
        pytest.raises(Cancelled),
    ):
        index.add(path, skip_bad=True)
    saved = {file: file.stat().st_mtime_ns for file in (tmp_path / "db").rglob("*.arrow")}
    rewritten = set()

    def record_rewritten_parts(progress):
        if progress.stage == "reading":
            rewritten.update(
                file
                for file in (tmp_path / "db").rglob("*.arrow")
                if saved.get(file) != file.stat().st_mtime_ns
            )

    with indexer.watch(record_rewritten_parts):
        result = index.add(path, skip_bad=True)
    assert len(saved) > 2 and not rewritten
    assert [reject.origin for reject in result.rejects] == [f"{path}, line 5002"]
    assert count_markers(sent_calls) < 20  # a column's profile has one example cell
    assert_equals_local_add(index, path, tmp_path)


def test_the_driver_sends_an_input_that_only_it_can_read(index, tmp_path, monkeypatch, sent_calls):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "molecules.smi").write_text(
        "".join(f"{text} {MARKER}{i}\n" for i, text in enumerate(SMILES[:100]))
    )
    assert index.add("/proc/self/cwd/molecules.smi").added == 100
    assert count_markers(sent_calls) >= 100


def test_a_dataset_of_molecules_does_not_pass_through_the_driver(index, tmp_path, sent_calls):
    table = pa.table({"smiles": SMILES[:2_500], "note": [f"{MARKER}{i}" for i in range(2_500)]})
    assert index.add(ray.data.from_arrow([table[:2_200], table[:0], table[2_200:]])).added == 2_500
    assert not count_markers(sent_calls)
    assert_equals_local_add(index, table, tmp_path)
    with pytest.raises(InvalidInput, match="the Dataset, row 3"):
        index.add(
            ray.data.from_pandas([pd.DataFrame({"smiles": ["C", "N"]}), pd.DataFrame({"smiles": ["C("]})])
        )


def test_a_dataset_of_shuffled_edges_does_not_pass_through_the_driver(
    index, tmp_path, monkeypatch, sent_calls
):
    monkeypatch.setattr("indexer.formats.objects.ray_dataset._EDGES_PER_BLOCK", 150)
    rows = [(f"ring{n}", node, (node + 1) % n, MARKER) for n in range(3, 33) for node in range(n)]
    random.Random(0).shuffle(rows)
    edges = pa.table(list(zip(*rows, strict=True)), names=["graph_id", "source", "target", "note"])
    assert index.add(ray.data.from_arrow([edges[:100], edges[100:]])).added == 30
    assert not count_markers(sent_calls)
    assert_equals_local_add(index, edges, tmp_path)
