import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import indexer
from indexer.embedding.fitting import build_default_frame
from indexer.graph.settings import Settings
from indexer.graph.simplify import simplify_graphs
from indexer.query.methods import METHODS, create_method
from indexer.query.options import SearchOptions
from indexer.query.pairs import embed_queries
from indexer.store.manifest import Manifest
from tests import oracle
from tests.samples import generate_mixed_graphs, renumber_nodes

METRICS = [method for method in METHODS if method != "henze-penrose"]
graphs = st.builds(nx.gnm_random_graph, st.integers(0, 12), st.integers(0, 30), seed=st.integers(0, 10**6))


@given(graphs, graphs, st.sampled_from(list(METHODS)))
def test_a_distance_is_symmetric_and_ignores_numbering(a, b, method):
    distance = indexer.distance(a, b, method)
    assert 0 <= distance == pytest.approx(indexer.distance(b, a, method), abs=1e-9)
    assert distance == indexer.distance(renumber_nodes(a), renumber_nodes(b, 1), method)


@pytest.mark.parametrize("radius", [1, 2, 3])
def test_tensors_and_henze_penrose_agree_with_the_oracle(radius):
    a, b, *_ = generate_mixed_graphs(2).values()
    (_, first), (_, second) = oracle.compute_population(a, radius), oracle.compute_population(b, radius)
    assert indexer.coverage_tensors(a, radius) == pytest.approx(first, abs=1e-6)
    assert indexer.distance(a, b, "henze-penrose", radius=radius) == pytest.approx(
        oracle.compute_henze_penrose(first, second), abs=1e-6
    )


def test_henze_penrose_agrees_with_the_oracle_on_molecules(data):
    molecules = [graph.to_networkx() for graph in indexer.read(data / "tu" / "MUTAG.zip")][:8]
    populations = [oracle.compute_population(molecule, 3)[1] for molecule in molecules]
    for i in range(7):
        expected = oracle.compute_henze_penrose(populations[i], populations[i + 1])
        assert indexer.distance(molecules[i], molecules[i + 1], "henze-penrose") == pytest.approx(
            expected, abs=1e-6
        )


@pytest.mark.parametrize(
    "source", ["tu/MUTAG.zip", "formats/graph6/graph8c.g6", "formats/graph6/sr251256.g6"]
)
def test_every_renumbered_copy_is_at_distance_zero(data, source):
    originals = list(indexer.read(data / source))
    copies = [
        indexer.Graph.from_networkx(renumber_nodes(graph.to_networkx(), i), graph.id)
        for i, graph in enumerate(originals)
    ]
    manifest = Manifest(Settings(), frame=build_default_frame(simplify_graphs([], Settings()), Settings()))
    methods = [create_method(SearchOptions(method=name), manifest) for name in METRICS]
    first, second = (embed_queries(graphs, manifest, methods[0]) for graphs in (originals, copies))
    for method in methods:
        assert (
            max(
                method.compute_distances(first, i, second, np.array([i]), 0, np.inf)[0]
                for i in range(len(copies))
            )
            < 1e-6
        )


def test_saliency_is_in_input_node_order():
    grid = nx.strong_product(nx.path_graph(9), nx.path_graph(9))
    saliency = indexer.saliency(grid, radii=(1, 2, 3, 4))
    values = dict(zip(saliency.nodes, saliency.values, strict=True))
    assert values[0, 0] == pytest.approx(values[8, 0]) and values[0, 0] != pytest.approx(values[4, 4])
    radii = dict(zip(saliency.nodes, saliency.optimal_radii, strict=True))
    for node, history in values.items():  # the first radius after which a positive saliency decreases
        peaks = [r for r in (1, 2, 3) if history[r - 1] > max(history[r], 0)]
        assert not peaks or radii[node] == peaks[0]
    assert len(set(radii.values())) > 1
    assert indexer.node_histories(grid, (1, 2))[:, 1] == pytest.approx(indexer.coverage_tensors(grid, 2))


def test_every_public_name_is_exported():
    assert all(callable(getattr(indexer, name)) for name in indexer.__all__)
    assert not hasattr(indexer, "conect")
