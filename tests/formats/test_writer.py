import json

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.errors import AlreadyExists, InvalidInput
from indexer.formats import as_graph, as_source, read, to_node_link, write
from tests.formats.helpers import get_edge_set, read_records
from tests.graph import strategies
from tests.graph.strategies import describe_graph

XML_TEXT = st.text(" \t\r\n<&\"'aé07", min_size=1, max_size=4)
XML_GRAPHS = strategies.graphs(
    XML_TEXT | st.integers() | st.tuples(st.integers()),
    XML_TEXT,
    XML_TEXT | st.none() | st.booleans() | st.integers() | st.floats() | st.lists(st.floats(), max_size=2),
)


@pytest.mark.parametrize(
    ("name", "graphs"),
    [("g.jsonl", strategies.graphs()), ("g.parquet", strategies.graphs()), ("g.graphml", XML_GRAPHS)],
)
@given(st.data())
def test_graphs_round_trip(tmp_path_factory, name, graphs, draws):
    given_graphs = draws.draw(st.dictionaries(XML_TEXT, graphs, min_size=1, max_size=2))
    path = tmp_path_factory.getbasetemp() / name
    assert write(as_source(given_graphs), path) == len(given_graphs)
    actual = {graph.id: describe_graph(graph.to_networkx()) for graph in read_records(read(path))}
    assert actual == {id: describe_graph(graph) for id, graph in given_graphs.items()}


@pytest.mark.parametrize("name", ["g.jsonl.gz", "g.graphml.gz", "g.parquet", "g.zip", "g"])
def test_categories_stay_categories(tmp_path, name):
    write([as_graph("CCO", "007")], tmp_path / name)
    (graph,) = read(tmp_path / name)
    assert (graph.id, graph.categorical, graph.edges.tolist()) == ("007", True, [[0, 1], [1, 2]])
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_networkx_reads_what_is_written(tmp_path):
    club = nx.relabel_nodes(nx.karate_club_graph(), str)
    write([as_graph(club)], tmp_path / "g.graphml")
    from_json = nx.node_link_graph(json.loads(json.dumps(to_node_link(as_graph(club)))))
    assert describe_graph(from_json) == describe_graph(club)
    assert describe_graph(nx.read_graphml(tmp_path / "g.graphml"))[2:] == describe_graph(club)[2:]


def test_tudataset_keeps_structure_labels_vectors_and_classes(tmp_path):
    graph = nx.Graph([(0, 1, {"label": 5}), (1, 1, {"label": 6})], **{"class": "ring"})
    graph.add_nodes_from((node, {"label": "CCO"[node], "x": [node, 0.1]}) for node in range(3))
    write(as_source({"a": graph, "b": nx.Graph(**{"class": "none"})}), tmp_path / "T")
    a, b = read(tmp_path / "T")
    assert a.node_attributes == {"label": ["C", "C", "O"], "x": [[0, 0.1], [1, 0.1], [2, 0.1]]}
    assert (get_edge_set(a.to_networkx()), a.edge_attributes) == (get_edge_set(graph), {"label": [5, 6]})
    assert (b.id, b.node_count, b.metadata) == ("b", 0, {"class": "none"})
    assert (tmp_path / "T/T_A.txt").read_text().startswith("1, 2\n2, 1\n")
    assert "\t1\tO\n" in (tmp_path / "T/T_label_readme.txt").read_text()


def test_tudataset_keeps_other_attributes_in_a_side_file(tmp_path):
    graph = nx.Graph([("a", (1, 2), {"weight": 0.5, "x": "text"})], year=2024, y=3)
    graph.add_nodes_from(graph, x=1.5, label=True)
    graph.nodes["a"]["colour"] = "red"
    write(as_source([graph]), tmp_path / "T.zip")
    assert describe_graph(next(iter(read(tmp_path / "T.zip"))).to_networkx()) == describe_graph(graph)


def test_tudataset_keeps_labels_and_classes_that_only_some_elements_have(tmp_path):
    partial = nx.Graph([(0, 1)], **{"class": 1})
    partial.nodes[0]["label"] = 5
    graphs = list(as_source({"molecule": "CO", "partial": partial}))
    write(graphs, tmp_path / "T")
    assert list(map(to_node_link, read(tmp_path / "T"))) == list(map(to_node_link, graphs))
    assert not list(tmp_path.glob("T/*_labels.txt"))


def test_tudataset_keeps_empty_graphs_at_its_end(tmp_path):
    write(as_source([nx.empty_graph(1), nx.Graph()]), tmp_path / "T.zip")
    assert [graph.node_count for graph in read(tmp_path / "T.zip")] == [1, 0]


@pytest.mark.parametrize(
    ("name", "graph", "message"),
    [
        ("g.zip", nx.DiGraph([(0, 1)]), "direction"),
        ("g.graphml", nx.Graph([(7, "7")]), "equal as text"),
        ("g.graphml", nx.Graph(note="\0"), "cannot hold"),
        ("g.jsonl", nx.Graph(note=print), "cannot be stored"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_and_the_old_file_stays(write_file, name, graph, message):
    path = write_file(name, "old")
    with pytest.raises(InvalidInput, match=f"graph 'bad'.*{message}"):
        write(as_source({"good": nx.path_graph(2), "bad": graph}), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_non_empty_directory_and_an_unknown_format_are_refused(write_file):
    directory = write_file("T/mine.txt", "").parent
    with pytest.raises(AlreadyExists):
        write([], directory)
    with pytest.raises(InvalidInput, match="written as"):
        write([], directory / "g.gml")
