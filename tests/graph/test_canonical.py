import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.graph.canonical import compute_canonical_hashes, serialise_canonical_graph
from indexer.graph.symmetry import SEARCH_BUDGET
from tests.geometry.samples import read_tudataset
from tests.graph.samples import attributed_graphs, build_batch
from tests.samples import renumber_nodes

ALL_SETTINGS = {"node_label": "label", "node_features": "x", "edge_label": "label", "edge_weight": "weight"}


def build_shrikhande_graph():
    steps = [(0, 1), (1, 0), (1, 1)]
    return nx.Graph(
        ((i, j), ((i + p) % 4, (j + q) % 4)) for i in range(4) for j in range(4) for p, q in steps
    )


def build_rook_graph():
    return nx.cartesian_product(nx.complete_graph(4), nx.complete_graph(4))


def build_cycles(*sizes):
    return nx.disjoint_union_all(map(nx.cycle_graph, sizes))


def add_apex(graph):
    graph.add_edges_from([("apex", node) for node in graph])
    return graph


SYMMETRIC_GRAPHS = {
    "Petersen": nx.petersen_graph,
    "star": lambda: nx.star_graph(30),
    "grid": lambda: nx.grid_2d_graph(7, 7),
    "hypercube": lambda: nx.hypercube_graph(6),
    "clique": lambda: nx.complete_graph(40),
    "ring of cliques": lambda: nx.ring_of_cliques(8, 5),
    "multipartite": lambda: nx.complete_multipartite_graph(3, 3, 3, 3, 4),
    "rigid and regular": nx.frucht_graph,
    "random regular": lambda: nx.random_regular_graph(4, 60, seed=1),
    "cycles that refinement cannot distinguish": lambda: build_cycles(3, 3, 4, 5, 6, 6, 8),
    "those cycles with an apex": lambda: add_apex(build_cycles(3, 3, 4, 5, 6, 6, 8)),
    "their complement": lambda: nx.complement(build_cycles(3, 3, 4, 5, 6, 6)),
    "strongly regular twins, joined": lambda: nx.complement(
        nx.disjoint_union(build_shrikhande_graph(), build_rook_graph())
    ),
}


def have_equal_forms(a, i, b, j):
    return serialise_canonical_graph(a, i) == serialise_canonical_graph(b, j)


def assert_numbering_invariance(graphs, seed=0, **settings):
    original = build_batch(graphs, **settings)
    permuted = build_batch([renumber_nodes(g, seed) for g in graphs], **settings)
    for name in set(original._fields) - {"positions"}:
        np.testing.assert_array_equal(getattr(original, name), getattr(permuted, name), name)


@pytest.mark.parametrize("name", SYMMETRIC_GRAPHS)
def test_symmetric_graphs_have_one_form_however_numbered(name):
    graph = SYMMETRIC_GRAPHS[name]()
    batch = build_batch([renumber_nodes(graph, seed) for seed in range(20)])
    assert all(have_equal_forms(batch, 0, batch, i) for i in range(20))


def test_every_graph_of_up_to_seven_nodes_has_a_distinct_form():
    atlas = nx.graph_atlas_g()
    assert_numbering_invariance(atlas)
    assert len(set(compute_canonical_hashes(build_batch(atlas)))) == len(atlas)


@given(st.data(), st.booleans(), st.sets(st.sampled_from(sorted(ALL_SETTINGS))), st.integers(0, 99))
def test_numbering_does_not_matter_under_any_settings(data, directed, setting_names, seed):
    graphs = data.draw(st.lists(attributed_graphs(9, directed), min_size=5, max_size=10))
    assert_numbering_invariance(
        graphs, seed, directed=directed, **{name: ALL_SETTINGS[name] for name in setting_names}
    )


@given(attributed_graphs(9, directed=True))
def test_positions_map_back_to_the_input_graph(graph):
    batch = build_batch([graph], directed=True, edge_weight="weight", node_features="x")
    tails = batch.positions.repeat(np.diff(batch.slot_offsets))
    pairs = list(zip(tails, batch.positions[batch.neighbours], strict=True))
    weights = nx.to_numpy_array(graph)
    assert set(itertools.compress(pairs, batch.out_labels)) == set(graph.edges)
    assert set(itertools.compress(pairs, batch.in_labels)) == set(graph.reverse().edges)
    assert batch.weights.tolist() == [max(weights[u, v], weights[v, u]) for u, v in pairs]
    assert batch.features.tolist() == [graph.nodes[v]["x"] for v in batch.positions]
    assert all((np.diff(row) > 0).all() for row in np.split(batch.neighbours, batch.slot_offsets))


