"""Seeded graphs for tests."""

import random

import networkx as nx

GENERATOR_BY_CLASS = {
    "ring": lambda n, seed: nx.newman_watts_strogatz_graph(n, 2, 0.1, seed=seed),
    "tree": lambda n, seed: nx.random_labeled_tree(n, seed=seed),
    "dense": lambda n, seed: nx.gnp_random_graph(n, 0.6, seed=seed),
    "mesh": lambda n, seed: nx.convert_node_labels_to_integers(
        nx.triangular_lattice_graph(2 + seed % 2, n // 2)
    ),
}


def generate_mixed_graphs(count, seed=0, prefix="g"):
    """Return graphs of four kinds by id, with the metadata `class` and `number`, and a label on each node."""
    rng, graphs = random.Random(seed), {}
    for number in range(count):
        kind = list(GENERATOR_BY_CLASS)[number % len(GENERATOR_BY_CLASS)]
        graph = nx.Graph(GENERATOR_BY_CLASS[kind](rng.randint(8, 18), rng.randrange(10**6)).edges)
        graph.graph.update({"class": kind, "number": number})
        nx.set_node_attributes(graph, {node: rng.choice("CCCNO") for node in graph}, "element")
        graphs[f"{prefix}{number:04}"] = graph
    return graphs


def renumber_nodes(graph, seed=0):
    """Return a copy with other node ids, and its nodes and edges in another order."""
    rng = random.Random(seed)
    nodes, edges = list(graph), list(graph.edges(data=True))
    rng.shuffle(nodes)
    rng.shuffle(edges)
    new_ids = {node: f"n{position}" for position, node in enumerate(nodes)}
    copy = type(graph)(**graph.graph)
    copy.add_nodes_from((new_ids[node], graph.nodes[node]) for node in nodes)
    copy.add_edges_from((new_ids[u], new_ids[v], data) for u, v, data in edges)
    return copy


def copy_with_metadata(graph=None, **metadata):
    graph = nx.path_graph(3) if graph is None else graph.copy()
    graph.graph = metadata
    return graph


def get_ranking(hits):
    return [(hit.id, hit.distance) for hit in hits]
