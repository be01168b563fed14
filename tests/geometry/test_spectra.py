import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from indexer.geometry.spectra import MAX_SPECTRUM_NODES, compute_laplacian_spectra
from tests.geometry.samples import add_weights, build_batch, random_graphs, seeds


def assert_agree_with_networkx(graphs, weight=None, scale=1.0):
    spectra = compute_laplacian_spectra(build_batch(graphs, weight), scale)
    for g, graph in enumerate(graphs):
        expected = nx.laplacian_spectrum(graph, weight)[::-1] / scale
        assert_allclose(spectra.get_values(g), expected, atol=1e-12 * expected[0])


def test_spectra_of_all_small_graphs_agree_with_networkx():
    assert_agree_with_networkx(nx.graph_atlas_g()[1:])


@pytest.mark.parametrize("n", [64, 65, MAX_SPECTRUM_NODES])
def test_spectra_of_large_graphs_agree_with_networkx(n):
    regular = [nx.complete_graph(n), nx.cycle_graph(n), nx.hypercube_graph(7), nx.star_graph(n - 1)]
    assert_agree_with_networkx(
        [*regular, nx.random_labeled_tree(n, seed=0), nx.barabasi_albert_graph(n, 1, 0)]
    )


@given(st.lists(random_graphs, max_size=12), seeds, st.sampled_from([1, 10, 140]))
def test_weighted_spectra_agree_with_networkx(graphs, seed, decades):
    weights = 10 ** np.random.default_rng(seed).uniform(-decades, decades, 100)
    assert_agree_with_networkx([add_weights(graph, weights) for graph in graphs], "w", 3.0)


@given(st.lists(random_graphs, min_size=1, max_size=12))
def test_no_bit_of_a_spectrum_depends_on_its_batch(graphs):
    graphs = [*graphs, *(nx.disjoint_union(graph, nx.path_graph(56)) for graph in graphs)]
    unbatched = [compute_laplacian_spectra(build_batch([graph])).values for graph in graphs]
    assert_array_equal(compute_laplacian_spectra(build_batch(graphs)).values, np.concatenate(unbatched))


def test_empty_and_oversized_graphs_have_no_values():
    spectra = compute_laplacian_spectra(
        build_batch([nx.Graph(), nx.path_graph(MAX_SPECTRUM_NODES + 1), nx.path_graph(2)])
    )
    assert_array_equal(spectra.offsets, [0, 0, 0, 2])
    assert_allclose(spectra.values, [2, 0], atol=1e-12)
