"""Retrieval tasks on public graph collections, and their scores.

Every graph is a networkx.Graph. A task's `node_data` says what its nodes carry:
nothing ("structure"), a category in `label` ("labels") or a vector in `x` ("attributes").
"""

import io
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np

from scripts.datasets import get_data_path, load_tudataset

SETTINGS = {"structure": {}, "labels": {"node_label": "label"}, "attributes": {"node_features": "x"}}
DATASETS_BY_NODE_DATA = {
    "structure": "MUTAG ENZYMES PROTEINS IMDB-BINARY NCI1 COIL-DEL COIL20-SIFT KIMIA99 Fingerprint",
    "labels": "MUTAG ENZYMES PROTEINS NCI1 MSRC_9 DD",
    "attributes": "ENZYMES COIL-DEL Letter-med Fingerprint",
}
K = 11  # ten neighbours, plus the query itself where it is in the collection
Rankings = Sequence[Sequence[int]]


@dataclass(frozen=True)
class Task:
    goal: str
    node_data: str
    dataset: str
    collection: list[nx.Graph]
    queries: list[nx.Graph]
    score: Callable[[Rankings], float]

    @property
    def track(self) -> str:
        return f"{self.goal}/{self.node_data}"


def load_labelled_dataset(name: str, node_data: str) -> tuple[list[nx.Graph], np.ndarray]:
    """Return a TUDataset's graphs, without loops or other attributes, and their classes."""
    graphs, attribute = [], {"labels": "label", "attributes": "x"}.get(node_data)
    for original in (originals := load_tudataset(name)):
        graph = nx.Graph()
        graph.add_nodes_from(
            (node, {attribute: values[attribute]} if attribute else {})
            for node, values in original.nodes.items()
        )
        graph.add_edges_from((u, v) for u, v in original.edges if u != v)
        graphs.append(graph)
    return graphs, np.array([graph.graph["class"] for graph in originals])


def shuffle_nodes(graph: nx.Graph, rng: np.random.Generator) -> nx.Graph:
    """Return a copy whose nodes are 0..n-1 in random order, so that node order carries no information."""
    nodes = list(graph)
    new_ids = {nodes[old]: new for new, old in enumerate(rng.permutation(len(nodes)))}
    copy = nx.Graph()
    copy.add_nodes_from((new, dict(graph.nodes[old])) for old, new in new_ids.items())
    copy.add_edges_from(sorted(sorted((new_ids[u], new_ids[v])) for u, v in graph.edges))
    return copy


def apply_random_edits(graph: nx.Graph, rng: np.random.Generator) -> nx.Graph:
    """Apply one random edit per 20 edges: drop an edge, close a triangle or drop a node."""
    graph = graph.copy()
    for _ in range(max(1, round(graph.number_of_edges() / 20))):
        edges = list(graph.edges)
        open_pairs = sorted(
            {(u, w) for v in graph for u in graph[v] for w in graph[v] if u < w and w not in graph[u]}
        )
        edit = rng.choice(3, p=[0.45, 0.45, 0.1])
        if edit == 1 and open_pairs:
            graph.add_edge(*open_pairs[rng.integers(len(open_pairs))])
        elif edit == 2 and len(graph) > 4:
            graph.remove_node(list(graph)[rng.integers(len(graph))])
        elif edges:
            graph.remove_edge(*edges[rng.integers(len(edges))])
    return shuffle_nodes(graph, rng)


def generate_class_and_copy_tasks(
    dataset: str, node_data: str, graphs: list[nx.Graph], classes: np.ndarray, seed: int = 0
) -> Iterator[Task]:
    """Yield "same-class" (precision@10) and "near-copy" (the original is ranked first)."""
    rng = np.random.default_rng(seed)
    first_classes = set(np.unique(classes)[:30])
    usable = [i for i, g in enumerate(graphs) if 0 < len(g) <= 150 and classes[i] in first_classes]
    chosen = rng.permutation(usable)[:1200]
    collection, truth = [shuffle_nodes(graphs[i], rng) for i in chosen], classes[chosen]

    def score_precision(rankings: Rankings) -> float:
        others = [[j for j in row if j != i][:10] for i, row in enumerate(rankings)]
        return float(np.mean([np.sum(truth[row] == truth[i]) / 10 for i, row in enumerate(others)]))

    yield Task("same-class", node_data, dataset, collection, collection[:300], score_precision)
    if node_data == "attributes":
        return  # unchanged coordinates would identify the original trivially
    with warnings.catch_warnings(action="ignore"):
        attribute = "label" if node_data == "labels" else None
        hashes = [nx.weisfeiler_lehman_graph_hash(g, node_attr=attribute, iterations=5) for g in collection]

    def score_first_hit(rankings: Rankings) -> float:
        return float(np.mean([hashes[row[0]] == hashes[i] for i, row in enumerate(rankings)]))

    copies = [apply_random_edits(g, rng) for g in collection[:150]]
    yield Task("near-copy", node_data, dataset, collection, copies, score_first_hit)


def create_edit_task(dataset: str, train: list[nx.Graph], test: list[nx.Graph], exact: np.ndarray) -> Task:
    """Precision@10 against exact edit distances, test by train; a tie with the tenth is a hit."""
    rng = np.random.default_rng(0)
    tenth_distances = np.sort(exact, axis=1)[:, 9]

    def score_precision(rankings: Rankings) -> float:
        hits = [np.sum(exact[i, list(row[:10])] <= tenth_distances[i]) for i, row in enumerate(rankings)]
        return float(np.mean(hits) / 10)

    def prepare_graph(graph: nx.Graph) -> nx.Graph:
        stripped = nx.Graph(list(graph.edges))
        stripped.add_nodes_from((v, {"label": t} if t else {}) for v, t in graph.nodes(data="type"))
        return shuffle_nodes(stripped, rng)

    node_data = "labels" if nx.get_node_attributes(train[0], "type") else "structure"
    return Task(
        "edit-distance",
        node_data,
        dataset,
        [*map(prepare_graph, train)],
        [*map(prepare_graph, test)],
        score_precision,
    )


def load_aids_with_distances() -> tuple[list[nx.Graph], np.ndarray]:
    """Return the molecules of AIDS700nef, and the exact edit distances of all to the first 560."""
    with zipfile.ZipFile(get_data_path("ged", "AIDS700nef.zip")) as files:
        graphs = [nx.read_gexf(files.open(name)) for name in files.read("order.txt").decode().split()]
        exact = np.load(io.BytesIO(files.read("ged.npy")))
    for graph in graphs:
        nx.set_node_attributes(graph, dict(graph.nodes(data="type")), "label")
    return graphs, exact


def generate_all_tasks() -> Iterator[Task]:
    for node_data, names in DATASETS_BY_NODE_DATA.items():
        for name in names.split():
            yield from generate_class_and_copy_tasks(name, node_data, *load_labelled_dataset(name, node_data))
    graphs, exact = load_aids_with_distances()
    yield create_edit_task("AIDS700nef", graphs[:560], graphs[560:], exact[560:, :560])
