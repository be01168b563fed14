"""Small graphs with every kind of attribute, and their canonical batches."""

import random

import networkx as nx
from hypothesis import strategies as st

from indexer.graph.canonical import canonicalise
from indexer.graph.graph import Graph
from indexer.graph.settings import Settings
from indexer.graph.simplify import simplify_graphs


def build_batch(graphs, **settings):
    return canonicalise(
        simplify_graphs([Graph.from_networkx(graph, "id") for graph in graphs], Settings(**settings))
    )


@st.composite
def attributed_graphs(draw, max_nodes, directed=False):
    """Nodes have `label` and `x`, edges `label` and `weight`, of so few values that symmetry is common."""
    rng = random.Random(draw(st.integers(0, 2**32)))
    graph = nx.gnp_random_graph(rng.randint(0, max_nodes), rng.random(), rng, directed)
    rarity = rng.choice([0, 0.1, 0.5])
    for _, data in graph.nodes(data=True):
        data.update(label=int(rng.random() < rarity), x=[1.0, float(rng.random() < rarity)])
    for *_, data in graph.edges(data=True):
        data.update(label=int(rng.random() < rarity), weight=1 + (rng.random() < rarity))
    return graph
