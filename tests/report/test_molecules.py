import base64
import re
from xml.etree import ElementTree

import pytest
from rdkit import Chem

import indexer
from indexer.formats import as_graph
from indexer.formats.molecules.conversion import to_rdkit
from indexer.report.search import render_search_report

GREEN, PURPLE = "#8EE5A8", "#D1B7FF"


def parse_formulas(page):
    sources = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', page)
    return [ElementTree.fromstring(base64.b64decode(source)) for source in sources]


def list_classes(formula, colour):
    """Return RDKit's classes, such as `atom-3`, of the shapes filled with `colour`."""
    return sorted(
        shape.get("class") for shape in formula.iter() if f"fill:{colour}" in shape.get("style", "")
    )


@pytest.mark.parametrize("smiles", ["C[C@H](N)C(=O)O", "[2H]C([2H])(Cl)/C=C/c1ccccn1", "[Na+].[O-]C(=O)C"])
def test_atoms_are_numbered_like_the_graphs_nodes(smiles):
    molecule = Chem.MolFromSmiles(smiles)
    graph = as_graph(Chem.RenumberAtoms(molecule, list(reversed(range(molecule.GetNumAtoms())))))
    converted = to_rdkit(graph)
    assert Chem.MolToSmiles(converted) == Chem.CanonSmiles(smiles)
    for node, label in enumerate(graph.node_attributes["label"]):
        assert label.lower().rstrip("+-") == converted.GetAtomWithIdx(node).GetSymbol().lower()
    for (source, target), order in zip(graph.edges.tolist(), graph.edge_attributes["label"], strict=True):
        assert converted.GetBondBetweenAtoms(source, target).GetBondTypeAsDouble() == order


def test_report_draws_bond_orders_and_highlights_the_differences(tmp_path):
    with indexer.connect(tmp_path, create=True) as index:
        index.add({"hit": "N#CCCSCl"})
        query, hit = parse_formulas(render_search_report(index, [as_graph("OCCC#N")]))
    triple_bond = [shape for shape in hit.iter() if shape.get("class", "").startswith("bond-0 ")]
    assert len(triple_bond) >= 3
    assert (list_classes(query, PURPLE), list_classes(query, GREEN)) == (["atom-0"], [])
    assert list_classes(hit, PURPLE) == ["atom-4"]
    assert list_classes(hit, GREEN) == ["atom-5", "bond-4 atom-4 atom-5"]


@pytest.mark.parametrize("smiles", ["CCN", "not a molecule"])
def test_graph_that_its_smiles_does_not_describe_is_drawn_as_a_graph(tmp_path, smiles):
    graph = as_graph("CCO", "a")
    graph.metadata["smiles"] = smiles
    with indexer.connect(tmp_path, create=True) as index:
        index.add([graph])
        page = render_search_report(index, index.graphs())
    assert not parse_formulas(page) and page.count("<circle") == 6
