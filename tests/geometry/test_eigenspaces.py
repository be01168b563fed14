import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.errors import InvalidInput, LimitExceeded
from indexer.geometry.eigenspaces import (
    compute_caelli_distance,
    compute_eigenspace,
    compute_joeig_distances,
    compute_umeyama_distance,
)
from indexer.geometry.spectra import MAX_SPECTRUM_NODES, compute_laplacian_spectra
from tests.graph.samples import attributed_graphs, build_batch
from tests.samples import renumber_nodes

RESIZES = ["max", "min", "small", 1, 3, 8, 20]


def compute_distances(batch, i, j, resize):
    spectra = compute_laplacian_spectra(batch)
    a = compute_eigenspace(batch, i)
    b = compute_eigenspace(batch, j)
    joeig = compute_joeig_distances(spectra.get_values(i), spectra, np.array([j]), resize)[0]
    return [joeig, compute_umeyama_distance(a, b, resize), compute_caelli_distance(a, b, resize)]


def resize_eigenspace(space, k, rows):
    """Return D and V as the paper writes them."""
    extra = max(k - len(space.values), 0)
    size = len(space.values)
    vectors = np.block([[space.vectors, np.zeros((size, extra))], [np.zeros((extra, size)), np.eye(extra)]])
    return np.diag(np.pad(space.values, (0, extra))[:k]), np.pad(
        vectors[:, :k], [(0, rows - len(vectors)), (0, 0)]
    )


def normalise(matrix):
    return matrix / np.linalg.norm(matrix) if matrix.any() else matrix


@given(
    attributed_graphs(12), attributed_graphs(12), st.sampled_from(RESIZES), st.sampled_from([None, "weight"])
)
def test_distances_are_the_equations_of_the_paper(g, h, resize, weight):
    batch = build_batch([g, h], edge_weight=weight)
    smaller, larger = sorted([len(g), len(h)])
    k = max({"max": larger, "min": smaller, "small": smaller - 5}.get(resize, resize), 1)
    (dg, vg), (dh, vh) = (
        resize_eigenspace(compute_eigenspace(batch, i), k, max(k, larger)) for i in range(2)
    )
    differences = [
        vg @ dg @ vh.T - vg @ dh @ vh.T,
        vh @ dg @ vh.T - vg @ dh @ vg.T,
        normalise(dg) @ normalise(vg).T - normalise(dh) @ normalise(vh).T,
    ]
    expected = [np.linalg.norm(difference) ** 2 for difference in differences]
    np.testing.assert_allclose(compute_distances(batch, 0, 1, resize), expected, rtol=1e-7, atol=1e-7)


@given(attributed_graphs(12).filter(len))
def test_an_eigenspace_decomposes_the_scaled_laplacian(graph):
    batch = build_batch([graph], edge_weight="weight")
    values, vectors = compute_eigenspace(batch, 0, 4.0)
    laplacian = nx.laplacian_matrix(graph, batch.positions.tolist()).toarray() / 4
    np.testing.assert_allclose(vectors * values @ vectors.T, laplacian, atol=1e-9)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(len(graph)), atol=1e-9)
    assert (np.diff(values) <= 0).all()


@pytest.mark.parametrize("graph", [nx.petersen_graph(), nx.star_graph(9), nx.grid_2d_graph(5, 5)])
def test_signs_and_bases_do_not_depend_on_rounding(graph):
    nx.set_edge_attributes(graph, 1.0, "weight")
    batch = build_batch([graph], edge_weight="weight")
    for scale in 0.3, 7.0, 1e9:
        np.testing.assert_allclose(
            compute_eigenspace(batch, 0, scale).vectors, compute_eigenspace(batch, 0).vectors, atol=1e-9
        )


@given(attributed_graphs(12), st.sampled_from(RESIZES))
def test_a_renumbered_copy_is_at_zero(graph, resize):
    batch = build_batch([graph, renumber_nodes(graph, 0)], edge_weight="weight")
    np.testing.assert_allclose(compute_distances(batch, 0, 1, resize), 0, atol=1e-12)


@pytest.mark.parametrize("resize", RESIZES)
def test_tiny_graphs_have_finite_symmetric_distances(resize):
    batch = build_batch([*map(nx.path_graph, range(8)), nx.empty_graph(3)])
    for i, j in itertools.combinations_with_replacement(range(9), 2):
        assert np.isfinite(compute_distances(batch, i, j, resize)).all()
        assert compute_distances(batch, i, j, resize) == compute_distances(batch, j, i, resize)


@pytest.mark.parametrize("resize", ["largest", 0, -1, 2.5, True, None, 10**30])
def test_an_invalid_resize_is_rejected(resize):
    with pytest.raises(InvalidInput, match="resize"):
        compute_distances(build_batch([nx.path_graph(3)]), 0, 0, resize)


def test_a_graph_above_the_limit_is_rejected():
    with pytest.raises(LimitExceeded, match="assignment"):
        compute_eigenspace(build_batch([nx.path_graph(MAX_SPECTRUM_NODES + 1)]), 0)
