import io
import itertools
import random
import zipfile

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.errors import Cancelled, LimitExceeded
from indexer.matching.edit.candidates import build_histogram_index, compute_sizes, find_candidates
from indexer.matching.edit.distance import (
    MAX_EDIT_NODES,
    UNLIMITED,
    bound_edit_distances,
    compute_edit_distances,
    compute_lower_bounds,
    find_edit_map,
    pair_with_rows,
)
from indexer.matching.edit.estimates import estimate_edit_distances
from indexer.matching.edit.histograms import compute_histograms
from indexer.matching.edit.script import list_edits
from indexer.progress import watch
from tests.graph.samples import attributed_graphs, build_batch
from tests.samples import renumber_nodes

LABELS = {"node_label": "label", "edge_label": "label"}


@st.composite
def graph_lists(draw, max_nodes, count):
    """Graphs that are all directed or all undirected, in some lists with self-loops or with many labels."""
    graphs = draw(st.lists(attributed_graphs(max_nodes, draw(st.booleans())), min_size=count, max_size=count))
    rng = random.Random(draw(st.integers(0, 2**32)))
    loop_probability, label_count = rng.choice([0, 0, 0.3, 0.8]), rng.choice([0, 0, 0, 3, 20])
    for graph in graphs:
        graph.add_edges_from(
            (v, v, {"label": rng.randrange(2)}) for v in graph if rng.random() < loop_probability
        )
        for *_, data in [*graph.nodes(data=True), *graph.edges(data=True)] if label_count else []:
            data["label"] = rng.randrange(label_count)
    return graphs


def build_labelled_batch(graphs):
    return build_batch(graphs, directed=graphs[0].is_directed(), **LABELS)


def have_equal_labels(a, b):
    return a["label"] == b["label"]


def compute_brute_force_distance(a, b):
    """Try every map, on label matrices that have 0 for what is absent."""
    size = max(len(a), len(b))
    node_labels, edge_labels = np.zeros((2, size)), np.zeros((2, size, size))
    for i, graph in enumerate((a, b)):
        node_labels[i, : len(graph)] = [1 + graph.nodes[v]["label"] for v in range(len(graph))]
        for u, v, label in graph.to_directed().edges(data="label"):
            edge_labels[i, u, v] = 1 + label
    counted = np.ones((size, size)) if a.is_directed() else np.tri(size)
    orders = np.array(list(itertools.permutations(range(size))), int)
    edge_edits = (edge_labels[0][orders[:, :, None], orders[:, None, :]] != edge_labels[1]) * counted
    return ((node_labels[0][orders] != node_labels[1]).sum(axis=1) + edge_edits.sum(axis=(1, 2))).min()


def compute_exact_bounds(batch, q, rows, cutoff=np.inf):
    return bound_edit_distances(batch, batch, pair_with_rows(q, rows), cutoff=cutoff, budget=UNLIMITED)


def filter_rows(batch, q, max_edits):
    size, mask = compute_sizes(batch)[q], np.ones(len(batch.node_offsets) - 1, bool)
    index, histogram = build_histogram_index(batch), compute_histograms(batch)[q]
    return find_candidates(index, mask, histogram, size - max_edits, size + max_edits, max_edits)


