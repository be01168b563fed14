import networkx as nx
import numpy as np
import pytest

from indexer.geometry.divergence_estimates import MAX_ESTIMATED_NODES, DivergenceEstimator
from indexer.geometry.divergences import compute_population_divergences
from indexer.graph.batch import Ragged
from indexer.kernels import compute_offsets
from tests.geometry.samples import compute_node_moments

each_method = pytest.mark.parametrize("method", ["henze-penrose", "kdp"])


def estimate_divergences(method, query, stored):
    tensors, indices = np.unique(stored.values, axis=0, return_inverse=True)
    chunk = Ragged(stored.offsets, indices.astype(np.int32))
    return next(DivergenceEstimator(method, query).estimate(tensors, [chunk]))


@each_method
def test_most_estimates_equal_the_exact_divergence(method):
    graphs = [nx.connected_watts_strogatz_graph(15 + seed % 30, 4, 0.1, seed=seed) for seed in range(100)]
    stored = Ragged(compute_offsets(list(map(len, graphs))), compute_node_moments(graphs, (2,))[1][:, 0])
    for query in map(stored.get_values, (0, 10, 29)):
        errors = estimate_divergences(method, query, stored) - compute_population_divergences(
            method, query, stored
        )
        assert np.mean(np.abs(errors) < 1e-9) > 0.5
        assert np.abs(errors).mean() < 0.02


@each_method
def test_empty_and_oversized_pairs_have_no_estimate(method):
    sizes = [0, 3, MAX_ESTIMATED_NODES - 3, MAX_ESTIMATED_NODES - 2, 2 * MAX_ESTIMATED_NODES]
    factors = np.random.default_rng(0).normal(size=(sum(sizes), 5, 9))
    stored = Ragged(compute_offsets(sizes), factors @ factors.mT)
    has_estimate = [np.isfinite(estimate_divergences(method, stored.get_values(g), stored)) for g in range(5)]
    assert np.array_equal(
        has_estimate, [[a and b and a + b <= MAX_ESTIMATED_NODES and 1 for b in sizes] for a in sizes]
    )
