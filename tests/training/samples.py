import networkx as nx
import numpy as np


def generate_classified_graphs(count, seed=0):
    """Return directed trees by id. `class` sets the difference of two features, and all else is noise."""
    rng, graphs = np.random.default_rng(seed), {}
    for number in range(count):
        graph = nx.DiGraph(
            nx.random_labeled_tree(int(rng.integers(5, 10)), seed=int(rng.integers(10**6))).edges
        )
        graph.graph["class"] = number % 3
        features = rng.normal(size=(len(graph), 4)) * [0.1, 1, 1, 1] + rng.normal(size=4) * [0, 1, 1, 1]
        features[:, 0] += features[:, 1] + 0.5 * graph.graph["class"]
        nx.set_node_attributes(graph, dict(zip(graph, features.tolist(), strict=True)), "x")
        graphs[f"g{number:04}"] = graph
    return graphs
