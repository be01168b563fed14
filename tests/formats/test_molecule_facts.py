import random
from dataclasses import replace

import networkx as nx
import pytest
from rdkit import Chem

from indexer.errors import InvalidInput
from indexer.formats import as_graph
from indexer.formats.molecules.conversion import get_molecule_facts
from indexer.formats.molecules.facts import extract_facts
from indexer.formats.molecules.rdkit_binary import decode_facts

SMILES = [
    "C",
    "[13CH3][C@H]([O-])CCc1cc[nH]c1",
    "[2H]C([2H])([2H])Oc1ccccc1",
    "[H]N1C=CC=C1",
    "[Na+].[H-]",
    "[CH2]C1CC2CCC1CC2",
    "N->[Cu+2]",
    "O=C1C=CC(=O)c2ccccc12",
]


def to_lists(facts):
    return facts.atoms, facts.edges.tolist(), list(facts.bond_types), list(map(list, facts.rings))


def to_networkx(facts):
    graph = nx.Graph()
    for index, atom in enumerate(facts.atoms):
        graph.add_node(index, type=atom, rings=sorted(len(ring) for ring in facts.rings if index in ring))
    for edge, bond_type in zip(facts.edges.tolist(), facts.bond_types, strict=True):
        graph.add_edge(*edge, type=bond_type)
    return graph


@pytest.mark.parametrize("smiles", SMILES)
def test_the_binary_serialization_decodes_to_what_the_accessors_return(smiles):
    molecule = Chem.MolFromSmiles(smiles)
    assert to_lists(decode_facts(molecule, smiles)) == to_lists(extract_facts(molecule, smiles))


@pytest.mark.parametrize("smiles", ["C" * 256, "[CH3:1]O", "C/C=C/C", "*C"])
def test_an_unsupported_serialization_is_not_decoded(smiles):
    assert decode_facts(Chem.MolFromSmiles(smiles), smiles) is None


@pytest.mark.parametrize("smiles", SMILES)
def test_facts_follow_the_node_order_whether_cached_or_parsed_again(smiles):
    molecule = Chem.MolFromSmiles(smiles)
    expected = to_networkx(extract_facts(molecule, smiles))
    order = random.Random(0).sample(range(len(expected)), len(expected))
    for graph in (as_graph(smiles), as_graph(Chem.RenumberAtoms(molecule, order))):
        for facts in map(get_molecule_facts, (graph, replace(graph, molecule=None))):
            actual = to_networkx(facts)
            assert nx.is_isomorphic(actual, expected, dict.__eq__, dict.__eq__)
            assert actual.subgraph(graph.nodes).edges == graph.to_networkx().edges
            symbols = [Chem.Atom(atom.atomic_number).GetSymbol() for atom in facts.atoms[: graph.node_count]]
            assert symbols == [label.rstrip("+-2").title() for label in graph.node_attributes["label"]]


@pytest.mark.parametrize("smiles", ["COC", "CC", "not SMILES", None])
def test_a_graph_has_no_facts_if_its_smiles_is_not_its_structure(smiles):
    assert get_molecule_facts(replace(as_graph("CCO"), metadata={"smiles": smiles})) is None


def test_a_smarts_query_is_not_a_molecule():
    with pytest.raises(InvalidInput, match="search_subgraph"):
        as_graph(Chem.MolFromSmarts("CC=O"))
