"""Graphs and populations for the tests of the coverage mathematics."""

import zipfile

import networkx as nx
import numpy as np
from hypothesis import strategies as st

from indexer.geometry.coverages import compute_coverages
from indexer.geometry.spd import compute_karcher_mean, sum_log_maps
from indexer.graph.graph import Graph
from indexer.graph.settings import Settings
from indexer.graph.simplify import simplify_graphs

seeds = st.integers(0, 2**32 - 1)
random_graphs = st.builds(nx.gnp_random_graph, st.integers(1, 14), st.floats(0.05, 0.95), seeds)


def build_batch(graphs, weight=None):
    return simplify_graphs(
        [Graph.from_networkx(graph, "g") for graph in graphs], Settings(edge_weight=weight)
    )


def compute_node_moments(graphs, radii=(1, 2, 3), max_coverage=64, weight=None, scale=1.0):
    """Return each node's means, shape (n, R, 5), and tensors, shape (n, R, 5, 5)."""
    coverages = compute_coverages(build_batch(graphs, weight), radii, max_coverage, scale)
    return coverages.means[coverages.index], coverages.tensors[coverages.index]


def compute_stack_mean(matrices, counts=None):
    """Return the Karcher mean of a stack (n, d, d), with each matrix weighted by its count."""
    fractions = np.full(len(matrices), 1 / len(matrices)) if counts is None else counts / counts.sum()
    return compute_karcher_mean(lambda base: sum_log_maps(matrices, fractions, base), matrices.shape[-1])


def add_weights(graph, weights):
    copy = graph.copy()
    nx.set_edge_attributes(copy, dict(zip(graph.edges, map(float, weights), strict=False)), "w")
    return copy


def shuffle_nodes(graph, seed):
    """Return the graph with its nodes listed in another order, and that order."""
    order = np.random.default_rng(seed).permutation(len(graph))
    nodes, copy = list(graph), nx.Graph()
    copy.add_nodes_from(nodes[i] for i in order)
    copy.add_edges_from(graph.edges(data=True))
    return copy, order


def read_tudataset(data, name):
    with zipfile.ZipFile(data / "tu" / f"{name}.zip") as archive:
        edges, graph_numbers = (
            np.loadtxt(archive.open(member), int, delimiter=",")
            for suffix in ("_A.txt", "_graph_indicator.txt")
            for member in archive.namelist()
            if member.endswith(suffix)
        )
    graphs = [nx.Graph() for _ in range(graph_numbers.max())]
    for u, v in edges.tolist():
        graphs[graph_numbers[u - 1] - 1].add_edge(u, v)
    return graphs
