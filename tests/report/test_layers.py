from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

from indexer import Graph
from indexer.report.drawing import Highlights, draw_graph
from indexer.report.layers import compute_layered_layout
from indexer.report.layout import compute_layout


def lay_out_graph(graph):
    return compute_layout(Graph.from_networkx(graph, "g"))


@pytest.mark.parametrize("seed", range(20))
def test_only_edges_on_a_cycle_point_upward_and_no_edge_crosses_a_node(seed):
    graph = nx.gnm_random_graph(14, 6 + seed, seed=seed, directed=True)
    layout = lay_out_graph(graph)
    points = layout.layers.points
    for (source, target), route in zip(layout.edges.tolist(), layout.layers.routes, strict=True):
        assert points[source, 1] < points[target, 1] or nx.has_path(graph, target, source)
        assert np.array_equal(route[[0, -1]], points[[source, target]])
        assert set(np.diff(route[:, 1])) in ({1}, {-1})
        for column, layer in route[1:-1]:
            assert (np.abs(points[points[:, 1] == layer, 0] - column) > 0.5).all()
    for layer in set(points[:, 1]):
        assert (np.diff(np.sort(points[points[:, 1] == layer, 0])) > 0.999).all()


def test_tree_has_no_crossings():
    tree = nx.bfs_tree(nx.random_labeled_tree(40, seed=3), 0)
    layout = lay_out_graph(tree)
    segments = sorted((start[1], start[0], end[0]) for start, end in layout.layers.routes)
    for (layer, start, end), (next_layer, next_start, next_end) in pairwise(segments):
        assert layer != next_layer or start == next_start or end < next_end


@pytest.mark.parametrize("seed", range(10))
def test_initial_columns_select_the_mirror_image(seed):
    edges = np.array(nx.gnm_random_graph(12, 16, seed=seed, directed=True).edges)
    initial_columns = np.random.default_rng(seed).normal(size=12)
    columns = compute_layered_layout(12, edges, initial_columns).points[:, 0]
    assert columns @ (initial_columns - initial_columns.mean()) >= 0


def test_entry_is_on_top_and_nodes_show_their_ids_and_labels():
    graph = nx.DiGraph([("body", "test"), ("test", "body"), ("entry", "test"), ("body", "body")])
    graph.nodes["body"]["kind"] = "call"
    svg = draw_graph(lay_out_graph(graph), Highlights(changes={("body", "body"): "insert"}), "kind")
    texts = sorted(svg.iter("text"), key=lambda text: float(text.get("y")))
    assert [text.text for text in texts] == ["entry", "test", "body call"]
    assert len(svg.findall("path[@class='insert']")) == 1


def test_graph_with_too_many_long_edges_falls_back_to_a_stress_layout():
    layout = lay_out_graph(nx.transitive_closure_dag(nx.path_graph(60, nx.DiGraph)))
    assert layout.layers is None and len(np.unique(layout.points, axis=0)) == 60


@pytest.mark.parametrize("node_count", [0, 1, 3])
def test_directed_graph_without_edges_is_drawn(node_count):
    svg = draw_graph(lay_out_graph(nx.empty_graph(node_count, nx.DiGraph)), Highlights(), None)
    assert len(svg.findall("rect")) == node_count
