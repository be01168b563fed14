import datetime
import time

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import indexer
from indexer.errors import InvalidInput, NotFound
from indexer.store import blocks
from tests.samples import copy_with_metadata, generate_mixed_graphs
from tests.store.helpers import find_files_containing, list_ids, read_with_delta, run_after_stage

PATH = nx.path_graph(3)


@pytest.fixture
def index(tmp_path):
    with indexer.connect(tmp_path, create=True) as index:
        yield index


@pytest.mark.parametrize("graph_count", [10, 700], ids=["small", "with mapped structures"])
@pytest.mark.parametrize(
    "convert", [lambda t: {row.pop("id"): row for row in t.to_pylist()}, lambda t: t, pa.Table.to_pandas]
)
def test_an_update_sets_and_clears_fields_without_embedding(index, graph_count, convert):
    graphs = generate_mixed_graphs(graph_count)
    index.add(graphs)
    index.delete(["g0001"])
    distances, stages = [hit.distance for hit in index.search(id="g0002")], []
    with indexer.watch(stages.append):
        index.update_metadata(
            convert(pa.table({"id": ["g0009", "g0002"], "class": [None, "new"], "score": [1.5, 2.5]}))
        )
    assert {progress.stage for progress in stages} == {"rewriting"}
    for _ in range(2):
        hits = index.search(id="g0002")
        assert [hit.distance for hit in hits] == distances
        assert hits[0].metadata == {"class": "new", "number": 2, "score": 2.5}
        assert [g.metadata for g in index.graphs(["g0009", "g0003"])] == [
            {"number": 9, "score": 1.5},
            graphs["g0003"].graph,
        ]
        assert (list_ids(index, "class IS NULL"), list_ids(index, "score > 2")) == (["g0009"], ["g0002"])
        assert index.sql("SELECT sum(score) AS total FROM graphs")[0].to_pylist() == [4]
        index.compact()


@pytest.mark.parametrize(
    "updates, error, message",
    [
        ({"a": {"x": 2}, "b": {"x": 2}}, NotFound, "'b'"),
        ({"a": {"x": "text"}}, InvalidInput, "'x' is string"),
        ({"a": {"smiles": "CCN"}}, InvalidInput, "structure"),
        (pa.table({"id": ["a", "a"], "x": [1, 2]}), InvalidInput, "twice"),
        (pa.table({"name": ["a"], "x": [1]}), InvalidInput, "column 'id'"),
        (7, InvalidInput, "mapping"),
    ],
)
def test_an_invalid_update_changes_nothing(index, updates, error, message):
    index.add({"a": "CCO"})
    version = index.update_metadata({"a": {"x": 1}}).version
    with pytest.raises(error, match=message):
        index.update_metadata(updates)
    assert index.info().version == version


def test_a_widening_that_would_change_a_value_is_refused(index):
    large = {"a": copy_with_metadata(u=2**53), "b": copy_with_metadata(u=2**53 + 1)}
    fraction = {"c": copy_with_metadata(u=0.5)}
    with pytest.raises(InvalidInput, match=r"'u'.*2\^53"):
        index.add(large | fraction)
    assert [reject.origin for reject in index.add(large | fraction, skip_bad=True).rejects] == ["c"]
    for write in (lambda: index.add(fraction), lambda: index.update_metadata({"a": {"u": 0.5}})):
        with pytest.raises(InvalidInput, match=r"'u'.*2\^53"):
            write()
    assert index.delete(where="u = 9007199254740993").removed == 1
    index.add(fraction)
    with pytest.raises(InvalidInput, match=r"'u'.*2\^53"):
        index.upsert(large)


@pytest.mark.parametrize("name", ["user", "current_schema", "colour"])
def test_a_filter_on_an_unknown_field_deletes_nothing(index, name):
    index.add({"a": PATH})
    with pytest.raises(InvalidInput, match=f"unknown field '{name}'"):
        index.delete(where=f"{name} != 'bob'")
    index.add({"b": copy_with_metadata(**{name: "ann"})})
    assert list_ids(index, f"{name.upper()} != 'bob'") == ["b"]


