"""The competing tools, called with networkx graphs."""

import grakel
import netlsd
import networkx as nx
import numpy as np
from scipy.optimize import linear_sum_assignment

from tests import oracle


def convert_to_grakel(graphs: list[nx.Graph]) -> list:
    return list(grakel.graph_from_networkx(graphs, node_labels_tag="label"))


def fit_wl_kernel(graphs: list[nx.Graph], refinements: int = 3) -> grakel.WeisfeilerLehman:
    return grakel.WeisfeilerLehman(n_iter=refinements, normalize=True).fit(convert_to_grakel(graphs))


def search_with_kernel(kernel: grakel.WeisfeilerLehman, query: nx.Graph) -> np.ndarray:
    return np.argpartition(-kernel.transform(convert_to_grakel([query]))[0], 10)[:10]


def compute_heat_trace(graph: nx.Graph) -> np.ndarray:
    return netlsd.heat(nx.to_numpy_array(graph)).astype(np.float32)  # faster than passing the graph


def compute_tensors_in_python(graph: nx.Graph) -> list:
    return [oracle.compute_population(graph, radius) for radius in (1, 2, 3)]


def have_same_label(first: dict, second: dict) -> bool:
    return first["label"] == second["label"]


def compute_networkx_bound(first: nx.Graph, second: nx.Graph) -> float:
    return next(nx.optimize_graph_edit_distance(first, second, node_match=have_same_label))


def compute_bipartite_bound(first: nx.Graph, second: nx.Graph) -> float:
    """Riesen and Bunke's bound: the edits under the best assignment of nodes by label and degree."""
    size = len(first) + len(second)
    adjacency, labels = np.zeros((2, size, size)), np.full((2, size), "", object)
    for side, graph in enumerate((first, second)):
        adjacency[side, : len(graph), : len(graph)] = nx.to_numpy_array(graph, weight=None)
        labels[side, : len(graph)] = [label for _, label in graph.nodes(data="label")]
    relabelled, degrees = labels[0][:, None] != labels[1], adjacency.sum(axis=2)
    rows, columns = linear_sum_assignment(relabelled + np.abs(degrees[0][:, None] - degrees[1]) / 2)
    return (
        relabelled[rows, columns].sum()
        + np.abs(adjacency[0] - adjacency[1][np.ix_(columns, columns)]).sum() / 2
    )
