"""Adjacency matrices as text, data frames and UCINET's DL."""

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from indexer.errors import InvalidInput
from indexer.formats import as_graph, read
from tests.formats.helpers import read_single_graph

WRITERS = {
    "pandas": lambda frame: frame.to_csv(),
    "semicolons": lambda frame: frame.to_csv(sep=";", decimal=","),
    "named index": lambda frame: frame.to_csv(sep="\t", index_label="node"),
    "R": lambda frame: frame.to_csv(sep=" ", index_label=False, quoting=2),
    "empty cells": lambda frame: frame.replace(0, np.nan).to_csv(),
    "permuted columns": lambda frame: frame[frame.columns[::-1]].to_csv(),
    "no labels": lambda frame: frame.to_csv(index=False, header=False),
}


def build_frame(directed, labels="abcde"):
    graph = nx.gnm_random_graph(5, 6, seed=3, directed=directed)
    nx.set_edge_attributes(graph, {edge: index + 0.5 for index, edge in enumerate(graph.edges)}, "weight")
    return pd.DataFrame(nx.to_numpy_array(graph), list(labels), list(labels))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("labels", ["abcde", "01234", "uvwxy"])
@pytest.mark.parametrize("writer", WRITERS)
def test_a_matrix_in_a_table_is_detected(write_file, writer, labels, directed):
    frame = build_frame(directed, labels)
    graph = read_single_graph(write_file("g.csv", WRITERS[writer](frame)))
    assert (graph.directed, graph.node_ids) == (directed, None if writer == "no labels" else list(labels))
    assert np.array_equal(nx.to_numpy_array(graph.to_networkx()), frame)


@pytest.mark.parametrize("layout", [{"index": False}, {"header": False}])
def test_a_matrix_with_labels_on_one_side_needs_the_format(write_file, layout):
    frame = build_frame(True)
    path = write_file("g.csv", frame.to_csv(**layout))
    with pytest.raises(InvalidInput, match="--format matrix"):
        list(read(path))
    assert nx.to_pandas_adjacency(read_single_graph(path, format="matrix").to_networkx()).equals(frame)


def test_a_matrix_in_a_data_frame_has_its_labels_as_node_ids():
    frame = build_frame(True)
    for table in (frame, frame[frame.columns[::-1]], frame.reset_index(), pa.table(frame.reset_index())):
        assert nx.to_pandas_adjacency(as_graph(table).to_networkx()).equals(frame)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.txt", "0 1\n1 0\n0 0\n", "3 rows of 2 values"),
        ("g.txt", "0 1\n1\n", "row 2: expected 2 values"),
        ("g.csv", ",a,b\na,0,1\nb,NA,0\n", "row 3, column 1: expected a weight, found 'NA'"),
        ("g.csv", ",a,b\na,0,1\nc,1,0\n", "label 'b' is not both a row and a column"),
        ("g.dl", "dl n=2 data:\n0 1\n1\n", "line 3: .*fewer values"),
        ("g.dl", "dl n=2 data:\n0 1\n1 0\n1\n", "line 4: .*more values"),
        ("g.dl", "dl n=2 format=edgelist1 data:\n1 3\n", "line 2: '3' is not a node"),
        ("g.dl", "dl n=2 format=blockmatrix data:\n", "'blockmatrix' is not supported"),
    ],
)
def test_an_invalid_matrix_gets_a_message_with_the_cause(write_file, name, text, message):
    with pytest.raises(InvalidInput, match=message):
        list(read(write_file(name, text), format=None if name == "g.dl" else "matrix"))


@pytest.mark.parametrize(
    "text",
    [
        "DL N=3\nlabels:\na,b,c\ndata:\n0 1 1\n0 0 0\n0 1 0\n",
        "DL n=3\nformat = fullmatrix\nlabels embedded\ndata:\na b c\na 0 1 1\nb 0 0 0\nc 0 1 0\n",
        "DL n=3\nformat = edgelist1\nlabels:\na b c\ndata:\n1 2\n1 3\n3 2\n",
        "DL n=3\nformat = edgelist1\nlabels embedded:\ndata:\na b\na c\nc b\n",
        "DL n=3\nformat = nodelist1\nlabels embedded\ndata:\na b c\nc b\n",
    ],
)
def test_dl_agrees_with_igraph(write_file, text):
    path = write_file("g.dl", text)
    actual, expected = read_single_graph(path), igraph.Graph.Read_DL(str(path))
    assert (actual.directed, actual.node_ids) == (True, list(map(str.strip, expected.vs["name"])))
    assert sorted(map(tuple, actual.edges.tolist())) == sorted(expected.get_edgelist())


@pytest.mark.parametrize(
    "text",
    [
        "dl n = 3, format = lowerhalf data:\n0\n2 0\n0 3 0",
        "dl n 3 format=upperhalf diagonal absent data:\n2 0\n3",
        "DL\r\nN=3\r\nFORMAT = FULLMATRIX DIAGONAL ABSENT\r\nDATA:\r\n2 0 2\r\n3 0 3",
        "dl n=3 format=el1 data:\n1 2 2\n2 1 2\n2 3 3\n3 2 1\n3 2 2",
    ],
)
def test_a_symmetric_dl_network_is_undirected(write_file, text):
    graph = read_single_graph(write_file("g.dl", text)).to_networkx()
    assert (graph.is_directed(), list(graph.edges(data="weight"))) == (False, [(1, 2, 2), (2, 3, 3)])


def test_the_matrices_of_a_dl_file_are_relations(write_file):
    labels = 'ROW LABELS:\n"a b"\nc\nCOLUMN LABELS:\n"a b"\nc\nLEVEL LABELS:\nlikes\npays\n'
    text = f"DL\nN=2 NM=2\nFORMAT = FULLMATRIX DIAGONAL PRESENT\n{labels}DATA:\n0 1\n1 0\n0 1\n0 0\n"
    graph = read_single_graph(write_file("g.dl", text)).to_networkx()
    assert list(graph.edges(data="relation")) == [
        ("a b", "c", "likes"),
        ("a b", "c", "pays"),
        ("c", "a b", "likes"),
    ]


@pytest.mark.parametrize("body", ["data:\n1 1\n0 1\n", "format=edgelist2 data:\n1 1\n1 2\n2 2\n"])
def test_a_two_mode_dl_network_is_bipartite(write_file, body):
    graph = read_single_graph(write_file("g.dl", f"dl nr=2, nc=2 {body}"))
    assert (graph.edges.tolist(), graph.node_attributes) == (
        [[0, 2], [0, 3], [1, 3]],
        {"bipartite": [0, 0, 1, 1]},
    )
