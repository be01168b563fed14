"""Node positions: a structural formula, a graph's own coordinates, layers, or else a stress layout."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import orthogonal_procrustes
from scipy.sparse import csgraph, csr_array
from scipy.spatial.distance import cdist

from indexer.graph.graph import Graph
from indexer.kernels import Array
from indexer.report.layers import LayeredLayout, compute_layered_layout
from indexer.report.molecules import lay_out_molecule

MAX_LAID_OUT_NODES = 300  # Each iteration takes quadratic time.
MAX_NODES_WITH_COORDINATES = 1_500
MAX_DRAWN_EDGES = 4_500
_COORDINATE_ATTRIBUTES = (("xy",), ("pos",), ("position",), ("coords",), ("x", "y"), ("x",))
_ITERATIONS = 150
_INITIAL_DIMENSIONS = 5


class Layout(NamedTuple):
    """The positions of a graph's nodes or, for a large graph, of a connected subgraph's."""

    graph: Graph
    nodes: Array
    """The indices in the graph of the nodes that are drawn."""
    edges: Array
    """Pairs of indices into `nodes`, without loops or repeats, shape (m, 2)."""
    points: Array
    """Within the square from -1 to 1, shape (nodes, 2)."""
    is_complete: bool
    loops: Array
    """The indices into `nodes` of the nodes that have a self-loop."""
    molecule: tuple[Any, Array] | None = None
    """For a structural formula: the RDKit molecule, and its atoms' coordinates in ångströms."""
    layers: LayeredLayout | None = None
    """For a directed graph that is drawn top-down."""

    @property
    def node_ids(self) -> list[Any]:
        ids = self.graph.nodes
        return [ids[node] for node in self.nodes.tolist()]


def compute_layout(graph: Graph, anchors: dict[int, Array] | None = None) -> Layout:
    """Lay a graph out. Without coordinates, it is aligned with `anchors`: target points by node index."""
    molecule = lay_out_molecule(graph) if 0 < graph.node_count <= MAX_LAID_OUT_NODES else None
    coordinates = _find_coordinates(graph)
    nodes, edges = _select_subgraph(
        graph, MAX_LAID_OUT_NODES if coordinates is None else MAX_NODES_WITH_COORDINATES
    )
    is_complete = len(nodes) == graph.node_count and len(edges) <= MAX_DRAWN_EDGES
    anchors = anchors if is_complete else None
    drawn_edges = edges[np.argsort(edges.max(axis=1), kind="stable")[:MAX_DRAWN_EDGES]]
    layers = None
    if molecule:
        molecule = molecule[0], _align_points(molecule[1], anchors)
        points = molecule[1][: graph.node_count]
    elif coordinates is not None:
        points = coordinates[nodes]
    elif graph.directed and len(nodes) and (layers := _lay_out_top_down(len(nodes), drawn_edges, anchors)):
        points = layers.points * (1, -1)
    elif len(nodes) < 2:
        points = np.zeros((len(nodes), 2))
    else:
        points = _compute_stress_layout(_compute_hop_distances(edges, len(nodes)), anchors)
    loops = np.flatnonzero(np.isin(nodes, graph.edges[graph.edges[:, 0] == graph.edges[:, 1]]))
    return Layout(graph, nodes, drawn_edges, _fit_to_square(points), is_complete, loops, molecule, layers)


def _lay_out_top_down(
    node_count: int, edges: Array, anchors: dict[int, Array] | None
) -> LayeredLayout | None:
    initial_columns = np.zeros(node_count)
    for node, (x, _) in (anchors or {}).items():
        initial_columns[node] = x
    return compute_layered_layout(node_count, edges, initial_columns)


def _find_coordinates(graph: Graph) -> Array | None:
    """Return pairs of numbers from a conventional attribute, unless most are equal, as for features."""
    for names in _COORDINATE_ATTRIBUTES:
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            points = np.column_stack([np.array(graph.node_attributes[name], float) for name in names])
            is_valid = points.shape[1] == 2 and (np.abs(points) < 1e150).all()
            if is_valid and 2 * len(np.unique(points, axis=0)) > len(points):
                return points
    return None


