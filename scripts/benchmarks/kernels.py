"""The peers of the retrieval tasks, as kernel matrices, each with its default settings."""

import importlib
import importlib.util
import sys
import types
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import grakel
import netlsd
import networkx as nx
import numpy as np
import scipy.sparse


def import_karateclub_embedder(module: str, name: str) -> type:
    """Import one embedder without the package's __init__, which needs an old SciPy."""
    if "karateclub" not in sys.modules:
        root = Path(importlib.util.find_spec("karateclub").origin).parent
        for package, directory in (
            ("karateclub", root),
            ("karateclub.graph_embedding", root / "graph_embedding"),
        ):
            sys.modules[package] = types.ModuleType(package)
            sys.modules[package].__path__ = [str(directory)]
    return getattr(importlib.import_module(f"karateclub.graph_embedding.{module}"), name)


def compute_gram_matrix(vectors: Iterable) -> np.ndarray:
    matrix = np.array(list(vectors), dtype=float)
    return matrix @ matrix.T


def compute_peer_kernels(graphs: list[nx.Graph], node_data: str) -> Iterator[tuple[str, np.ndarray]]:
    yield "netlsd", compute_gram_matrix(netlsd.heat(nx.to_numpy_array(graph)) for graph in graphs)
    yield (
        "netlsd, unnormalised",
        compute_gram_matrix(netlsd.heat(nx.to_numpy_array(graph), normalization=None) for graph in graphs),
    )
    for module, name in (("feathergraph", "FeatherGraph"), ("ldp", "LDP"), ("fgsd", "FGSD")):
        model = import_karateclub_embedder(module, name)()
        model.fit([graph.copy() for graph in graphs])
        yield f"karateclub {name}", compute_gram_matrix(model.get_embedding())

    def get_node_values(graph: nx.Graph) -> dict:
        return dict(
            graph.degree
            if node_data == "structure"
            else graph.nodes(data="label" if node_data == "labels" else "x")
        )

    inputs = [grakel.Graph(nx.to_numpy_array(graph), node_labels=get_node_values(graph)) for graph in graphs]
    if node_data == "attributes":
        yield (
            "mean of attributes",
            compute_gram_matrix(np.mean(list(get_node_values(graph).values()), axis=0) for graph in graphs),
        )
        matrices = {"grakel PropagationAttr": grakel.PropagationAttr(random_state=0).fit_transform(inputs)}
    else:
        matrices = {
            "grakel WL": grakel.WeisfeilerLehman(n_iter=3).fit_transform(inputs),
            "WL optimal assignment": compute_wl_assignment_kernel(
                graphs, [get_node_values(graph) for graph in graphs]
            ),
        }
    for name, kernel in matrices.items():
        norms = np.sqrt(np.diag(kernel))
        yield name, kernel.astype(float)
        yield f"{name}, normalised", kernel / norms / norms[:, None]


def compute_wl_assignment_kernel(graphs: list[nx.Graph], labels: list[dict]) -> np.ndarray:
    """Kriege et al.'s kernel, as the intersection of colour histograms over three refinements."""
    columns: dict = {}
    cells = []
    for row, (graph, colour) in enumerate(zip(graphs, labels, strict=True)):
        for depth in range(4):
            for value, count in Counter(colour.values()).items():
                cells += [(row, columns.setdefault((depth, value, i), len(columns))) for i in range(count)]
            colour = {v: hash((colour[v], *sorted(colour[u] for u in graph[v]))) for v in graph}
    unary = scipy.sparse.csr_array((np.ones(len(cells)), tuple(np.array(cells).T)))
    return (unary @ unary.T).toarray()
