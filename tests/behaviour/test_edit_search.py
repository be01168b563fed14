"""Exact `edit` searches, and what hits and explanations prove."""

import itertools
import random
import signal
import threading

import networkx as nx
import pytest

import indexer
from indexer.errors import Cancelled, IndexerError, LimitExceeded
from indexer.query import edit_threshold
from tests.matching.test_edit import compute_brute_force_distance
from tests.samples import renumber_nodes


def generate_graph(rng, directed):
    graph = nx.gnp_random_graph(rng.randint(0, 6), rng.random(), rng, directed)
    graph.add_edges_from((node, node) for node in graph if rng.random() < 0.15)
    for *_, data in [*graph.nodes(data=True), *graph.edges(data=True)]:
        data["label"] = int(rng.random() < 0.2)
    return graph


def list_hits(hits):
    return sorted((hit.distance, hit.lower_bound, hit.id) for hit in hits)


@pytest.mark.parametrize("directed", [False, True])
def test_a_threshold_search_equals_brute_force_after_deletes_and_upserts(create_index, directed):
    rng = random.Random(directed)
    index = create_index(node_label="label", edge_label="label", directed=directed)
    graphs = {f"g{i:02}": generate_graph(rng, directed) for i in range(70)}
    index.add(graphs)
    replacements = {f"g{i:02}": generate_graph(rng, directed) for i in range(60, 80)}
    index.upsert(replacements)
    index.delete(list(graphs)[:10])
    graphs = dict(itertools.islice((graphs | replacements).items(), 10, None))
    for query in [generate_graph(rng, directed) for _ in range(4)] + [graphs["g20"]]:
        distances = {id: compute_brute_force_distance(query, graph) for id, graph in graphs.items()}
        for max_distance in (0, 2.5, 8, 30):
            hits = index.search(renumber_nodes(query), method="edit", max_distance=max_distance)
            assert list_hits(hits) == sorted((d, d, id) for id, d in distances.items() if d <= max_distance)
            assert [hit.distance for hit in hits] == sorted(hit.distance for hit in hits)
            assert hits.undecided == []
            assert index.search(query, 3, "edit", max_distance=max_distance) == hits[:3]
        filtered = index.search(query, method="edit", max_distance=8, where="nodes > 3")
        assert {hit.id for hit in filtered} == {
            id for id, d in distances.items() if d <= 8 and len(graphs[id]) > 3
        }
        for hit in index.search(query, method="edit"):
            assert hit.lower_bound == distances[hit.id] <= hit.distance


def test_hits_are_the_same_on_any_number_of_shards(tmp_path):
    rng = random.Random(0)
    graphs = {f"g{i}": nx.gnm_random_graph(7, rng.randint(6, 9), rng) for i in range(300)}
    with indexer.connect(tmp_path / "db", create=True) as index:
        for start in range(0, 300, 100):
            index.add(dict(itertools.islice(graphs.items(), start, start + 100)))
    results = []
    for shards in (1, 2, 5):
        with indexer.connect(tmp_path / "db", shards=shards) as index:
            hits = index.search(id="g7", method="edit", max_distance=2)
            results.append((hits, index.duplicates(max_edits=1)))
    assert len(results[0][0]) > 10
    assert results[0] == results[1] == results[2]


def test_pairs_that_the_budget_leaves_open_are_listed_as_undecided(create_index):
    index, query = create_index(), nx.random_regular_graph(5, 40, seed=0)
    index.add({"copy": query, "open": nx.random_regular_graph(5, 40, seed=1), "far": nx.path_graph(3)})
    hits = index.search(query, method="edit", max_distance=40)
    assert ([hit.id for hit in hits], hits.undecided) == (["copy"], ["open"])
    assert [hits.undecided for hits in index.search_many([query] * 2, method="edit", max_distance=40)] == [
        ["open"]
    ] * 2
    assert index.search(query, 1, "edit", max_distance=40).undecided == []
    [_, unproven, _] = index.search(query, method="edit", max_distance=200)
    assert 0 < unproven.lower_bound < unproven.distance
    with pytest.raises(LimitExceeded, match="'open'"):
        index.neighbours([query], method="edit", max_distance=40).read_all()
    with pytest.raises(IndexerError, match="'open'"):
        index.sql("FROM search_graphs(id := 'copy', method := 'edit', max_distance := 40)")


def test_an_unsettled_pair_within_eight_edits_is_an_error_that_exact_avoids(tmp_path, monkeypatch):
    monkeypatch.setattr(edit_threshold, "SETTLING_BUDGET", 10_000)
    query, stored = (nx.random_regular_graph(3, 24, seed) for seed in range(2))
    with indexer.connect(tmp_path / "db", create=True) as index:
        index.add({"hard": stored})
        with pytest.raises(LimitExceeded, match="graph 'hard' was not settled"):
            index.search(query, method="edit", max_distance=8)
        assert all(
            hit.lower_bound == hit.distance
            for hit in index.search(query, method="edit", max_distance=8, exact=True)
        )


def test_a_search_without_a_budget_stops_when_cancelled(tmp_path):
    query, stored = (nx.random_regular_graph(5, 60, seed) for seed in range(2))
    with indexer.connect(tmp_path / "db", create=True) as index:
        index.add({"hard": stored})
        polls = itertools.count()
        with indexer.watch(wanted=lambda: next(polls) < 20), pytest.raises(Cancelled):
            index.search(query, method="edit", max_distance=100, exact=True)


def test_a_threshold_search_has_no_node_limit(create_index):
    index = create_index()
    index.add({"ring": nx.cycle_graph(2001), "small": nx.path_graph(3)})
    assert list_hits(index.search(nx.path_graph(2001), method="edit", max_distance=2)) == [(1, 1, "ring")]
    assert index.explain(nx.path_graph(2001), "ring").distance == 1


def test_an_explanation_counts_loops_and_names_other_differences(create_index):
    index, path, looped, weighted = create_index(), *(nx.path_graph(3) for _ in range(3))
    looped.add_edge(0, 0)
    nx.set_edge_attributes(weighted, 2, "weight")
    index.add({"path": path, "looped": looped, "weighted": weighted})
    explanations = [index.explain(renumber_nodes(path), id) for id in ("path", "looped", "weighted")]
    assert [(e.distance, e.lower_bound, e.differences, e.identical) for e in explanations] == [
        (0, 0, [], True),
        (1, 1, [], False),
        (0, 0, ["weight"], False),
    ]
    assert [(edit.kind, edit.hit_nodes) for edit in explanations[1].edits] == [("insert_edge", (0, 0))]
    assert index.distance(path, looped, "edit") == indexer.distance(path, looped, "edit") == 1


def test_ctrl_c_interrupts_a_search_on_every_shard(tmp_path):
    graphs = {f"g{seed}": nx.random_regular_graph(5, 60, seed) for seed in range(4)}
    with indexer.connect(tmp_path / "db", create=True, shards=2) as index:
        index.add(graphs)
        index.search(id="g0", method="edit", max_distance=1)  # compiles the kernels
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            index.search(id="g0", method="edit", max_distance=100, exact=True)
