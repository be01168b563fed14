"""Small files that are easy to misread, in `cases/`."""

import math
from pathlib import Path

import pytest

from indexer.errors import InvalidInput
from indexer.formats import read
from tests.formats.helpers import read_single_graph

CASES = Path(__file__).with_name("cases")


@pytest.mark.parametrize(
    ("name", "options", "node_count", "edges", "directed"),
    [
        (
            "bipartite.edges",
            {},
            4,
            [("left:1", "right:1"), ("left:1", "right:2"), ("left:2", "right:2")],
            False,
        ),
        ("calls.dot", {}, 3, ["ab", "bc"], True),
        ("cytoscape.json", {}, 2, ["ab"], False),
        ("excel_cp1252.csv", {"encoding": "cp1252"}, 2, [("Zoë", "Bert")], False),
        ("excel_utf16.tsv", {"encoding": "utf-16"}, 2, [("Zoe", "Bert")], False),
        ("gephi_directed.csv", {}, 3, ["ab", "ba", "bc"], True),
        ("interactions.sif", {}, 3, ["ab", "bc"], False),
        ("interactions.txt", {"format": "sif"}, 3, ["ab", "bc", "ca"], False),
        ("links_by_index.json", {}, 3, ["xy", "yz"], False),
        ("matrix.csv", {}, 3, ["PQ"], False),
        ("matrix.txt", {"format": "matrix"}, 3, [(0, 1), (0, 2)], False),
        ("named_first_edge.edgelist", {}, 5, [("root", "hub"), "12", "23"], False),
        ("pajek.mat", {}, 2, [(1, 2), (2, 1)], True),
    ],
)
def test_a_file_has_its_nodes_edges_and_direction(name, options, node_count, edges, directed):
    graph = read_single_graph(CASES / name, **options)
    actual = [(graph.nodes[source], graph.nodes[target]) for source, target in graph.edges]
    assert (graph.node_count, actual, graph.directed) == (node_count, list(map(tuple, edges)), directed)


@pytest.mark.parametrize(
    ("name", "attribute", "expected"),
    [
        ("exponent.gml", "weight", [0.00001]),
        ("nan.gml", "val", [1, math.nan]),
        ("nan.json", "v", [math.nan]),
        ("relation_prefix.net", "relation", [4, 5]),
        ("relations.net", "relation", ["likes", "pays", "pays"]),
        ("text_in_int.gxl", "sequence", ["ACDK"]),
    ],
)
def test_an_attribute_has_its_values(name, attribute, expected):
    graph = read_single_graph(CASES / name)
    assert repr((graph.node_attributes | graph.edge_attributes)[attribute][: len(expected)]) == repr(expected)


@pytest.mark.parametrize(
    ("name", "field", "expected"),
    [
        ("assay.csv", "target", {"assay/1": "EGFR", "assay/2": "EGFR", "assay/3": "JAK2"}),
        ("chembl_export.csv", "Molecular Weight", {"CHEMBL1": 46.07, "CHEMBL2": None}),
        ("comma_in_text.csv", "positions", {"a": "1,2", "b": "1,3"}),
        ("comma_in_text.csv", "weight", {"a": 46.069, "b": 44.097}),
        ("extra_columns.smi", "mw", {"ethanol": 46.07, "ethylamine": 45.08}),
        ("molecule_table.txt", "smiles", {"CHEMBL1": "CCO", "CHEMBL2": "CCN"}),
        ("racemate.cxsmiles", "smiles", {"Z1": "CCO", "Z2": "C[C@H](N)O |&1:1|"}),
    ],
)
def test_molecules_have_their_ids_and_fields(name, field, expected):
    assert {graph.id: graph.metadata.get(field) for graph in read(CASES / name)} == expected


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("excel_cp1252.csv", "line 2: .*--encoding"),
        ("excel_utf16.tsv", "line 1: .*--encoding"),
        ("interactions.txt", "ambiguous; pass --format edgelist or sif$"),
        ("matrix.txt", "ambiguous; pass --format edgelist or matrix$"),
        ("molecules.txt", "ambiguous; pass --format edgelist or smiles$"),
    ],
)
def test_an_ambiguous_file_names_the_option_that_resolves_it(name, message):
    with pytest.raises(InvalidInput, match=f"{name}.*{message}"):
        list(read(CASES / name))
