import networkx as nx
import numpy as np
import pytest

from indexer.errors import InvalidInput
from indexer.graph import attributes
from indexer.graph.graph import Graph


def build_graph_with_node_values(*values):
    graph = nx.Graph()
    graph.add_nodes_from((f"n{i}", {"a": value}) for i, value in enumerate(values))
    return Graph.from_networkx(graph, "g")


def build_graph_with_weight(weight):
    return Graph.from_networkx(nx.Graph([("a", "b", {"w": 1}), ("b", "c", {"w": weight})]), "g")


def test_labels_are_equal_where_their_text_is():
    same = attributes.hash_labels([build_graph_with_node_values(1, 1.0, "1", np.int8(1))], "node", "a")
    different = attributes.hash_labels(
        [build_graph_with_node_values(1, "01", 1.5, [1], [1, 2], "C", "c")], "node", "a"
    )
    assert set(same) == {different[0]}
    assert len(set(different)) == 7


def test_features_are_rows_and_a_scalar_is_a_row_of_length_one():
    assert attributes.extract_features(
        [build_graph_with_node_values([1, 2], np.array([3, 4]))], "a"
    ).tolist() == [
        [1, 2],
        [3, 4],
    ]
    assert attributes.extract_features(
        [build_graph_with_node_values(), build_graph_with_node_values(5)], "a"
    ).tolist() == [[5]]


@pytest.mark.parametrize("weight", [float("nan"), float("inf"), -1, "heavy", None, [1, 2]])
def test_an_invalid_weight_names_graph_and_edge(weight):
    with pytest.raises(InvalidInput, match=r"graph 'g': edge \('b', 'c'\)"):
        attributes.extract_weights([build_graph_with_weight(weight)], "w")


@pytest.mark.parametrize("second", [[1], [1, float("nan")], "text"])
def test_ragged_or_invalid_features_name_graph_and_node(second):
    with pytest.raises(InvalidInput, match="graph 'g': node 'n1'"):
        attributes.extract_features([build_graph_with_node_values([1, 2], second)], "a")


def test_a_node_without_the_label_is_named():
    graph = nx.path_graph(["ann", "bo"])
    graph.nodes["ann"]["kind"] = 1
    with pytest.raises(InvalidInput, match="node 'bo' has no 'kind'"):
        attributes.hash_labels([Graph.from_networkx(graph, "g")], "node", "kind")
