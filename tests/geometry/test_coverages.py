from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

from indexer.geometry import spd
from indexer.geometry.cache import RowCache, deduplicate_keys
from indexer.geometry.coverages import clear_coverage_cache, compute_coverages
from tests import oracle
from tests.geometry.samples import (
    add_weights,
    build_batch,
    compute_node_moments,
    compute_stack_mean,
    random_graphs,
    read_tudataset,
    seeds,
    shuffle_nodes,
)

GRAPHS = {
    "isolated nodes": nx.empty_graph(3),
    "edge and isolated node": nx.disjoint_union(nx.path_graph(2), nx.empty_graph(1)),
    "path": nx.path_graph(9),
    "ring": nx.cycle_graph(6),
    "star": nx.star_graph(20),
    "clique": nx.complete_graph(12),
    "bipartite": nx.complete_bipartite_graph(4, 7),
    "petersen": nx.petersen_graph(),
    "hypercube": nx.hypercube_graph(4),
    "grid": nx.grid_2d_graph(5, 5),
    "tree": nx.balanced_tree(3, 2),
    "barbell": nx.barbell_graph(7, 3),
    "lollipop": nx.lollipop_graph(16, 5),
    "karate": nx.karate_club_graph(),
}


def assert_agrees_with_oracle(graph, radii=(1, 2, 3), weight=None):
    means, tensors = compute_node_moments([graph], radii, 256, weight)
    for column, radius in enumerate(radii):
        expected_means, expected_tensors = oracle.compute_population(graph, radius, weight)
        assert_allclose(means[:, column], expected_means, rtol=1e-8, atol=1e-7)
        assert_allclose(tensors[:, column], expected_tensors, rtol=1e-8, atol=1e-7)


@pytest.mark.parametrize("name", GRAPHS)
def test_coverages_agree_with_the_oracle(name):
    assert_agrees_with_oracle(GRAPHS[name])


@given(random_graphs, seeds)
def test_weighted_and_unweighted_random_graphs_agree_with_the_oracle(graph, seed):
    graph = add_weights(graph, 10 ** np.random.default_rng(seed).uniform(-3, 0, len(graph.edges)))
    assert_agrees_with_oracle(graph, (2,), "w" if seed % 2 else None)


@pytest.mark.parametrize("name", ["MUTAG", "IMDB-BINARY", "ENZYMES"])
def test_real_graphs_agree_with_the_oracle(data, name):
    for graph in read_tudataset(data, name)[:3]:
        assert_agrees_with_oracle(graph, (1, 3))


def test_radii_may_be_unsorted_and_exceed_the_diameter():
    assert_agrees_with_oracle(nx.path_graph(6), (8, 1, 4))


@pytest.mark.parametrize("graph", [nx.complete_graph(64), nx.lollipop_graph(60, 3), nx.star_graph(255)])
def test_the_largest_coverages_agree_with_the_oracle(graph):
    means, tensors = compute_node_moments([graph], (8,), 256)
    samples = oracle.compute_descriptors(graph, None)
    assert_allclose(means[0, 0], samples.mean(axis=0), atol=1e-6)
    assert_allclose(tensors[0, 0], np.cov(samples.T) + oracle.RIDGE * np.eye(5), atol=1e-6)


@given(random_graphs, seeds)
def test_numbering_does_not_change_a_coverage(graph, seed):
    copy, order = shuffle_nodes(graph, seed)
    assert_allclose(compute_node_moments([copy])[1], compute_node_moments([graph])[1][order], atol=1e-8)


@given(random_graphs, seeds)
def test_a_coverage_stops_at_the_last_radius_that_fits(graph, seed):
    max_coverage = 2 + seed % 9
    _, capped = compute_node_moments([graph], (3,), max_coverage)
    _, uncapped = compute_node_moments([graph])
    for node in graph:
        fitting = [r for r in range(3) if len(nx.ego_graph(graph, node, r + 1)) <= max_coverage]
        if fitting:
            assert_array_equal(capped[node, 0], uncapped[node, fitting[-1]])


@pytest.mark.parametrize("leaves", [63, 64, 65, 50_000])
def test_a_hub_keeps_a_sample_and_its_leaves_stop_before_it(leaves):
    _, tensors = compute_node_moments([nx.star_graph(leaves)])
    star, edge = compute_node_moments([nx.star_graph(63)], (1,))[1][:2, 0]
    assert_allclose(tensors[0], [star] * 3, atol=1e-9)
    assert np.allclose(tensors[1:, 1:], star if leaves == 63 else edge, atol=1e-9)


