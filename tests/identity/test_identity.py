import itertools
import random

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.formats.molecules.conversion import from_smiles
from indexer.graph.graph import Graph
from indexer.graph.settings import Settings
from indexer.identity.definition import Identity
from indexer.identity.differences import find_differences
from tests.samples import renumber_nodes

MOLECULE_SETTINGS = Settings(node_label="label", edge_label="label")


def convert_graphs(*graphs):
    return [Graph.from_networkx(graph, "g") for graph in graphs]


def are_identical(a, b, settings, ignore=()):
    identity = Identity.from_settings(settings, ignore)
    is_identical = len(set(identity.compute_digests([a, b]))) == 1
    assert not is_identical or len(set(identity.compute_screening_hashes([a, b]))) == 1
    return is_identical


def build_path(graph_class=nx.Graph, extra_edges=(), node_values=None, edge_values=None):
    graph = nx.path_graph(3, graph_class)
    graph.add_edges_from(extra_edges)
    nx.set_node_attributes(graph, dict(enumerate(node_values or [])), "x")
    nx.set_edge_attributes(graph, dict(zip(graph.edges, edge_values or [], strict=False)), "w")
    return graph


@given(st.integers(0, 2**32), st.sampled_from([nx.MultiGraph, nx.MultiDiGraph]), st.booleans())
def test_digests_agree_with_networkx_on_multigraphs_with_loops_and_attributes(seed, graph_class, directed):
    rng, graphs = random.Random(seed), []
    for _ in range(12):
        graph = graph_class()
        graph.add_nodes_from((node, {"x": 1} if rng.random() < 0.1 else {}) for node in range(3))
        graph.add_edges_from((*rng.choices(range(3), k=2), {"w": rng.random() < 0.1}) for _ in range(3))
        graphs.append(graph)

    def have_equal_edges(a, b):
        return sorted(data["w"] for data in a.values()) == sorted(data["w"] for data in b.values())

    for a, b in itertools.combinations_with_replacement(graphs, 2):
        pair = convert_graphs(a, renumber_nodes(b, seed))
        expected = nx.is_isomorphic(a, b, dict.__eq__, have_equal_edges)
        assert are_identical(*pair, Settings(directed=directed)) == expected


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (build_path(), build_path(nx.MultiGraph), []),
        (build_path(), build_path(nx.MultiGraph, [(0, 1)]), ["repeated edges"]),
        (build_path(), build_path(nx.DiGraph), ["direction"]),
        (build_path(nx.DiGraph), build_path(nx.DiGraph, [(1, 0)]), ["direction"]),
        (build_path(node_values=[1, 2, 3]), build_path(node_values=[3.0, np.int8(2), True]), []),
        (build_path(node_values=[1, 2, 3]), build_path(node_values=[1, 3, 2]), ["x"]),
        (build_path(node_values=[1, 2, 3]), build_path(node_values=[1, 2, "3"]), ["x"]),
        (build_path(node_values=[[1, np.nan]] * 3), build_path(node_values=[np.array([1, np.nan])] * 3), []),
        (build_path(node_values=[None] * 3), build_path(edge_values=[1, 1]), ["w", "x"]),
        (build_path(nx.Graph, (), [1, 2, 3], [1, 2]), build_path(nx.Graph, (), [1, 2, 3], [2, 1]), ["x"]),
    ],
)
def test_differences_are_named_and_are_empty_only_for_identical_graphs(a, b, expected):
    a, b = convert_graphs(a, renumber_nodes(b))
    assert find_differences(a, b, Identity(Settings()), is_edited=False) == expected
    assert are_identical(a, b, Settings()) == (not expected)


def test_edited_graphs_are_compared_where_they_match():
    a, b = nx.path_graph(4), nx.path_graph(5)
    for graph in (a, b):
        nx.set_node_attributes(graph, {node: {"label": node, "x": node} for node in graph})
        nx.set_edge_attributes(graph, 1, "w")
    identity = Identity(Settings(node_label="label"))
    assert find_differences(*convert_graphs(a, renumber_nodes(b)), identity, is_edited=True) == []
    b.edges[1, 2]["w"] = 2
    assert find_differences(*convert_graphs(a, renumber_nodes(b)), identity, is_edited=True) == ["w"]


