import random
from itertools import chain, combinations, count, product

import networkx as nx
import numpy as np
import pytest
import rustworkx

import indexer
from indexer.errors import Cancelled
from indexer.graph.graph import Graph
from indexer.graph.settings import Settings
from indexer.graph.simplify import simplify_graphs
from indexer.matching.subgraph import edit_distance
from indexer.matching.subgraph.edit_distance import EditSearch
from indexer.matching.subgraph.labels import (
    LabelledPattern,
    build_labelled_library,
    compare_labelled_types,
    find_label_sets,
)
from indexer.matching.subgraph.search import SubgraphSearch, SupergraphSearch
from indexer.progress import watch
from tests import pattern_oracle as oracle

UNLABELLED = Settings()
NODE_LABELS = Settings(node_label="label")


def build_library(networks, settings):
    graphs = [Graph.from_networkx(network, "graph") for network in networks]
    batch = simplify_graphs(graphs, settings)
    label_sets = {
        key: labels for sets in find_label_sets(graphs, batch, settings) for key, labels in sets.items()
    }
    return build_labelled_library(batch, label_sets)


def build_pattern(network, settings):
    return LabelledPattern.from_graph(Graph.from_networkx(network, "pattern"), settings)


def run_search(search, screens, row_count):
    """Return the matching rows, and their images in one list."""
    chunks = list(search.verify(search.screen(screens, np.ones(row_count, np.bool_)), row_count))
    return [row for chunk in chunks for row in chunk.rows], [
        image for chunk in chunks for image in chunk.images
    ]


def is_subgraph(pattern, graph, settings=UNLABELLED, induced=False):
    library = build_library([graph], settings)
    search = SubgraphSearch(build_pattern(pattern, settings), library, induced)
    return run_search(search, library.build_screens(), 1)[0] == [0]


def build_node_map(pattern, graph, images):
    return {node: list(graph)[image] for node, image in zip(pattern, images, strict=False) if image >= 0}


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("induced", [False, True])
def test_matches_agree_with_networkx(directed, induced):
    rng, settings, match_count = random.Random(directed), oracle.get_settings(directed), 0
    graphs = [oracle.generate_graph(rng, rng.randrange(10), directed) for _ in range(70)]
    library = build_library(graphs, settings)
    screens = library.build_screens()
    for _ in range(40):
        pattern = oracle.generate_pattern(rng, graphs, 6)
        rows, images = run_search(
            SubgraphSearch(build_pattern(pattern, settings), library, induced), screens, 70
        )
        assert rows == [row for row, graph in enumerate(graphs) if oracle.contains(graph, pattern, induced)]
        for row, row_images in zip(rows, np.reshape(images, (-1, len(pattern))), strict=True):
            node_map = build_node_map(pattern, graphs[row], row_images)
            assert oracle.count_edits(pattern, graphs[row], node_map, induced) == 0
        match_count += len(rows)
    assert match_count > 200


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("edge_labels", ["x", "xxy"])
def test_supergraph_matches_agree_with_networkx(directed, edge_labels):
    rng, settings = random.Random(1), oracle.get_settings(directed)
    targets = [oracle.generate_graph(rng, 9, directed, edge_labels=edge_labels) for _ in range(8)]
    patterns = [oracle.generate_pattern(rng, targets, 6, has_wildcards=False) for _ in range(80)]
    library = build_library(patterns, settings)
    for graph in targets:
        target = build_library([graph], settings)
        search = SupergraphSearch(target, library, compare_labelled_types(library, target))
        expected = [row for row, pattern in enumerate(patterns) if oracle.contains(graph, pattern)]
        assert run_search(search, library.build_screens(), 80)[0] == expected != []


@pytest.mark.parametrize("induced", [False, True])
def test_pairs_that_need_refinement_and_restarts_agree_with_rustworkx(induced):
    expected_matches = []
    for seed in range(40):
        graph = nx.gnm_random_graph(22, 60, seed)
        pattern = nx.gnm_random_graph(10, 13 if induced else 17, seed)
        converted = map(rustworkx.networkx_converter, (graph, pattern))
        expected_matches.append(rustworkx.is_subgraph_isomorphic(*converted, id_order=False, induced=induced))
        assert is_subgraph(pattern, graph, induced=induced) == expected_matches[-1]
    assert 5 < sum(expected_matches) < 35


