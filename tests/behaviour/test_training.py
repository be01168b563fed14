"""`train_metric`, through each way to reach a collection."""

import sys
import threading

import networkx as nx
import numpy as np
import pytest

import indexer
from indexer.errors import Cancelled, InvalidInput, NotFound, Unsupported
from tests.samples import get_ranking, renumber_nodes
from tests.training.samples import generate_classified_graphs

LABELLED = generate_classified_graphs(300)
QUERIES = list(generate_classified_graphs(20, seed=1).values())
UNLABELLED = {f"u{number}": nx.DiGraph(graph.edges) for number, graph in enumerate(QUERIES[:5])}
for graph in UNLABELLED.values():
    nx.set_node_attributes(graph, [0, 1, 2, 3], "x")


def rank_queries(index):
    return [get_ranking(hits) for hits in index.search_many(QUERIES, exact=True)]


def measure_precision(index):
    pairs = zip(QUERIES, index.search_many(QUERIES), strict=True)
    return np.mean(
        [hit.metadata.get("class") == query.graph["class"] for query, hits in pairs for hit in hits]
    )


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """The result of training an embedded collection, and its rankings afterwards."""
    with indexer.connect(tmp_path_factory.mktemp("reference"), create=True, node_features="x") as index:
        index.add(LABELLED | UNLABELLED)
        return index.train_metric(), rank_queries(index)


def test_training_is_one_version_that_restore_undoes(create_index, reference):
    index = create_index(node_features="x")
    version, untrained = index.add(UNLABELLED | LABELLED).version, rank_queries(index)
    precision, result = measure_precision(index), index.train_metric(by="class")
    assert (result, rank_queries(index)) == reference
    assert result.is_improved and result.version == version + 1 and result.training_graphs == 270
    assert index.history(1)[0].operation == "train"
    assert measure_precision(index) > max(precision + 0.2, 0.9)
    assert get_ranking(index.search(renumber_nodes(LABELLED["g0007"]), k=1)) == [("g0007", 0)]

    more = {f"more/{id}": graph for id, graph in generate_classified_graphs(400, seed=2).items()}
    frame = index.info().frame
    assert not index.add(more).refitted and index.info().frame == frame and measure_precision(index) > 0.9
    index.restore(version)
    assert rank_queries(index) == untrained


@pytest.mark.parametrize("create_index", ["grpc"], indirect=True)
def test_judgements_train_like_classes_while_searches_and_writes_continue(create_index):
    index, ids = create_index(node_features="x"), list(LABELLED)
    index.add(LABELLED)
    judgements = {id: ids[number + 3 :: 3] for number, id in enumerate(ids[:9])}
    is_training, has_searched = threading.Event(), threading.Event()

    def pause_training(progress):
        if progress.stage == "training":
            is_training.set()
            assert has_searched.wait(60)

    def search_and_write():
        if is_training.wait(120):
            index.add(UNLABELLED)
            index.delete([index.search(id="g0001")[0].id])
            has_searched.set()

    (thread := threading.Thread(target=search_and_write)).start()
    with indexer.watch(pause_training):
        result = index.train_metric(judgements=judgements)
    thread.join()
    assert has_searched.is_set() and result.is_improved and measure_precision(index) > 0.9
    assert len(index) == 304 and get_ranking(index.search(UNLABELLED["u0"], k=1)) == [("u0", 0)]


def test_failed_training_changes_nothing(create_index, monkeypatch):
    index = create_index(node_features="x")
    version = index.add(dict(list(LABELLED.items())[:30])).version
    with pytest.raises(InvalidInput, match=r"at least 40 graphs .* found 30 graphs in 3 groups"):
        index.train_metric()
    with pytest.raises(InvalidInput, match="no graph has the metadata field 'kind'"):
        index.train_metric(by="kind")
    with pytest.raises(NotFound, match="'unknown'"):
        index.train_metric(judgements={"g0001": ["unknown"]})
    with pytest.raises(InvalidInput, match="name no query"):
        index.train_metric(judgements={})
    monkeypatch.setitem(sys.modules, "optax", None)
    with pytest.raises(Unsupported, match=r"optax is not installed.*\[training\]"):
        index.train_metric()
    assert index.info().version == version


def test_cancelled_training_changes_nothing(tmp_path):
    stages = []
    with indexer.connect(tmp_path, create=True, node_features="x") as index:
        version = index.add(LABELLED).version
        with (
            pytest.raises(Cancelled),
            indexer.watch(
                lambda progress: stages.append(progress.stage), wanted=lambda: "training" not in stages
            ),
        ):
            index.train_metric()
        assert stages.count("training") == 1 and index.info().version == version