def test_an_edge_of_weight_zero_differs_by_its_weight():
    a, b = convert_graphs(build_path(edge_values=[1, 1]), build_path(nx.Graph, [(0, 2)], None, [1, 0, 1]))
    assert find_differences(a, b, Identity(Settings(edge_weight="w")), is_edited=False) == ["w"]


def test_ignoring_attributes_keeps_those_that_the_settings_name():
    a, b = convert_graphs(*(build_path(nx.Graph, (), [1, 2, 3], weights) for weights in ([1, 1], [1, 2])))
    assert are_identical(a, b, Settings(node_features="x"), ["attributes"])
    assert not are_identical(a, b, Settings(edge_weight="w"), ["attributes"])
    assert are_identical(a, b, Settings(edge_weight="w"), ["w"])


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("N[C@@H](C)C(=O)O", "OC(=O)[C@H](C)N", []),
        ("N[C@@H](C)C(=O)O", "N[C@H](C)C(=O)O", ["stereochemistry"]),
        ("N[C@@H](C)C(=O)O", "NC(C)C(=O)O", ["stereochemistry"]),
        ("N[C@@H](C)C(=O)O", "N[C@@H](C)C(=O)O |&1:1|", ["stereochemistry"]),
        ("OC(=O)/C=C/C(=O)O", r"OC(=O)/C=C\C(=O)O", ["stereochemistry"]),
        ("[H]/N=C(/C)CC", "N=C(C)CC", ["stereochemistry"]),
        ("C[C@H](C)O", "CC(C)O", []),
        ("[2H]C(Cl)(Cl)Cl", "C(Cl)(Cl)Cl", ["isotopes"]),
        ("[2H][C@H](C)O", "CCO", ["isotopes"]),
        ("N[C@@H]([13CH3])C(=O)O", "N[C@H](C)C(=O)O", ["isotopes", "stereochemistry"]),
        ("C", "[CH3]", ["hydrogens"]),
        ("Cc1c[nH]cn1", "Cc1cnc[nH]1", ["hydrogens"]),
        ("[H]C([H])([H])O", "CO", []),
    ],
)
def test_molecules_differ_unless_the_difference_is_ignored(a, b, expected):
    a, b = from_smiles(a, "a"), from_smiles(b, "b")
    assert find_differences(a, b, Identity(MOLECULE_SETTINGS), is_edited=False) == expected
    for count in range(3):
        for ignore in itertools.combinations(["isotopes", "stereochemistry"], count):
            assert are_identical(a, b, MOLECULE_SETTINGS, ignore) == (set(expected) <= set(ignore))


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("N[C@@H](CO)C(=O)O", "OC(=O)[C@H](CS)N", []),  # L-serine and L-cysteine, though S and R
        ("N[C@@H](CO)C(=O)O", "N[C@H](CS)C(=O)O", ["stereochemistry"]),
        ("F/C=C/CC", r"CCC\C=C\F", []),
        ("F/C=C/CC", r"F/C=C\CCC", ["stereochemistry"]),
        ("[2H]OCC", "OCCC", ["isotopes"]),
        ("[CH2]CO", "CCS", ["hydrogens"]),
    ],
)
def test_edited_molecules_are_compared_at_their_preserved_atoms(a, b, expected):
    a, b = from_smiles(a, "a"), from_smiles(b, "b")
    assert find_differences(a, b, Identity(MOLECULE_SETTINGS), is_edited=True) == expected


@pytest.mark.parametrize(
    "salt", ["CC(=O)[O-].[Na+]", "CC(=O)[O-]", "O.CC(=O)O", "CC(=O)[O-].CC(=O)[O-].[Ca+2]"]
)
def test_ignoring_salts_compares_the_neutral_largest_fragment(salt):
    acid, salt, other = (from_smiles(smiles, "m") for smiles in ("CC(=O)O", salt, "CCC(=O)[O-].[Na+]"))
    assert not are_identical(acid, salt, MOLECULE_SETTINGS)
    assert are_identical(acid, salt, MOLECULE_SETTINGS, ["salts"])
    assert not are_identical(other, salt, MOLECULE_SETTINGS, ["salts"])


def test_a_molecule_stays_one_through_networkx():
    molecule = from_smiles("N[C@@H](C)C(=O)O", "a")
    assert are_identical(molecule, *convert_graphs(renumber_nodes(molecule.to_networkx())), MOLECULE_SETTINGS)