@pytest.mark.parametrize("induced", [False, True])
def test_graphs_with_many_twins_and_leaves_agree_with_rustworkx(induced):
    """Each node of a random graph becomes a clique or an independent set, and hubs share leaves."""
    rng, expected_matches = random.Random(4), []

    def generate_graph(base_size, max_twin_count):
        base = nx.gnp_random_graph(base_size, 0.45, rng)
        classes = [[(node, twin) for twin in range(rng.randint(1, max_twin_count))] for node in base]
        graph = nx.empty_graph(chain.from_iterable(classes))
        graph.add_edges_from(edge for a, b in base.edges for edge in product(classes[a], classes[b]))
        graph.add_edges_from(
            edge for nodes in classes if rng.random() < 0.4 for edge in combinations(nodes, 2)
        )
        return graph

    for _ in range(150):
        graph, pattern = generate_graph(6, 3), generate_graph(5, 2)
        pattern.add_edges_from((rng.choice(list(pattern)), leaf) for leaf in range(0 if induced else 3))
        converted = map(rustworkx.networkx_converter, (graph, pattern))
        expected_matches.append(rustworkx.is_subgraph_isomorphic(*converted, id_order=False, induced=induced))
        assert is_subgraph(pattern, graph, induced=induced) == expected_matches[-1]
    assert 10 < sum(expected_matches) < 140