def test_a_hubs_sample_is_even_whatever_the_numbering():
    graph = add_weights(nx.star_graph(90), np.linspace(0.01, 0.9, 90))
    expected = oracle.compute_population(add_weights(nx.star_graph(9), np.linspace(0.06, 0.86, 9)), 1, "w")[
        1
    ][0]
    for seed in range(3):
        copy, order = shuffle_nodes(graph, seed)
        assert_allclose(
            compute_node_moments([copy], (1,), 10, "w")[1][order.argmin(), 0], expected, atol=1e-7
        )


def test_a_hubs_neighbours_find_their_edges_to_it():
    wheel = nx.wheel_graph(500)
    expected = oracle.compute_descriptors(nx.ego_graph(wheel, 7), None).mean(axis=0)
    assert np.allclose(compute_node_moments([wheel])[0][1:], expected)


def test_a_long_path_has_few_distinct_coverages():
    coverages = compute_coverages(build_batch([nx.path_graph(100_000)]), (1, 2, 3), 64)
    assert set(np.unique(coverages.index)) == set(range(len(coverages.means)))
    assert len(np.unique(coverages.tensors.round(8), axis=0)) == 6
    assert len(coverages.means) <= 15


@pytest.mark.parametrize("graphs", [[], [nx.Graph()]])
def test_no_nodes_give_no_coverages(graphs):
    coverages = compute_coverages(build_batch(graphs), (1, 2), 64)
    assert [part.shape for part in coverages] == [(0, 5), (0, 5, 5), (0, 2)]


def test_the_unit_of_weights_does_not_matter():
    graph, weights = nx.petersen_graph(), np.linspace(0.1, 1, 15)
    _, scaled = compute_node_moments([add_weights(graph, 1e9 * weights)], weight="w", scale=1e9)
    assert_allclose(scaled, compute_node_moments([add_weights(graph, weights)], weight="w")[1], atol=1e-9)


@given(random_graphs, seeds)
def test_extreme_weights_give_finite_tangent_vectors(graph, seed):
    weights = np.random.default_rng(seed).choice([1e-300, 1e-9, 1, 1e4, 1e140], len(graph.edges))
    means, tensors = compute_node_moments([add_weights(graph, weights)], weight="w")
    np.linalg.cholesky(tensors)
    lifted = spd.lift_tensors(means.reshape(-1, 5), tensors.reshape(-1, 5, 5))
    assert np.isfinite(spd.compute_tangent_vectors(lifted, compute_stack_mean(lifted))).all()


def test_no_bit_depends_on_the_cache_the_batch_or_other_threads():
    graphs = [*GRAPHS.values(), *(nx.gnp_random_graph(30, 0.05 + seed / 99, seed) for seed in range(20))]

    def compute_uncached(graph):
        clear_coverage_cache()
        return compute_node_moments([graph])[1]

    expected = np.concatenate([compute_uncached(graph) for graph in graphs])
    clear_coverage_cache()
    for _ in ("cold", "warm"):
        assert_array_equal(compute_node_moments(graphs)[1], expected)
    with ThreadPoolExecutor(4) as threads:
        assert_array_equal(np.concatenate(list(threads.map(compute_uncached, graphs))), expected)


@given(seeds)
def test_the_cache_computes_only_missing_or_evicted_rows(seed):
    cache, computed, random = RowCache(capacity=10, width=1), [], np.random.default_rng(seed)

    def compute(missing):
        computed.extend(keys[missing])
        return 7 * keys[missing, None]

    for _ in range(20):
        keys = random.choice(25, 6, replace=False)
        expected = computed + [key for key in keys if key not in computed[-10:]]
        assert_array_equal(cache.get_or_compute(np.column_stack([keys % 3, keys]), compute)[:, 0], 7 * keys)
        assert computed == expected


@given(seeds)
def test_deduplication_keeps_each_key_once(seed):
    keys = np.random.default_rng(seed).integers(-4, 4, (seed % 90, 2))
    first_indices, rows = deduplicate_keys(keys)
    assert_array_equal(keys[first_indices][rows], keys)
    assert len(first_indices) == len(np.unique(keys, axis=0))
