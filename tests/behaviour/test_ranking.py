"""The default distance, its settings and evaluation, through each way to reach a collection."""

import networkx as nx
import numpy as np
import pytest

import indexer
from indexer.errors import InvalidInput, NotFound
from indexer.query.options import SearchOptions
from tests.samples import generate_mixed_graphs, get_ranking
from tests.training.samples import generate_classified_graphs

LABELLED = generate_classified_graphs(300)


def test_weight_settings_are_stored_and_applied(create_index):
    index = create_index(node_features="x", structure_weight=0.5, feature_weights=[1, 1, 0, 0])
    index.add(LABELLED)
    settings, query = index.info().settings, LABELLED["g0003"].copy()
    assert (settings.structure_weight, settings.label_weight, settings.feature_weights) == (
        0.5,
        1,
        (1, 1, 0, 0),
    )
    nx.set_node_attributes(query, {node: [*x[:2], 9, 9] for node, x in query.nodes(data="x")}, "x")
    assert index.search(query)[0].id == "g0003" and index.search(query)[0].distance < 0.01
    with pytest.raises(InvalidInput, match="feature_weights has 2 values"):
        create_index(node_features="x", feature_weights=(1, 2)).add(LABELLED)


@pytest.mark.parametrize("method", ["assignment", "edit"])
@pytest.mark.parametrize("scan_sample", [None, 3])
def test_evaluation_filters_queries_and_candidates_separately(create_index, method, scan_sample):
    graphs = generate_mixed_graphs(90)
    for number, graph in enumerate(graphs.values()):
        graph.graph |= {"name": f"f{number % 20}", "build": "x" if number < 50 else "y"}
    index = create_index(node_label="element")
    index.add(graphs)
    options = {"by": "name", "k": 3, "where": "build = 'x'", "scan_sample": scan_sample}
    scores = index.evaluate(method, query_where="build = 'y'", **options)[method]
    assert sorted(query.id for query in scores.queries) == list(graphs)[50:]
    assert sum(query.average_precision is not None for query in scores.queries) == (scan_sample or 40)
    for query in scores.queries:
        hits = index.search(id=query.id, k=50, method=method, where="build = 'x'", exact=True)
        is_relevant = np.array([hit.metadata["name"] == query.category for hit in hits])
        expected = (
            is_relevant[:3].mean(),
            is_relevant[:3].sum() / is_relevant.sum(),
            1 / (is_relevant.argmax() + 1),
        )
        assert (query.precision, query.recall_at_k, query.reciprocal_rank) == pytest.approx(
            expected, abs=2e-3
        )
    assert scores.recall_at_k.mean == pytest.approx(np.mean([query.recall_at_k for query in scores.queries]))
    assert scores.mean_reciprocal_rank.mean == pytest.approx(
        np.mean([query.reciprocal_rank for query in scores.queries])
    )
    assert len(index.evaluate("signature", **options)["signature"].queries) == 90


def test_evaluation_through_the_index_scores_ties_like_the_scan(create_index):
    index, graphs = create_index(), {f"{number:03}": nx.path_graph(4 + number % 2) for number in range(120)}
    for number, graph in enumerate(graphs.values()):
        graph.graph["class"] = number // 40
    index.add(graphs)
    scanned, searched = (index.evaluate(sample=10, scan_sample=count)["assignment"] for count in (0, 1))
    assert scanned.precision.mean == pytest.approx(19 / 59)
    for name in ("precision", "recall_at_k", "mean_reciprocal_rank"):
        assert getattr(searched, name).mean == pytest.approx(getattr(scanned, name).mean)


def test_evaluation_skips_stored_queries_above_a_methods_limit(create_index):
    index = create_index()
    index.add({str(size): nx.path_graph(size) for size in (3, 4, 5, 701)})
    assert len(index.evaluate("joeig", where="nodes <= 700")["joeig"].queries) == 3
    with pytest.raises(InvalidInput, match="no query to evaluate with query_where"):
        index.evaluate(query_where="nodes < 0")


def test_a_stored_query_is_first_among_thousands_of_copies(create_index):
    index, ring = create_index(), np.array([(0, 1), (1, 2), (2, 3), (3, 0)], np.int32)
    index.add([indexer.Graph(f"{number:04}", 4, ring) for number in reversed(range(5_000))])
    for method in ("assignment", "signature", "edit"):
        assert [hit.id for hit in index.search(id="3333", k=3, method=method)] == ["3333", "0000", "0001"]


@pytest.mark.parametrize(
    "cells, sentinel",
    [(np.s_[:5, 0], 9_999), (np.s_[:5, 0], -1e30), (np.s_[780:], -9_999), (np.s_[200:], 9_999)],
    ids=["few", "huge", "half", "most"],
)
def test_outliers_do_not_make_graphs_indistinguishable(create_index, cells, sentinel):
    index, features = create_index(node_features="x"), np.random.default_rng(0).random((1_500, 6))
    features[cells], ring = sentinel, np.array([(node, (node + 1) % 6) for node in range(6)], np.int32)
    graphs = [
        indexer.Graph(str(row), 6, ring, None, {"x": values}) for row, values in enumerate(features.tolist())
    ]
    index.add(graphs)
    for graph, (first, second) in zip(graphs[:50], index.search_many(graphs[:50], k=2), strict=True):
        assert (first.id, first.distance) == (graph.id, 0) and second.distance > 0


@pytest.mark.parametrize("method", ["assignment", "signature"])
def test_a_search_by_id_ranks_as_one_by_its_graph(create_index, method):
    index, graphs = create_index(), generate_mixed_graphs(60)
    index.add(graphs)
    index.upsert({"g0001": nx.wheel_graph(140)})
    index.delete(["g0002"])
    ids = ["g0003", "g0001", "g0003"]
    options = SearchOptions(method=method, where="id <> 'g0003'")
    for id, hits in index.iterate_hits(ids, options):
        expected = index.search(index.get(id), method=method, where=options.where)
        assert get_ranking(hits) == get_ranking(expected)
    with pytest.raises(NotFound, match="g0002"):
        index.search(id="g0002", method=method)