@pytest.mark.parametrize("label_count", [1, 3, 30])
def test_screening_keeps_every_graph_that_a_pattern_was_cut_from(label_count):
    """The graphs range from sparse to too dense for their paths to be enumerated, and past 64 nodes."""
    rng, labels = random.Random(label_count), [chr(ord("a") + index) for index in range(label_count)]
    sizes = [(size, density) for size in (8, 30, 200) for density in (1, 1.3, 2, 6)] * 3
    graphs = [oracle.generate_graph(rng, size, False, density, labels) for size, density in sizes]
    library, mask = build_library(graphs, NODE_LABELS), np.ones(len(graphs), np.bool_)
    screens, candidate_count = library.build_screens(), 0
    assert 0 < np.bitwise_count(screens[0].incomplete[-1].view(np.uint64)).sum() < len(graphs)
    for row, graph in list(enumerate(graphs)) * 3:
        pattern = graph.copy()
        pattern.remove_nodes_from(rng.sample(list(graph), rng.randrange(len(graph) // 2)))
        candidates = SubgraphSearch(build_pattern(pattern, NODE_LABELS), library).screen(screens, mask)
        assert row in candidates
        candidate_count += len(candidates)
    assert candidate_count < 0.7 * 3 * len(graphs) ** 2


def test_a_pattern_of_more_than_64_nodes_is_found():
    graph = nx.random_labeled_tree(300, seed=0)
    pattern = graph.subgraph(list(nx.bfs_tree(graph, 0))[:150])
    assert is_subgraph(pattern, graph)
    assert is_subgraph(nx.cycle_graph(130), nx.cycle_graph(130))
    assert not is_subgraph(nx.cycle_graph(130), nx.cycle_graph(131))


def test_symmetric_patterns_do_not_take_factorial_time():
    assert not is_subgraph(nx.complete_graph(11), nx.turan_graph(24, 10))
    assert not is_subgraph(nx.cycle_graph(15), nx.complete_bipartite_graph(30, 30))
    hubs = nx.complete_bipartite_graph(2, 59)
    nx.add_cycle(hubs, range(2, 61))
    nx.add_path(hubs, [2, *range(100, 110)])
    stars = nx.disjoint_union(nx.star_graph(30), nx.star_graph(30))
    assert not is_subgraph(nx.compose(stars, nx.Graph([(0, 31)])), nx.compose(hubs, nx.Graph([(0, 1)])))
    graph, pattern = nx.star_graph(80), nx.star_graph(41)
    nx.set_node_attributes(graph, {node: "abc"[node % 4 % 3 if node % 2 else 2] for node in graph}, "label")
    nx.set_node_attributes(pattern, {node: {"a", "b"} for node in range(1, 42)}, "label")
    assert not is_subgraph(pattern, graph, NODE_LABELS)


@pytest.mark.parametrize("method", ["subgraph", "subgraph-edit"])
def test_an_intractable_pair_can_be_cancelled(method):
    graph, pattern, polls = (
        nx.grid_2d_graph(15, 15),
        nx.cycle_graph(99),
        count(),
    )  # an odd cycle in a bipartite graph
    search = EditSearch(
        build_pattern(pattern, UNLABELLED), build_library([graph], UNLABELLED), np.arange(1), True
    )
    with pytest.raises(Cancelled), watch(wanted=lambda: next(polls) < 5):
        is_subgraph(pattern, graph) if method == "subgraph" else search.take_matches(0, 1)


def rank_by_edits(pattern, graphs, settings, exact):
    search = EditSearch(
        build_pattern(pattern, settings), build_library(graphs, settings), np.arange(len(graphs)), exact
    )
    for threshold in count():
        yield from search.take_matches(threshold, len(graphs))
        if not len(search.remaining_rows):
            return


@pytest.mark.parametrize("directed", [False, True])
def test_edit_distances_agree_with_brute_force(directed):
    rng, settings = random.Random(2), oracle.get_settings(directed)
    for _ in range(25):
        graphs = [oracle.generate_graph(rng, size, directed) for size in range(6)]
        pattern = oracle.generate_pattern(rng, [oracle.generate_graph(rng, 5, directed, 2)], 5)
        matches = list(rank_by_edits(pattern, graphs, settings, exact=True))
        expected = sorted(
            (oracle.compute_subgraph_edit_distance(pattern, graph), row) for row, graph in enumerate(graphs)
        )
        assert [(match.distance, match.row) for match in matches] == expected
        for row, distance, lower_bound, images in matches:
            node_map = build_node_map(pattern, graphs[row], images)
            assert oracle.count_edits(pattern, graphs[row], node_map) == distance == lower_bound


def test_an_exhausted_budget_brackets_the_edit_distance(monkeypatch):
    monkeypatch.setattr(edit_distance, "STEP_BUDGET", 2_000)
    rng, settings = random.Random(3), oracle.get_settings(False)
    graphs = [oracle.generate_graph(rng, 12, False) for _ in range(20)]
    pattern = oracle.generate_graph(rng, 9, False, 2)
    distances = {match.row: match.distance for match in rank_by_edits(pattern, graphs, settings, exact=True)}
    matches = list(rank_by_edits(pattern, graphs, settings, exact=False))
    assert any(match.lower_bound < match.distance for match in matches)
    for row, distance, lower_bound, images in matches:
        assert lower_bound <= distances[row] <= distance
        assert (
            oracle.count_edits(pattern, graphs[row], build_node_map(pattern, graphs[row], images)) == distance
        )


def test_a_search_past_its_budget_lists_every_nearer_graph_as_undecided(monkeypatch, tmp_path):
    monkeypatch.setattr(edit_distance, "STEP_BUDGET", 2_000)
    rng = random.Random(3)
    graphs = {f"g{number}": oracle.generate_graph(rng, 12, False) for number in range(20)}
    pattern = oracle.generate_graph(rng, 9, False, 2)
    with indexer.connect(tmp_path / "db", create=True, node_label="label", edge_label="label") as index:
        index.add(graphs)
        hits, exact = (index.search(pattern, k, "subgraph-edit", exact=k == 20) for k in (3, 20))
    nearer = {hit.id for hit in exact if hit.distance < hits[-1].distance} - {hit.id for hit in hits}
    assert set() < nearer <= set(hits.undecided)
    assert not exact.undecided
