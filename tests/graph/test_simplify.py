import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.errors import InvalidInput
from indexer.graph.canonical import canonicalise
from indexer.graph.graph import Graph
from indexer.graph.settings import Settings
from indexer.graph.simplify import simplify_graphs

rows = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(0, 3)), max_size=12)


def build_graph(rows, **kind):
    edges = np.array([row[:2] for row in rows], np.int32).reshape(-1, 2)
    return Graph("g", 5, edges, edge_attributes={"w": [row[2] for row in rows]}, **kind)


def build_matrices(batch, slots):
    result = np.zeros((len(batch.node_labels), 5), slots.dtype)
    result[np.arange(len(result)).repeat(np.diff(batch.slot_offsets)), batch.neighbours] = slots
    return result.reshape(-1, 5, 5)


@given(st.lists(st.tuples(rows, st.booleans(), st.booleans()), min_size=1, max_size=3))
def test_weights_are_those_of_the_simple_undirected_graph(cases):
    graphs = [
        build_graph(rows, directed=directed, multigraph=multigraph) for rows, directed, multigraph in cases
    ]
    batch = simplify_graphs(graphs, Settings(edge_weight="w"))
    for actual, (edges, directed, multigraph) in zip(
        build_matrices(batch, batch.weights), cases, strict=True
    ):
        expected = np.zeros((5, 5))
        for u, v, weight in edges:
            cell = (u, v) if directed else (min(u, v), max(u, v))
            expected[cell] = expected[cell] + weight if multigraph else max(expected[cell], weight)
        np.fill_diagonal(expected, 0)
        assert np.array_equal(actual, np.maximum(expected, expected.T))
    assert (batch.weights > 0).all()


@given(rows)
def test_a_directed_collection_keeps_the_arcs(edges):
    batch = simplify_graphs([build_graph(edges, directed=True)], Settings(directed=True))
    arcs = nx.DiGraph([(u, v) for u, v, _ in edges if u != v])
    assert set(map(tuple, np.argwhere(build_matrices(batch, batch.out_labels)[0]).tolist())) == set(
        arcs.edges
    )
    assert np.array_equal(
        build_matrices(batch, batch.in_labels)[0], build_matrices(batch, batch.out_labels)[0].T
    )


def test_parallel_edges_have_the_set_of_their_labels():
    def merge_labels(*labels):
        return simplify_graphs(
            [build_graph([(0, 1, label) for label in labels])], Settings(edge_label="w")
        ).out_labels[0]

    assert merge_labels(1, 2) == merge_labels(2, 1, 2)
    assert merge_labels(1, 1) == merge_labels(1)
    assert len({merge_labels(1), merge_labels(2), merge_labels(1, 2)}) == 3


def test_loops_have_the_labels_that_edges_would_have():
    loops = build_graph([(1, 1, 1), (3, 3, 1), (3, 3, 2), (0, 1, 2)])
    edges = build_graph([(0, 1, 1), (0, 2, 1), (0, 2, 2)])
    batch = simplify_graphs([edges, loops], Settings(edge_label="w"))
    single, merged = batch.out_labels[:2]
    assert batch.loop_labels.tolist() == [0] * 5 + [0, single, 0, merged, 0]
    canonical = canonicalise(batch)
    assert canonical.loop_labels[5:].tolist() == batch.loop_labels[5 + canonical.positions[5:]].tolist()


def test_a_loop_of_weight_zero_is_no_loop():
    assert not simplify_graphs([build_graph([(1, 1, 0)])], Settings(edge_weight="w")).loop_labels.any()


def test_an_edge_to_a_missing_node_is_refused():
    with pytest.raises(InvalidInput, match="graph 'g' has an edge to a node"):
        simplify_graphs([build_graph([(0, 5, 1)])], Settings())
