import subprocess
import sys
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import rustworkx as rx
from scipy import sparse

from indexer.errors import InvalidInput, NotFound
from indexer.formats import as_graph, as_source, to_node_link
from indexer.graph.limits import PART_GRAPHS
from tests.formats.helpers import get_edge_set, list_outcomes, read_records

LOOP_MATRIX = np.array([[1, 1], [1, 0]])


def test_an_edge_and_a_loop_are_the_same_from_every_kind_of_input(write_file):
    inputs = [
        nx.Graph([(0, 0), (0, 1)]),
        [(0, 0), (0, 1)],
        [[0, 0], [0, 1]],
        {(0, 0, 1), (0, 1, 1)},
        pd.DataFrame(LOOP_MATRIX),
        rx.PyGraph.from_adjacency_matrix(LOOP_MATRIX.astype(float)),
        LOOP_MATRIX,
        LOOP_MATRIX.astype(bool),
        sparse.csr_array(LOOP_MATRIX),
        sparse.lil_matrix(LOOP_MATRIX),
        write_file("g.edges", "0 0\n0 1\n"),
        str(write_file("g.net.txt", "0 0\n1 0\n0 1\n")),
        pa.table({"source": [0, 0], "target": [0, 1]}),
        to_node_link(as_graph(LOOP_MATRIX)),
        SimpleNamespace(edge_index=np.array([[0, 0, 1], [0, 1, 0]]), num_nodes=2),
    ]
    for graph in map(as_graph, inputs):
        assert (graph.id, graph.directed, len(graph.edges)) == ("query", False, 2)
        assert get_edge_set(graph.to_networkx()) == {("0", "0"), ("0", "1")}


def test_a_matrix_is_left_unchanged_and_its_zeros_are_not_edges():
    matrix = sparse.csr_array(([0.0, 2.0, 1.0], [1, 2, 2], [0, 3, 3, 3]), shape=(3, 3))
    graph = as_graph(matrix)
    assert (graph.directed, graph.edges.tolist(), graph.edge_attributes) == (True, [[0, 2]], {"weight": [3]})
    assert matrix.data.tolist() == [0, 2, 1]


def test_igraph_keeps_names_attributes_and_parallel_edges():
    igraph = pytest.importorskip("igraph")
    original = igraph.Graph([(0, 1), (0, 1)], True, vertex_attrs={"name": ["a", "b"], "c": [1, None]})
    original["title"] = "t"
    graph = as_graph(original).to_networkx()
    assert (type(graph), graph.graph) == (nx.MultiDiGraph, {"title": "t"})
    assert (dict(graph.nodes(data=True)), list(graph.edges())) == ({"a": {"c": 1}, "b": {}}, [("a", "b")] * 2)


def test_pytorch_geometric_data_keeps_features_and_class():
    def make_tensor(values):
        return SimpleNamespace(
            detach=lambda: SimpleNamespace(cpu=lambda: SimpleNamespace(numpy=lambda: np.array(values)))
        )

    fields = {"edge_index": [[1, 0], [0, 1]], "x": [[1.0], [2.0], [3.0]], "edge_attr": [[5], [5]], "y": [4]}
    data = SimpleNamespace(num_nodes=3, **{name: make_tensor(values) for name, values in fields.items()})
    graph = as_graph(data)
    assert (graph.directed, graph.metadata, graph.edge_attributes) == (
        False,
        {"class": 4},
        {"edge_attr": [[5]]},
    )
    assert graph.node_attributes == {"x": fields["x"]}
    data.edge_attr = make_tensor([[5], [6]])
    assert as_graph(data).directed


def test_ids_come_from_keys_pairs_graphs_or_positions():
    path, named_graph = nx.path_graph(2), as_graph(LOOP_MATRIX, "own")
    assert list_outcomes(as_source({"a": path, 7: named_graph})) == ["a", "7"]
    mixed = read_records(as_source(iter([("a", path), path, named_graph])))
    assert [(graph.id, graph.named) for graph in mixed] == [("a", True), ("graph/2", False), ("own", True)]
    assert list_outcomes(as_source(path)) == ["graph/1"]
    assert list_outcomes(as_source(np.stack([LOOP_MATRIX] * 2))) == ["graph/1", "graph/2"]


def test_a_list_of_paths_is_read_as_files(write_file):
    assert list_outcomes(as_source([write_file("a.g6", "A_\nA?\n"), str(write_file("b.edges", "1 2"))])) == [
        "a/1",
        "a/2",
        "b",
    ]


