import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.geometry.mean import mean_riemann
from pyriemann.geometry.tangentspace import tangent_space
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from indexer.errors import InvalidInput, LimitExceeded
from indexer.geometry.divergences import (
    MAX_HENZE_PENROSE_NODES,
    compute_population_divergences,
    henze_penrose,
    kdp,
)
from indexer.graph.batch import Ragged
from indexer.kernels import compute_offsets
from tests import oracle
from tests.geometry.samples import compute_node_moments, random_graphs, read_tudataset, seeds

each_function = pytest.mark.parametrize("divergence", [henze_penrose, kdp])
each_method = pytest.mark.parametrize("method", ["henze-penrose", "kdp"])


def compute_population(graph):
    return compute_node_moments([graph], (2,))[1][:, 0]


def compute_divergences(method, query, *stored):
    return compute_population_divergences(
        method, query, Ragged(compute_offsets(list(map(len, stored))), np.concatenate(stored))
    )


def sample_gaussians(seed, n, m, shift=0.0, d=2):
    random = np.random.default_rng(seed)
    return random.normal(size=(n, d)), random.normal(size=(m, d)) + shift * np.eye(d)[0]


def iterate_reference_cells(points, members, low, high, depth=0):
    """Yield the cells of Stowell and Plumbley's partition of points in general position."""
    axis, half = depth % points.shape[1], len(members) // 2
    members = members[points[members, axis].argsort()]
    median = points[members[[half - 1, half]], axis].mean()
    score = np.sqrt(len(members)) * (2 * median - low[axis] - high[axis]) / (high[axis] - low[axis])
    if not half or (depth >= np.log2(len(points)) / 2 and abs(score) < 1.96):
        yield members
        return
    on_axis = np.arange(len(low)) == axis
    yield from iterate_reference_cells(
        points, members[:half], low, np.where(on_axis, median, high), depth + 1
    )
    yield from iterate_reference_cells(
        points, members[half:], np.where(on_axis, median, low), high, depth + 1
    )


sample_pairs = st.builds(
    sample_gaussians, seeds, st.integers(1, 60), st.integers(1, 60), st.floats(0, 3), st.integers(1, 4)
)


@given(sample_pairs)
def test_henze_penrose_counts_the_cross_edges_of_scipys_tree(sample):
    union = np.concatenate(sample)
    u, v = np.array(minimum_spanning_tree(1 + cdist(union, union)).nonzero()) < len(sample[0])
    assert henze_penrose(*sample) == pytest.approx(1 - np.mean(u != v))


@given(sample_pairs)
def test_kdp_is_the_total_variation_over_the_reference_partition(sample):
    (x, y), union = sample, np.concatenate(sample)
    cells = iterate_reference_cells(union, np.arange(len(union)), union.min(axis=0), union.max(axis=0))
    expected = (
        sum(abs((cell < len(x)).sum() / len(x) - (cell >= len(x)).sum() / len(y)) for cell in cells) / 2
    )
    assert kdp(x, y) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("divergence", "shift", "expected"),
    [(henze_penrose, 0, 0.54), (henze_penrose, 2.3, 0.82), (kdp, 0, 0.24), (kdp, 3.5, 0.92)],
)
def test_gaussians_give_the_papers_figures(divergence, shift, expected):
    mean = np.mean([divergence(*sample_gaussians(seed, 150, 150, shift)) for seed in range(20)])
    assert mean == pytest.approx(expected, abs=0.06)


@each_function
@given(sample_pairs, seeds)
def test_ties_depend_on_neither_side_nor_order_nor_unit(divergence, sample, seed):
    x, y = np.round(sample[0]), np.round(sample[1])
    shuffled = np.random.default_rng(seed).permutation(x)
    assert divergence(x, y) == divergence(y, shuffled) == divergence(x * 2.0**-600, y * 2.0**-600)
    assert 0 <= divergence(x, y) <= 1


@each_function
@given(seeds)
def test_rounding_noise_does_not_separate_equal_points(divergence, seed):
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(8, 3))[random.integers(8, size=(2, 30))]
    assert divergence(x + 1e-12 * random.normal(size=x.shape), y) == pytest.approx(divergence(x, y))
    assert kdp(x + 1e-12 * random.normal(size=x.shape), x) == 0


@each_function
@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([], "x must have a non-empty shape"),
        (np.zeros((2, 2, 2)), "x must have a non-empty shape"),
        ([[1, 2], [3]], "x must be a rectangular array of real numbers"),
        ([["a", "b"]], "x must be a rectangular array of real numbers"),
        ([[1j, 0]], "x must be a rectangular array of real numbers"),
        ([[np.nan, 0]], "x contains NaN"),
        ([[1, 2, 3]], "3 coordinates, but y of 2"),
    ],
)
def test_invalid_points_are_rejected(divergence, x, message):
    with pytest.raises(InvalidInput, match=message):
        divergence(x, [[0, 0]])


def test_only_the_spanning_tree_has_a_size_limit():
    line = np.arange(MAX_HENZE_PENROSE_NODES + 1)
    tensors = np.broadcast_to(np.eye(5), (len(line), 5, 5))
    with pytest.raises(LimitExceeded, match="kdp"):
        henze_penrose(line, [0])
    with pytest.raises(LimitExceeded, match="10,001"):
        compute_divergences("henze-penrose", tensors[:1], tensors)
    assert kdp(line, line) == compute_divergences("kdp", tensors[:1], tensors)[0] == 0


def assert_agree_with_the_oracle(query, stored):
    expected = [oracle.compute_henze_penrose(query, other) for other in stored]
    assert compute_divergences("henze-penrose", query, *stored) == pytest.approx(expected, abs=1e-6)


def test_populations_agree_with_the_oracle():
    graphs = [nx.gnp_random_graph(6 + seed, 0.2, seed) for seed in range(20)]
    assert_agree_with_the_oracle(compute_population(graphs[9]), list(map(compute_population, graphs)))


def test_molecules_agree_with_the_oracle(data):
    stored = list(map(compute_population, read_tudataset(data, "MUTAG")[:60]))
    assert_agree_with_the_oracle(stored[0], stored)


def test_kdp_of_populations_is_kdp_of_their_tangent_vectors():
    for seed in range(10):
        x, y = (compute_population(nx.connected_watts_strogatz_graph(n, 4, 0.3, seed=seed)) for n in (20, 27))
        mean = mean_riemann(np.concatenate([x, y]))
        assert compute_divergences("kdp", x, y)[0] == pytest.approx(
            kdp(tangent_space(x, mean), tangent_space(y, mean))
        )


@each_method
@given(random_graphs, random_graphs)
def test_population_divergences_are_exactly_symmetric_in_any_node_order(method, a, b):
    x, y = compute_population(a), compute_population(b)
    assert compute_divergences(method, x, y)[0] == compute_divergences(method, y[::-1], x)[0]
    assert compute_divergences("kdp", x, x[::-1] * (1 + 1e-12))[0] == 0


@each_method
def test_an_empty_population_is_at_zero_only_from_another(method):
    x = compute_population(nx.path_graph(4))
    assert compute_divergences(method, x[:0], x[:0], x).tolist() == [0, 1]
    assert compute_divergences(method, x, x[:0]).tolist() == [1]