def _select_subgraph(graph: Graph, max_nodes: int) -> tuple[Array, Array]:
    """Keep the first nodes of a breadth-first traversal of the largest component."""
    nodes, edges = np.arange(graph.node_count), graph.edges[graph.edges[:, 0] != graph.edges[:, 1]]
    if graph.node_count > max_nodes:
        adjacency = _build_adjacency(edges, graph.node_count)
        components = csgraph.connected_components(adjacency, directed=False)[1]
        start = np.argmax(components == np.bincount(components).argmax())
        nodes = csgraph.breadth_first_order(adjacency, start, directed=False)[0][:max_nodes]
        new_indices = np.full(graph.node_count, -1)
        new_indices[nodes] = np.arange(len(nodes))
        edges = new_indices[edges[(new_indices[edges] >= 0).all(axis=1)]]
    return nodes, np.unique(edges if graph.directed else np.sort(edges), axis=0)


def _build_adjacency(edges: Array, node_count: int) -> csr_array:
    return csr_array((np.ones(len(edges)), tuple(edges.T)), (node_count, node_count))


def _compute_hop_distances(edges: Array, node_count: int) -> Array:
    """Return shortest-path lengths. Pairs in different components get a finite length near the diameter."""
    hops: Array = csgraph.shortest_path(_build_adjacency(edges, node_count), directed=False, unweighted=True)
    is_disconnected = np.isinf(hops)
    hops[is_disconnected] = 1.5 + 0.7 * hops[~is_disconnected].max()
    return hops


def _compute_stress_layout(hops: Array, anchors: dict[int, Array] | None) -> Array:
    """Start from classical scaling and from the anchors, and prefer the latter if its stress is similar."""
    squares = hops**2 - (hops**2).mean(axis=0)
    values, vectors = np.linalg.eigh((squares.mean(axis=1)[:, None] - squares) / 2)
    points, stress = _minimise_stress(
        (vectors * np.sqrt(values.clip(0)))[:, ::-1][:, :_INITIAL_DIMENSIONS], hops
    )
    if not anchors:
        return points
    anchored_nodes, anchor_points = np.array(list(anchors)), np.array(list(anchors.values()))
    anchored_points, anchored_stress = _minimise_stress(
        anchor_points[hops[:, anchored_nodes].argmin(axis=1)] * hops.max() / 2, hops
    )
    return _align_points(anchored_points if anchored_stress <= 1.15 * stress + 0.02 else points, anchors)


def _align_points(points: Array, anchors: dict[int, Array] | None) -> Array:
    """Return `points` rotated or reflected to best fit `anchors`."""
    if not anchors:
        return points
    anchored_nodes, anchor_points = list(anchors), np.array(list(anchors.values()))
    centred = points - points[anchored_nodes].mean(axis=0)
    rotation, _ = orthogonal_procrustes(centred[anchored_nodes], anchor_points - anchor_points.mean(axis=0))
    aligned: Array = centred @ rotation
    return aligned


def _minimise_stress(start: Array, hops: Array) -> tuple[Array, float]:
    """Lower the stress Σ (|xᵢ − xⱼ| / dᵢⱼ − 1)² by majorisation. Return the points and their stress.

    The points start in more dimensions, where a twisted cycle can unfold, and are gradually projected to two.
    """
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    inverse = np.linalg.inv(np.diag(weights.sum(axis=1)) - weights + 1 / len(hops))
    # Noise separates nodes with identical distances, which would otherwise stay coincident.
    points = np.random.default_rng(0).normal(0, 0.05, (len(hops), _INITIAL_DIMENSIONS))
    points[:, : start.shape[1]] += start
    for step in range(_ITERATIONS):
        points[:, 2:] *= max(1 - step / (0.8 * _ITERATIONS), 0) ** 0.5
        lengths = cdist(points, points)
        attraction = weights * hops / lengths.clip(1e-9)
        points = inverse @ (attraction.sum(axis=1)[:, None] * points - attraction @ points)
    return points[:, :2], float((weights * (lengths - hops) ** 2).sum())


def _fit_to_square(points: Array) -> Array:
    if not len(points):
        return points
    centred = points - (points.min(axis=0) + points.max(axis=0)) / 2
    fitted: Array = centred / (np.abs(centred).max() or 1)
    return fitted