def perturb_edges(graph, count, seed):
    rng, graph = random.Random(seed), graph.copy()
    graph.remove_edges_from(rng.sample(list(graph.edges), count // 2))
    graph.add_edges_from(rng.sample(list(nx.non_edges(graph)), count - count // 2))
    return renumber_nodes(graph, seed)


@given(graph_lists(5, 5))
def test_small_graphs_get_their_exact_distance(graphs):
    batch = build_labelled_batch(graphs)
    actual = compute_edit_distances(batch, 0, batch, np.arange(5))
    assert actual.tolist() == [compute_brute_force_distance(graphs[0], graph) for graph in graphs]


@settings(max_examples=300)
@given(graph_lists(7, 4))
def test_the_exact_search_agrees_with_brute_force_at_every_threshold(graphs):
    batch = build_labelled_batch(graphs)
    for row in range(1, 4):
        distance = int(compute_brute_force_distance(graphs[0], graphs[row]))
        for cutoff in (distance, np.inf):
            assert np.ravel(compute_exact_bounds(batch, 0, [row], cutoff)).tolist() == [distance, distance]
        assert row in filter_rows(batch, 0, distance)
        if distance:
            assert compute_exact_bounds(batch, 0, [row], distance - 1).lower[0] == distance


def test_the_exact_search_agrees_with_brute_force_on_unlabelled_graphs_full_of_twins():
    graphs = nx.graph_atlas_g()[:209:3]
    for graph in graphs:
        nx.set_node_attributes(graph, 0, "label")
        nx.set_edge_attributes(graph, 0, "label")
    batch = build_labelled_batch(graphs)
    for q, graph in enumerate(graphs):
        expected = [compute_brute_force_distance(graph, other) for other in graphs[:q]]
        np.testing.assert_array_equal(compute_exact_bounds(batch, q, np.arange(q)), [expected, expected])


@pytest.mark.parametrize(("degree", "node_count"), [(3, 20), (3, 50), (3, 200), (4, 100), (7, 60), (10, 100)])
def test_regular_graphs_one_edge_apart_are_at_distance_one(degree, node_count):
    graphs = [nx.random_regular_graph(degree, node_count, seed) for seed in range(5)]
    batch = build_batch(
        [*graphs, *(nx.restricted_view(graph, [], list(graph.edges)[:1]) for graph in graphs)]
    )
    bounds = bound_edit_distances(batch, batch, np.array([[i, i + 5] for i in range(5)]))
    assert np.ravel(bounds).tolist() == [1] * 10


@given(graph_lists(14, 3), st.sampled_from([5_000, 100_000]))
def test_known_upper_bounds_do_not_change_the_lower_bounds(graphs, budget):
    batch, pairs = build_labelled_batch(graphs), pair_with_rows(0, np.arange(3))
    upper_bounds = bound_edit_distances(batch, batch, pairs).upper
    expected = bound_edit_distances(batch, batch, pairs, budget=budget).lower
    assert compute_lower_bounds(batch, batch, pairs, upper_bounds, budget).tolist() == expected.tolist()


def test_a_search_without_a_budget_can_be_cancelled():
    batch = build_batch([nx.random_regular_graph(5, 60, seed) for seed in range(2)])
    poll_results = iter([True] * 3)
    with watch(wanted=lambda: next(poll_results, False)), pytest.raises(Cancelled):
        compute_exact_bounds(batch, 0, [1])


@given(graph_lists(14, 2), st.sampled_from([0, 100_000]))
def test_the_edits_turn_one_graph_into_the_other(graphs, budget):
    batch = build_labelled_batch(graphs)
    node_map, _ = find_edit_map(batch, 0, batch, 1, budget)
    script = list_edits(batch, 0, batch, 1, node_map)
    positions_a, positions_b = np.split(batch.positions, [len(graphs[0])])
    graph, expected = graphs[0].copy(), graphs[1]
    name = {positions_b[x]: positions_a[u] for u, x in enumerate(node_map) if x >= 0}
    for kind, source, target in script:
        source, target = positions_a[list(source)], positions_b[list(target)]
        match kind:
            case "delete_edge":
                graph.remove_edge(*source)
            case "delete_node":
                assert graph.degree(source[0]) == 0
                graph.remove_node(*source)
            case "relabel_node":
                graph.nodes[source[0]].update(expected.nodes[target[0]])
            case "insert_node":
                name[target[0]] = -1 - target[0]
                graph.add_node(name[target[0]], **expected.nodes[target[0]])
            case "relabel_edge":
                graph.edges[source].update(expected.edges[target])
            case "insert_edge":
                graph.add_edge(name[target[0]], name[target[1]], **expected.edges[target])
    assert nx.is_isomorphic(graph, expected, have_equal_labels, have_equal_labels)
    assert len(script) == bound_edit_distances(batch, batch, np.array([[0, 1]]), budget=budget).upper[0]


@given(graph_lists(25, 5))
def test_a_distance_depends_on_the_pair_alone(graphs):
    batch = build_labelled_batch(graphs)
    copies = build_labelled_batch([renumber_nodes(graph, 1) for graph in graphs])
    batched = np.array([compute_edit_distances(batch, i, copies, np.arange(5)) for i in range(5)])
    individual = [
        [compute_edit_distances(batch, i, batch, np.array([j]))[0] for j in range(5)] for i in range(5)
    ]
    np.testing.assert_array_equal(batched, np.transpose(individual))
    assert not batched.diagonal().any()


@given(graph_lists(8, 12), st.integers(0, 13), st.sampled_from([0, 4, 9, np.inf]))
def test_pruning_keeps_every_hit_and_every_tie(graphs, k, cutoff):
    batch, rows = build_labelled_batch(graphs), np.arange(12)
    full = compute_edit_distances(batch, 0, batch, rows)
    pruned = compute_edit_distances(batch, 0, batch, rows, k, cutoff)
    is_hit = full <= min(cutoff, np.sort(full)[min(k, 12) - 1])
    assert ((pruned == full) | (np.isinf(pruned) & ~is_hit)).all()


@given(graph_lists(9, 8))
def test_no_bound_is_above_the_distance(graphs):
    batch = build_labelled_batch(graphs)
    for row, distance in enumerate(compute_edit_distances(batch, 0, batch, np.arange(8))):
        assert compute_edit_distances(batch, 0, batch, np.array([row]), 0, distance)[0] == distance


def test_far_graphs_are_not_searched():
    batch = build_batch([nx.path_graph(9), nx.cycle_graph(9), nx.star_graph(8), nx.complete_graph(9)])
    assert compute_edit_distances(batch, 0, batch, np.arange(4), 2).tolist() == [0, 1, np.inf, np.inf]


def test_direction_counts_only_where_it_is_asked_for():
    star = nx.DiGraph([(0, 1), (0, 2), (0, 3)])
    directed, undirected = (build_batch([star, star.reverse()], directed=d) for d in (True, False))
    assert compute_edit_distances(directed, 0, directed, np.array([1]))[0] == 4
    assert compute_edit_distances(undirected, 0, undirected, np.array([1]))[0] == 0


@given(attributed_graphs(12))
def test_features_and_weights_are_not_edited(graph):
    uniform = graph.copy()
    nx.set_node_attributes(uniform, [0.0, 0.0], "x")
    nx.set_edge_attributes(uniform, 1, "weight")
    batch = build_batch([graph, uniform], node_features="x", edge_weight="weight")
    assert compute_edit_distances(batch, 0, batch, np.array([1]))[0] == 0


@pytest.mark.parametrize(
    "graph",
    [
        nx.triangular_lattice_graph(10, 16),
        nx.hexagonal_lattice_graph(5, 6),
        nx.connected_caveman_graph(5, 9),
        nx.random_geometric_graph(300, 0.1, seed=0),
        nx.barabasi_albert_graph(500, 2, seed=0),
        nx.gnp_random_graph(60, 0.5, seed=0),
    ],
    ids=["mesh", "honeycomb", "cliques", "geometric", "hubs", "dense"],
)
def test_a_perturbed_copy_is_no_further_than_its_number_of_edits(graph):
    batch = build_batch([graph, *(perturb_edges(graph, 6, seed) for seed in range(10))])
    assert np.median(compute_edit_distances(batch, 0, batch, np.arange(1, 11))) <= 6


def test_past_the_node_limit_only_near_copies_get_a_map():
    size = MAX_EDIT_NODES + 1
    batch = build_batch([nx.path_graph(size), nx.cycle_graph(size), nx.path_graph(size // 2)])
    assert find_edit_map(batch, 0, batch, 1)[1] == 1
    for i, j in (0, 2), (2, 0):
        with pytest.raises(LimitExceeded, match="2,000 nodes"):
            find_edit_map(batch, i, batch, j)


def test_estimates_rank_a_copy_first_and_few_edits_before_many():
    graph = nx.random_geometric_graph(60, 0.2, seed=0)
    batch = build_batch(
        [graph, renumber_nodes(graph, 0), perturb_edges(graph, 2, 0), perturb_edges(graph, 30, 0), nx.Graph()]
    )
    estimates = estimate_edit_distances(batch, 0, batch, np.arange(1, 5))
    assert estimates[0] == 0
    assert (np.diff(estimates) > 0).all()


def test_published_exact_distances_are_bounded_by_the_heuristic_and_met_by_the_exact_search(data):
    with zipfile.ZipFile(data / "ged/AIDS700nef.zip") as files:
        graphs = [nx.read_gexf(files.open(name)) for name in files.read("order.txt").decode().split()]
        exact = np.load(io.BytesIO(files.read("ged.npy")))[560:600, :560]
    batch = build_batch(graphs, node_label="type")
    actual = np.array([compute_edit_distances(batch, q, batch, np.arange(560)) for q in range(560, 600)])
    assert (actual >= exact).all()
    assert (actual == exact).mean() > 0.9
    settled = [compute_exact_bounds(batch, q, np.arange(560)).upper for q in range(560, 600)]
    np.testing.assert_array_equal(settled, exact)