def test_a_generator_is_read_a_part_at_a_time_and_only_once():
    remaining = iter([nx.path_graph(2)] * (3 * PART_GRAPHS))
    source = as_source(remaining)
    assert len(list(next(source.parts()).read())) == PART_GRAPHS
    assert len(list(remaining)) > PART_GRAPHS
    with pytest.raises(InvalidInput, match="only once"):
        list(source)


def test_an_invalid_object_is_one_reject():
    actual = list_outcomes(
        as_source({"a": None, "b": np.ones((2, 3)), "c": np.array([[np.nan]]), "d": LOOP_MATRIX})
    )
    assert actual[0].startswith("graph 'a': expected a graph")
    assert actual[1].startswith("graph 'b': an adjacency matrix is square")
    assert actual[2:] == ["graph 'c': the weight of edge (0, 0) is nan", "d"]


def test_a_query_is_one_graph_and_a_missing_file_is_not_parsed_as_smiles(write_file):
    with pytest.raises(InvalidInput, match="several graphs"):
        as_graph(write_file("g.g6", "A_\nA?\n"))
    with pytest.raises(NotFound):
        as_graph("missing.graphml")
    assert as_graph("C.Cl").node_count == 2


def test_no_library_is_imported_eagerly():
    heavy = {
        "igraph",
        "networkx",
        "ray",
        "rdkit",
        "openpyxl",
        "rustworkx",
        "scipy.sparse",
        "skimage",
        "torch",
    }
    code = "import sys, numpy, indexer.formats as f; f.as_graph(numpy.eye(2)); "
    code += f"print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_rustworkx_keeps_payloads_and_indices_after_removals():
    original = rx.PyDiGraph(attrs={"title": "t"})
    original.add_nodes_from(["removed", "C", {"size": 2}])
    original.add_edges_from([(0, 1, None), (2, 1, 0.5), (2, 1, {"kind": "call"})])
    original.remove_node(0)
    graph = as_graph(original).to_networkx()
    assert (type(graph), graph.graph) == (nx.MultiDiGraph, {"title": "t"})
    assert dict(graph.nodes(data=True)) == {1: {"label": "C"}, 2: {"size": 2}}
    assert list(graph.edges(data=True)) == [(2, 1, {"weight": 0.5}), (2, 1, {"kind": "call"})]
    converted = rx.networkx_converter(nx.Graph([("a", "b")]), keep_attributes=True)
    assert as_graph(converted).node_ids == ["a", "b"]


def test_a_series_has_its_index_as_ids():
    assert list_outcomes(as_source(pd.Series({"edges": "CCO", "columns": "N"}))) == ["edges", "columns"]
    assert list_outcomes(as_source(pd.Series([nx.path_graph(2), [(0, 1)]], index=[7, 3]))) == ["7", "3"]


def test_lists_of_edges_are_distinguished_from_id_pairs_and_matrices():
    assert as_graph([("a", "b", {"w": 2})]).edge_attributes == {"w": [2]}
    assert [len(graph.edges) for graph in as_source([(0, 1), (1, 2)])] == [2]
    assert [len(graph.edges) for graph in as_source([[(0, 1), (1, 2)], [("a", "b")]])] == [2, 1]
    assert list_outcomes(as_source([("a", "CCO"), ("b", [(0, 1)])])) == ["a", "b"]
    assert as_graph(np.eye(4).tolist()).node_count == 4
    with pytest.raises(InvalidInput, match="edges or a matrix"):
        as_graph([[0, 1, 1], [1, 0, 0], [1, 0, 0]])


def test_geometric_data_without_edge_index_has_the_edges_of_its_faces_or_matrix():
    mesh = SimpleNamespace(edge_index=None, num_nodes=4, face=np.array([[0, 1], [1, 2], [2, 3]]))
    assert as_graph(mesh).edges.tolist() == [[0, 1], [0, 2], [1, 2], [1, 3], [2, 3]]
    transposed = SimpleNamespace(coo=lambda: (np.array([1]), np.array([0]), np.array([2.5])))
    graph = as_graph(SimpleNamespace(edge_index=None, num_nodes=2, adj_t=transposed))
    assert (graph.directed, graph.edges.tolist(), graph.edge_attributes) == (
        True,
        [[0, 1]],
        {"edge_weight": [2.5]},
    )