@given(attributed_graphs(9))
def test_the_unit_of_weights_does_not_change_the_order(graph):
    for *_, data in graph.edges(data=True):
        data["grams"] = 1000 * data["weight"]
    np.testing.assert_array_equal(
        *(build_batch([graph], edge_weight=w).positions for w in ("weight", "grams"))
    )


@given(st.lists(attributed_graphs(3), min_size=8, max_size=8))
def test_equal_forms_and_equal_hashes_mean_isomorphic(graphs):
    batch = build_batch(graphs, **ALL_SETTINGS)
    hashes = compute_canonical_hashes(batch)
    for i, j in itertools.combinations(range(len(graphs)), 2):
        expected = nx.is_isomorphic(graphs[i], graphs[j], dict.__eq__, dict.__eq__)
        assert have_equal_forms(batch, i, batch, j) == (hashes[i] == hashes[j]) == expected


@pytest.mark.parametrize(
    "pair", [(build_cycles(8, 8), build_cycles(16)), (build_shrikhande_graph(), build_rook_graph())]
)
def test_graphs_with_equal_colour_refinement_have_different_forms(pair):
    batch = build_batch(pair)
    assert not have_equal_forms(batch, 0, batch, 1)
    assert len(set(compute_canonical_hashes(batch))) == 2


@pytest.mark.parametrize(
    "build_graph",
    [
        lambda: nx.path_graph(100_000),
        lambda: nx.star_graph(50_000),
        lambda: nx.balanced_tree(2, 13),
        lambda: add_apex(build_cycles(*[3, 4, 6] * 1000)),
    ],
    ids=["path", "star", "tree", "many components"],
)
def test_large_graphs_have_one_form(build_graph):
    assert_numbering_invariance([build_graph()])


@given(st.data(), st.booleans(), st.integers(0, 99))
def test_loops_are_canonical_and_change_no_other_array(data, directed, seed):
    graphs = data.draw(st.lists(attributed_graphs(7, directed), min_size=5, max_size=5))
    without_loops = build_batch(graphs, directed=directed)
    for graph in graphs[1:]:
        graph.add_edges_from((node, node) for node in graph if data.draw(st.booleans()))
    assert_numbering_invariance(graphs, seed, directed=directed)
    with_loops = build_batch(graphs, directed=directed)
    assert all(have_equal_forms(without_loops, i, with_loops, i) for i in range(5))
    np.testing.assert_array_equal(
        *(batch.positions[: len(graphs[0])] for batch in (with_loops, without_loops))
    )


def test_an_exhausted_search_budget_gives_a_valid_and_repeatable_order():
    node_count = 6000  # a rigid regular graph needs a backtrack for each node
    assert SEARCH_BUDGET // (4 * node_count) < node_count // 4
    graph = nx.random_regular_graph(3, node_count, seed=0)
    graph = nx.convert_node_labels_to_integers(graph)
    batch = build_batch([graph, graph, *(renumber_nodes(graph, seed) for seed in range(3))])
    first, second = batch.positions.reshape(5, -1)[:2]
    np.testing.assert_array_equal(first, second)
    assert sorted(first) == list(range(node_count))
    neighbours = first[batch.neighbours[: 3 * node_count]].reshape(node_count, 3)
    assert [set(row) for row in neighbours.tolist()] == [set(graph[node]) for node in first]
    assert len(set(compute_canonical_hashes(batch))) > 1, "the budget was not exhausted"


@pytest.mark.parametrize("name", ["graph8c.g6", "sr251256.g6", "genrang_cubic100.s6"])
def test_nauty_graphs_are_distinct_and_have_one_form(data, name):
    graphs = (nx.read_graph6 if name.endswith("g6") else nx.read_sparse6)(data / "formats/graph6" / name)
    assert_numbering_invariance(graphs)
    assert len(set(compute_canonical_hashes(build_batch(graphs)))) == len(graphs)


@pytest.mark.parametrize("name", ["MUTAG", "IMDB-BINARY"])
def test_molecules_and_social_graphs_have_one_form(data, name):
    assert_numbering_invariance(list(read_tudataset(data, name)))
