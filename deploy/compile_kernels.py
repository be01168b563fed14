"""Use each kind of collection and each method once, which leaves the compiled kernels in numba's cache."""

import importlib.util
import tempfile
from typing import Any

import networkx as nx
import numpy as np

import indexer
from indexer.cli.demo_data import generate_sensor_networks
from indexer.query.options import METHOD_NAMES

ALL_ATTRIBUTES = {"node_label": "label", "node_features": "x", "edge_label": "label", "edge_weight": "weight"}
GRAPH_COUNT = 1_500
"""More than twice a shortlist on one shard, so that the kernels of approximate search run."""


def generate_graph(number: int, directed: bool) -> nx.Graph:
    """Return a small graph, or for 0 one with a hub whose coverage exceeds the size limit."""
    rng = np.random.default_rng(number)
    graph = nx.gnm_random_graph(8 + number % 9, 18, number, directed)
    if not number:
        nx.add_star(graph, range(100))
    graph.graph["class"] = number % 2
    for attributes in graph.nodes.values():
        attributes.update(label=int(rng.integers(3)), x=rng.random(2).tolist())
    for attributes in graph.edges.values():
        attributes.update(label=int(rng.integers(2)), weight=1 + rng.random())
    return graph


def run_all_operations(**settings: Any) -> None:
    graphs = {
        str(number): generate_graph(number, settings.get("directed", False)) for number in range(GRAPH_COUNT)
    }
    with (
        tempfile.TemporaryDirectory() as directory,
        indexer.connect(directory, create=True, shards=1, **settings) as index,
    ):
        index.add(graphs)
        index.upsert({"copy": graphs["1"]})
        for method in METHOD_NAMES:
            index.search(graphs["1"], method=method)
            index.search(graphs["1"], method=method, exact=True, where="nodes < 10")
            index.distance(graphs["0"], graphs["1"], method)
        index.explain(graphs["1"], "2")
        pattern = indexer.Stored("1")
        index.search_subgraph(pattern)
        index.search_supergraph(pattern)
        index.search(pattern, k=1, method="subgraph-edit")
        index.search(graphs["1"], method="edit", max_distance=1)
        index.explain(pattern, "2", "subgraph-edit")
        index.search_examples([graphs["1"]], [graphs["2"]])
        index.select_diverse(3)
        index.cluster_graphs(where="nodes < 10")
        index.split_graphs(where="nodes < 10")
        index.evaluate(sample=4)
        index.duplicates([graphs["1"]], max_edits=1)
        index.sql("SELECT count(*) FROM tensors")
    indexer.saliency(graphs["1"])


def search_molecules() -> None:
    with (
        tempfile.TemporaryDirectory() as directory,
        indexer.connect(directory, create=True) as index,
    ):
        index.add(["NC(=O)c1ccccc1", "CCO"] * 150)  # enough for the compiled SMILES parser
        index.search("CCN")
        index.search_subgraph(indexer.Smarts("[$(C=O)]c"))
        index.search_supergraph("CCOC")
        index.duplicates(max_edits=1, ignore="salts")


def search_trained_frame() -> None:
    with (
        tempfile.TemporaryDirectory() as directory,
        indexer.connect(directory, create=True, node_features="readings") as index,
    ):
        index.add(graphs := list(generate_sensor_networks(300)))
        if not index.train_metric().is_improved:
            raise SystemExit("training kept the old frame, so the kernels of a trained one are not compiled")
        index.search(graphs[0])
        index.search(graphs[0], exact=True)


if __name__ == "__main__":
    if importlib.util.find_spec("rdkit"):
        search_molecules()
    if importlib.util.find_spec("jax"):
        search_trained_frame()
    run_all_operations()
    run_all_operations(directed=True, **ALL_ATTRIBUTES)
