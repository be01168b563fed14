import tracemalloc
import zipfile

import networkx as nx
import pyarrow as pa
import pytest

from indexer.errors import InvalidInput
from indexer.formats import as_graph, read, write
from tests.formats.helpers import build_zip, list_outcomes, read_records

FILES = {
    "A": "1,2\n2, 1\n1,2\n4, 5\n5, 4\n",
    "graph_indicator": "1\n1\n1\n3\n3\n",
    "graph_labels": "-1\n1\n2\n2\n",
    "node_labels": "0\n1\n2\n3\n4\n\n",
    "node_attributes": " 0.5, 1\r\n" * 5,
    "edge_labels": "7\n7\n7\n8\n8",
}


@pytest.fixture
def write_archive(write_file):
    return lambda **overrides: write_file(
        "x.zip", build_zip({f"T/T_{k}.txt": v for k, v in (FILES | overrides).items()})
    )


def test_a_data_set_has_single_edges_isolated_nodes_and_empty_graphs(write_archive):
    graphs = read_records(read(write_archive()))
    sizes = [(g.id, g.node_count, g.edges.tolist(), g.metadata["class"]) for g in graphs]
    assert sizes == [("T/1", 3, [[0, 1]], -1), ("T/2", 0, [], 1), ("T/3", 2, [[0, 1]], 2), ("T/4", 0, [], 2)]
    assert graphs[2].node_attributes == {"label": [3, 4], "x": [[0.5, 1], [0.5, 1]]}
    assert (graphs[2].edge_attributes, graphs[2].categorical, graphs[2].named) == (
        {"label": [8]},
        True,
        False,
    )


def test_a_directory_a_glob_and_the_edge_file_read_as_the_archive_does(write_archive, tmp_path):
    zipfile.ZipFile(write_archive()).extractall(tmp_path / "in")
    for path in ("in", "in/T", "in/T/*.txt", "in/T/T_A.txt"):
        assert list_outcomes(read(tmp_path / path)) == ["T/1", "T/2", "T/3", "T/4"]


def test_edges_may_come_in_any_order_and_as_arcs(write_archive):
    path = write_archive(A="5, 4\n1, 2\n4, 5\n", edge_labels="1\n2\n3\n")
    assert [g.edge_attributes["label"] for g in read(path, directed=True)] == [[2], [], [1, 3], []]


@pytest.mark.parametrize("text", ["+1\n-1\n +1\n-1\n", "1.0\r\n-1.\r\n+1.00\r\n-1"])
def test_integers_may_have_a_plus_sign_or_a_zero_fraction(write_archive, text):
    graphs = list(read(write_archive(graph_labels=text, graph_attributes="+1.5\n1e+2\n+3\n0\n")))
    assert [tuple(graph.metadata.values()) for graph in graphs] == [(1, 1.5), (-1, 100), (1, 3), (-1, 0)]


def test_an_edge_between_two_graphs_rejects_one_graph(write_archive):
    first, *rest = list_outcomes(read(write_archive(A="1, 2\n1, 4\n4, 5\n", edge_labels="1\n2\n3\n")))
    assert "T, graph 1: edge (1, 4) ends in another graph" in first
    assert rest == ["T/2", "T/3", "T/4"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"A": "1, 2\n2, x\n"}, r"T_A.txt: line 2: expected 2 integers"),
        ({"A": "1, 2\n0, 1\n"}, r"T_A.txt: line 2: there is no node 0"),
        ({"graph_labels": "+1\n1+1\n1\n1\n"}, "line 2: expected 1 integer"),
        ({"graph_labels": "1\n1.05\n1\n1\n"}, "line 2: expected 1 integer"),
        ({"node_labels": "1\n"}, r"T_node_labels.txt has 1 lines for 5 nodes"),
        ({"graph_labels": "1\n"}, r"T_graph_labels.txt has 1 lines for 3 graphs"),
        ({"graph_indicator": "1\n1\n2\n1\n2\n"}, "must not decrease"),
        ({"graph_indicator": "1\n2000000000\n"}, "line 2: there is no graph"),
    ],
)
def test_an_invalid_data_set_is_refused_before_its_first_graph(write_archive, overrides, message):
    with pytest.raises(InvalidInput, match=message):
        next(read(write_archive(**overrides)).parts())


@pytest.mark.parametrize("name", ["T", "t.parquet"])
def test_memory_stays_constant_at_ten_times_the_input(tmp_path, name):
    graph, peaks = as_graph(nx.complete_graph(100)), []
    for count in (40, 400):
        write([graph] * count, tmp_path / str(count) / name)
        tracemalloc.start()
        arrow = [pa.total_allocated_bytes() for _ in read(tmp_path / str(count) / name)]
        peaks.append(tracemalloc.get_traced_memory()[1] + max(arrow))
        tracemalloc.stop()
        assert len(arrow) == count
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize(
    ("overrides", "attribute", "expected"),
    [
        ({"edge_labels": "7\n9\n9\n8\n8"}, "label", [7, 9]),
        ({"edge_attributes": "1, 2\n1, -2\n1, 2\nnan, 0\nnan, -0.0"}, "x", [[1, 2], [1, -2]]),
    ],
)
def test_lines_with_the_same_endpoints_and_different_values_are_parallel_edges(
    write_archive, overrides, attribute, expected
):
    first, _, third, _ = read(write_archive(**overrides))
    assert (first.multigraph, first.edges.tolist()) == (True, [[0, 1], [1, 0]])
    assert [value for *_, value in first.to_networkx().edges(data=attribute)] == expected
    assert (third.multigraph, len(third.edges)) == (False, 1)
