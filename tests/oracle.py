"""The coverage method implemented directly with NetworkX, SciPy and pyRiemann.

It is the oracle for the method's definitions and the baseline for speed; it has no size cap,
and takes weights as already scaled to (0, 1].
"""

import networkx as nx
import numpy as np
from pyriemann.geometry.mean import mean_riemann
from pyriemann.geometry.tangentspace import tangent_space
from scipy.linalg import eigh, expm, pinvh
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

RIDGE = 1e-4


def compute_descriptors(coverage: nx.Graph, weight: str | None) -> np.ndarray:
    """Return five spectral descriptors for each node of the coverage, shape (node_count, 5)."""
    node_count = len(coverage)
    if node_count == 1:
        return np.zeros((1, 5))
    adjacency = nx.to_numpy_array(coverage, weight=weight)

    def compute_mean_commute_times(laplacian: np.ndarray) -> np.ndarray:
        kernel = pinvh(laplacian, atol=1e-10)
        diagonal = np.diag(kernel)
        return adjacency.sum() * (diagonal[:, None] + diagonal - 2 * kernel).mean(axis=1) / node_count**2

    laplacian = nx.laplacian_matrix(coverage, weight=weight).toarray().astype(float)
    values, vectors = eigh(laplacian)
    fiedler_space = vectors[:, 1:][:, values[1:] - values[1] < 1e-8 * values[-1]]
    return np.column_stack(
        [
            compute_mean_commute_times(laplacian),
            compute_mean_commute_times(nx.normalized_laplacian_matrix(coverage, weight=weight).toarray()),
            np.sqrt((fiedler_space**2).mean(axis=1)),
            np.abs(eigh(adjacency)[1][:, -1]),
            np.log(np.diag(expm(adjacency)) / node_count**2),
        ]
    )


def compute_population(
    graph: nx.Graph, radius: int, weight: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's descriptor mean, shape (n, 5), and coverage tensor, shape (n, 5, 5)."""
    samples = [compute_descriptors(nx.ego_graph(graph, node, radius), weight) for node in graph]
    tensors = [np.cov(s.T) if len(s) > 1 else np.zeros((5, 5)) for s in samples]
    return np.array([s.mean(axis=0) for s in samples]), np.array(tensors) + RIDGE * np.eye(5)


def lift_tensor(mean: np.ndarray, tensor: np.ndarray) -> np.ndarray:
    """Return the 6x6 SPD matrix of one coverage's mean and tensor."""
    return np.block([[tensor + np.outer(mean, mean), mean[:, None]], [mean, 1.0]])


def compute_henze_penrose(x: np.ndarray, y: np.ndarray) -> float:
    """Return the divergence of two tensor populations, in the tangent space of their union."""
    union = np.concatenate([x, y])
    vectors = tangent_space(union, mean_riemann(union))
    distances = cdist(vectors, vectors)
    representatives, group = np.unique((distances < 1e-6).argmax(axis=1), return_inverse=True)
    group_sizes = np.bincount(group)
    fraction = np.bincount(group[: len(x)], minlength=len(group_sizes)) / group_sizes
    u, v = minimum_spanning_tree(distances[np.ix_(representatives, representatives)]).nonzero()
    within = 2 * group_sizes * fraction * (1 - fraction)
    between = fraction[u] * (1 - fraction[v]) + fraction[v] * (1 - fraction[u])
    return float(1 - (within.sum() + between.sum()) / (len(union) - 1))
