import copy

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.errors import InvalidInput, LimitExceeded
from indexer.graph.graph import MAX_ATTRIBUTES, Graph, rows_to_columns, split_into_parts
from indexer.graph.limits import MAX_NODES, PART_GRAPHS, PART_SIZE
from indexer.graph.table import graphs_to_table, table_to_graphs
from tests.graph.strategies import describe_graph, graphs

NO_EDGES = np.empty((0, 2), np.int32)


@given(st.lists(graphs(), max_size=3))
def test_networkx_graphs_round_trip_through_a_table(input_graphs):
    before = copy.deepcopy(input_graphs)
    table = graphs_to_table([Graph.from_networkx(graph, f"g{i}") for i, graph in enumerate(input_graphs)])
    assert [describe_graph(graph.to_networkx()) for graph in table_to_graphs(table)] == list(
        map(describe_graph, before)
    )
    assert [describe_graph(graph.to_networkx()) for graph in table_to_graphs(table[1:])] == list(
        map(describe_graph, before[1:])
    )
    assert list(map(describe_graph, input_graphs)) == list(map(describe_graph, before))


def test_a_view_of_a_graph_converts_as_its_copy_does():
    view = nx.karate_club_graph().subgraph(range(10)).to_directed(as_view=True)
    assert describe_graph(Graph.from_networkx(view, "a").to_networkx()) == describe_graph(view.copy())


def test_a_value_that_cannot_be_stored_names_its_graph():
    with pytest.raises(InvalidInput, match="graph 'a', metadata"):
        graphs_to_table([Graph("a", 0, NO_EDGES, metadata={"f": print})])


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (Graph("", 0, NO_EDGES), "not empty"),
        (Graph("a" * 2000, 0, NO_EDGES), "longer than"),
        (Graph("a", MAX_NODES + 1, NO_EDGES), "limit is 2,000,000"),
        (Graph("a", 2, NO_EDGES, node_attributes={"x": [1]}), "2 nodes but 1"),
    ],
)
def test_a_malformed_graph_is_refused(graph, message):
    with pytest.raises(InvalidInput, match=message):
        graph.validate()


def test_too_many_distinct_attribute_names_are_refused():
    with pytest.raises(LimitExceeded):
        rows_to_columns([{f"a{i}": 1} for i in range(MAX_ATTRIBUTES + 1)])


def test_parts_are_bounded_in_count_and_size():
    small, large = Graph("a", 1, NO_EDGES), Graph("b", PART_SIZE, NO_EDGES)
    assert [len(part) for part in split_into_parts([small] * (PART_GRAPHS + 1) + [large, small])] == [
        PART_GRAPHS,
        2,
        1,
    ]


def test_an_edge_may_name_its_endpoints_by_equal_numbers_of_another_type():
    graph = nx.empty_graph(3)
    graph.add_edge(0.0, 2.0)
    assert Graph.from_networkx(graph, "g").edges.tolist() == [[0, 2]]
