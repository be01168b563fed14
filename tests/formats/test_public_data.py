"""Files that other programs wrote, against independent readers and the files' own headers."""

import gzip
import json
import re
import zipfile
from collections import Counter
from itertools import islice

import networkx as nx
import numpy as np
import pytest
import scipy.io
from rdkit import Chem

from indexer.formats import Reject, read
from tests.formats.helpers import read_records, read_single_graph

TUDATASET_NAMES = "COIL-DEL COIL20-SIFT DD ENZYMES Fingerprint IMDB-BINARY"
TUDATASET_NAMES += " KIMIA99 Letter-med MSRC_9 MUTAG NCI1 PROTEINS REDDIT-BINARY"


def count_elements(graph):
    return len(graph), graph.number_of_edges()


def count_xml_elements(path):
    text = path.read_text()
    reverse_arc_count = text.count(' type="undirected"') if 'defaultedgetype="directed"' in text else 0
    return [(len(re.findall(r"<node\s", text)), len(re.findall(r"<edge\s", text)) + reverse_arc_count)]


def count_graph6_elements(path):
    if path.suffix == ".d6":
        lines = path.read_bytes().split()
        return [(line[1] - 63, sum((byte - 63).bit_count() for byte in line[2:])) for line in lines]
    return list(map(count_elements, (nx.read_sparse6 if path.suffix == ".s6" else nx.read_graph6)(path)))


def count_gspan_elements(path):
    return [
        (text.count("\nv "), text.count("\ne ")) for text in path.read_text().split("t #") if "\nv " in text
    ]


def count_json_elements(path):
    document = json.loads(path.read_text())
    if "links" in document:
        return [(len(document["nodes"]), len(document["links"]))]
    return [
        count_elements(nx.Graph(edges))
        for edges in ([document["edges"]] if "edges" in document else document.values())
    ]


def count_pajek_elements(path):
    known_counts = {"Chesapeake.paj": (39, 177), "divorce.net": (59, 225), "pajek_edgeslist.net": (3, 3)}
    return [known_counts.get(path.name) or count_elements(nx.read_pajek(path))]


def count_sdf_elements(path):
    molecules = (Chem.RemoveAllHs(molecule) for molecule in Chem.SDMolSupplier(path) if molecule)
    return [(molecule.GetNumAtoms(), molecule.GetNumBonds()) for molecule in molecules]


def count_mtx_elements(path):
    return [scipy.io.mminfo(path)[1:3]]


ORACLES = {
    "edgelist": lambda path: [count_elements(nx.read_edgelist(path))],
    "gexf": count_xml_elements,
    "gml": lambda path: [
        tuple(len(re.findall(rf"{kind}\s+\[", path.read_text())) for kind in ("node", "edge"))
    ],
    "graph6": count_graph6_elements,
    "graphml": count_xml_elements,
    "gspan": count_gspan_elements,
    "gxl": count_xml_elements,
    "json": count_json_elements,
    "mtx": count_mtx_elements,
    "pajek": count_pajek_elements,
    "sdf": count_sdf_elements,
}


@pytest.mark.parametrize("directory", ORACLES)
def test_every_file_has_the_sizes_that_another_reader_gives(data, directory):
    paths = [path for path in (data / "formats" / directory).rglob("*") if path.is_file()]
    assert paths
    for path in paths:
        if path.suffix not in (".zip", ".csv"):
            graphs = [graph for graph in read_records(read(path)) if not isinstance(graph, Reject)]
            assert [(graph.node_count, len(graph.edges)) for graph in graphs] == ORACLES[directory](path), (
                path
            )


@pytest.mark.parametrize("name", ["football", "igraph_karate", "miserables", "yed_Login"])
def test_graphml_attributes_agree_with_networkx(data, name):
    path = data / "formats/graphml" / f"{name}.graphml"
    actual, expected = read_single_graph(path).to_networkx(), nx.read_graphml(path)
    drawing_attributes = {"x", "y", "shape_type"} if name.startswith("yed") else set()
    for node, attributes in expected.nodes(data=True):
        assert {k: v for k, v in attributes.items() if k not in drawing_attributes}.items() <= actual.nodes[
            node
        ].items()
    assert dict(actual.degree(weight="weight")) == dict(expected.degree(weight="weight"))


def test_an_archive_of_gxl_has_the_classes_of_its_lists(data):
    path = zipfile.Path(data / "formats/gxl/GREC.zip", "GREC/")
    graphs = list(read(data / "formats/gxl/GREC.zip"))
    assert Counter(graph.metadata["class"] for graph in graphs) == {str(i): 50 for i in range(1, 23)}
    assert all([(g.node_count, len(g.edges))] == count_xml_elements(path / f"{g.id}.gxl") for g in graphs)


@pytest.mark.parametrize("name", TUDATASET_NAMES.split())
def test_tudataset_agrees_with_numpy(data, name):
    archive = zipfile.ZipFile(data / "tu" / f"{name}.zip")
    lines, graph_numbers, classes = (
        np.fromstring(archive.read(f"{name}/{name}_{kind}.txt").replace(b",", b" "), np.int64, sep=" ")
        for kind in ("A", "graph_indicator", "graph_labels")
    )
    graphs = list(read(archive.filename))
    assert [(graph.id, graph.metadata["class"]) for graph in graphs] == [
        (f"{name}/{i}", c) for i, c in enumerate(classes, 1)
    ]
    sizes = np.bincount(graph_numbers, minlength=len(classes) + 1)
    assert [graph.node_count for graph in graphs] == sizes[1:].tolist()
    actual = np.concatenate(
        [graph.edges + first + 1 for graph, first in zip(graphs, sizes.cumsum(), strict=False)]
    )
    actual, expected = (np.sort(np.sort(edges.reshape(-1, 2)) @ [1 << 32, 1]) for edges in (actual, lines))
    assert np.array_equal(actual, expected[np.diff(expected, prepend=0) > 0])


def test_molecules_agree_with_rdkits_own_reading(data):
    path = data / "smiles/zinc_test.smi.gz"
    for smiles, graph in zip(
        gzip.decompress(path.read_bytes()).decode().split()[:500], read(path), strict=False
    ):
        molecule = Chem.MolFromSmiles(smiles)
        assert graph.edge_attributes["label"] == [bond.GetBondTypeAsDouble() for bond in molecule.GetBonds()]
        assert [label[0].islower() for label in graph.node_attributes["label"]] == [
            atom.GetIsAromatic() for atom in molecule.GetAtoms()
        ]


@pytest.mark.parametrize(("name", "first"), [("HIV", "HIV/1"), ("muv", "CID2999678"), ("qm9", "qm9/1")])
def test_tables_of_molecules_are_read_as_they_are(data, name, first):
    ids = [graph.id for graph in islice(read(data / "smiles" / f"{name}.csv.gz"), 1000)]
    assert (ids[0], len(set(ids))) == (first, 1000)


def test_shapes_have_their_classes(data):
    landmarks = read(data / "shapes/cmu-landmarks.zip", format="points")
    assert Counter((g.metadata["class"], g.node_count) for g in landmarks) == {
        ("cmu_hotel", 30): 101,
        ("cmu_house", 30): 111,
    }
    assert set(Counter(g.metadata["class"] for g in read(data / "shapes/kimia99.zip")).values()) == {11}
    assert next(iter(read(data / "shapes/coil20-first5.zip"))).metadata == {"class": "obj1"}
