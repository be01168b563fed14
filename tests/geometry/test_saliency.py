import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyriemann.geometry.mean import mean_logeuclid

from indexer.geometry.saliency import compute_saliency, find_optimal_radii
from tests.geometry.samples import compute_node_moments

RADII = (1, 2, 3, 4, 5)


@pytest.fixture(scope="module")
def grid_histories():
    """The histories of a 13 × 13 grid with 8 neighbours."""
    return compute_node_moments([nx.strong_product(nx.path_graph(13), nx.path_graph(13))], RADII, 256)[1]


def test_in_two_dimensions_the_response_is_harriss():
    factors = np.random.default_rng(0).normal(size=(5, 2, 4))
    history = factors @ factors.mT
    scaled = np.reshape(RADII, (5, 1, 1)) * np.linalg.solve(mean_logeuclid(history), history)
    assert_allclose(
        compute_saliency(history[None], RADII)[0], np.linalg.det(scaled) - 0.04 * np.linalg.trace(scaled) ** 2
    )


def test_corners_borders_and_interior_of_a_grid_differ(grid_histories):
    response = compute_saliency(grid_histories, RADII).reshape(13, 13, -1)
    optimal = find_optimal_radii(grid_histories, RADII).reshape(13, 13)
    corner, border, interior = (0, 0), (0, 6), (6, 6)
    assert response[corner].max() > response[border].max() > 1.5 * response[interior].max() > 0
    assert [RADII[optimal[node]] for node in (corner, border, interior)] == [4, 3, 3]
    assert_array_equal(optimal, np.rot90(optimal))


def test_a_nodes_saliency_depends_on_its_own_history_alone(grid_histories):
    assert_array_equal(
        compute_saliency(grid_histories[20:23], RADII), compute_saliency(grid_histories, RADII)[20:23]
    )


@pytest.mark.parametrize(("node_count", "radii"), [(5, RADII), (5, (2,)), (0, RADII)])
def test_a_history_without_a_maximum_gets_the_first_radius(node_count, radii):
    assert (
        find_optimal_radii(compute_node_moments([nx.complete_graph(node_count)], radii)[1], radii).tolist()
        == [0] * node_count
    )