def test_a_filter_on_the_clock_is_evaluated_each_time(index):
    index.add({"a": copy_with_metadata(expires=datetime.datetime.now(datetime.UTC))})
    assert list_ids(
        index, "expires > current_timestamp - INTERVAL 1 DAY AND expires < now() + INTERVAL '2 hours'"
    ) == ["a"]
    match_counts = set()
    for _ in range(200):
        match_counts.add(len(list_ids(index, "hash(current_timestamp) % 2 = 0")))
        time.sleep(0.001)
    assert match_counts == {0, 1}


def test_a_field_that_restore_dropped_can_return_with_another_type(index):
    version = index.add({"a": PATH}).version
    index.add({"b": copy_with_metadata(x=1)})
    assert list_ids(index, "x IS NOT NULL") == ["b"]
    index.restore(version)
    index.add({"c": copy_with_metadata(x="text")})
    assert list_ids(index, "x IS NOT NULL") == list_ids(index, "x = 'text'") == ["c"]


def test_numpy_and_pandas_times_are_times(index):
    index.add(
        {
            "a": copy_with_metadata(at=np.datetime64("2020-01-02T03:04:05", "ns")),
            "b": copy_with_metadata(at=pd.NaT),
        }
    )
    assert [graph.metadata["at"] for graph in index.graphs(["a", "b"])] == [
        datetime.datetime(2020, 1, 2, 3, 4, 5),
        None,
    ]
    assert (list_ids(index, 'year("at") = 2020'), list_ids(index, '"at" IS NULL')) == (["a"], ["b"])
    with pytest.raises(InvalidInput, match="outside the years"):
        index.update_metadata({"b": {"at": np.datetime64("20000-01-01")}})


def test_a_request_id_belongs_to_one_request(index):
    index.add({"a": PATH}, request_id="r")
    for write in (
        lambda: index.delete(["a"], request_id="r"),
        lambda: index.add({"b": PATH}, request_id="r"),
        lambda: index.upsert({"a": PATH}, request_id="r"),
        lambda: index.restore(0, request_id="r"),
    ):
        with pytest.raises(InvalidInput, match="different request"):
            write()
    assert list_ids(index) == ["a"]


def test_a_request_that_changed_nothing_is_not_applied_later(index):
    assert index.delete(where="nodes = 3", request_id="r").version == 0
    index.add({"a": PATH})
    assert (index.delete(where="nodes = 3", request_id="r").removed, len(index)) == (0, 1)


def test_after_a_large_update_queries_read_only_the_stripes_that_changed_later(index, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "_STRIPE_BYTES", 15_000)
    graphs = generate_mixed_graphs(700)
    index.add(graphs)
    index.delete(["g0001"])
    expected = {id: graph.graph | {"class": "new", "score": id} for id, graph in graphs.items()}
    del expected["g0001"]

    def write_concurrently():
        with indexer.connect(tmp_path) as other, monkeypatch.context() as patch:
            patch.setattr("indexer.writes.writer.is_public_copy_outdated", lambda _: False)
            other.update_metadata({"g0300": {"score": "late"}})
            other.delete(["g0600"])

    with run_after_stage("indexing", write_concurrently):
        index.update_metadata({id: {"class": "new", "score": id} for id in expected})
    expected["g0300"]["score"] = "late"
    del expected["g0600"]
    [segment] = index.get_snapshot().segments
    assert segment.updated_stripe_count == 2 < len(segment.stripes) / 10
    with indexer.connect(tmp_path) as other:
        assert {graph.id: graph.metadata for graph in other.graphs()} == expected
        assert list_ids(other, "score <> id") == ["g0300"] and other.verify() == []
    assert read_with_delta(tmp_path, "score") == [
        {"id": id, "score": m["score"]} for id, m in expected.items()
    ]
    index.compact(forget=True)
    assert not find_files_containing(tmp_path, "g0001")
