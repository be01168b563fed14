import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from indexer import Graph
from indexer.report.layout import MAX_DRAWN_EDGES, MAX_LAID_OUT_NODES, compute_layout


def lay_out_graph(graph, anchors=None):
    return compute_layout(Graph.from_networkx(graph, "g"), anchors)


@pytest.mark.parametrize(
    "attributes", [lambda x, y: {"xy": [x, y]}, lambda x, y: {"pos": (x, y)}, lambda x, y: {"x": x, "y": y}]
)
def test_coordinates_are_only_shifted_and_scaled(attributes):
    graph = nx.path_graph(3)
    nx.set_node_attributes(graph, {0: attributes(10, 0), 1: attributes(14, 1), 2: attributes(12, 2)})
    assert lay_out_graph(graph).points.tolist() == [[-1, -0.5], [1, 0], [0, 0.5]]


@pytest.mark.parametrize("value", [[0, 1], [np.nan, 1], [1, 2, 3], "left", None, {"x": 1}])
def test_invalid_coordinates_are_ignored(value):
    graph = nx.cycle_graph(6)
    nx.set_node_attributes(graph, dict.fromkeys(graph, value), "xy")
    assert np.array_equal(lay_out_graph(graph).points, lay_out_graph(nx.cycle_graph(6)).points)


def test_cycles_joined_by_a_bridge_unfold():
    graph = nx.disjoint_union(nx.cycle_graph(6), nx.cycle_graph(6))
    graph.add_edges_from([(0, 6), (3, 12), (12, 13), (12, 14), (9, 15)])
    layout = lay_out_graph(graph)
    lengths = np.linalg.norm(np.diff(layout.points[layout.edges], axis=1), axis=2)
    assert pdist(layout.points).min() > 0.75 * lengths.max()


@pytest.mark.parametrize("graph", [nx.empty_graph(n) for n in (2, 5)] + [nx.star_graph(9), nx.path_graph(4)])
def test_no_two_nodes_share_a_position(graph):
    assert pdist(lay_out_graph(graph).points).min() > 0.2


def test_renumbered_copy_is_aligned_with_its_anchors():
    tree = nx.random_labeled_tree(20, seed=1)
    anchors = lay_out_graph(tree).points[:, ::-1]
    copy = nx.empty_graph(20)
    copy.add_edges_from((19 - a, 19 - b) for a, b in tree.edges)
    points = lay_out_graph(copy, {19 - node: anchors[node] for node in range(20)}).points
    assert (
        np.abs(points[::-1] - anchors).mean()
        < 0.2 * np.abs(lay_out_graph(copy).points[::-1] - anchors).mean()
    )


@pytest.mark.parametrize("build_graph", [lambda: nx.star_graph(20_000), lambda: nx.complete_graph(200)])
def test_large_graph_is_drawn_as_a_bounded_subgraph(build_graph):
    layout = lay_out_graph(graph := build_graph())
    assert (
        not layout.is_complete
        and 0 < len(layout.edges) <= MAX_DRAWN_EDGES
        and len(layout.nodes) <= MAX_LAID_OUT_NODES
    )
    assert all(graph.has_edge(*edge) for edge in layout.nodes[layout.edges].tolist())
