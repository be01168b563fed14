"""Functions that need no collection. Each takes the settings of `connect` that apply to it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from indexer.formats import as_graph
from indexer.geometry import saliency as harris
from indexer.geometry.coverages import compute_coverages
from indexer.graph.canonical import canonicalise
from indexer.graph.graph import Graph
from indexer.graph.settings import Settings
from indexer.graph.simplify import simplify_graphs
from indexer.kernels import Array
from indexer.query import pairs
from indexer.query.options import DEFAULT_METHOD, SearchOptions
from indexer.store.manifest import Manifest
from indexer.writes.options import CollectionOptions
from indexer.writes.statistics import collect_statistics, infer_settings

HISTORY_RADII = (1, 2, 3, 4, 5, 6)


class Saliency(NamedTuple):
    nodes: list[Any]
    radii: tuple[int, ...]
    values: Array
    """Shape (nodes, radii)."""
    optimal_radii: Array
    """Shape (nodes,)."""


def distance(
    a: Any,
    b: Any,
    method: str = DEFAULT_METHOD,
    *,
    resize: str | int | None = None,
    radius: str | int | None = None,
    **settings: Any,
) -> float:
    """Return the distance of two graphs in the built-in frame."""
    first, second = as_graph(a, "a"), as_graph(b, "b")
    if isinstance(radius, int) and settings.get("radii") is None and radius not in Settings().radii:
        settings["radii"] = (radius,)
    options = SearchOptions(method=method, resize=resize, radius=radius)
    manifest = Manifest(infer_collection_settings([first, second], **settings))
    return float(pairs.compute_distance_matrix([first], [second], manifest, options)[0, 0])


def infer_collection_settings(graphs: Sequence[Graph], **settings: Any) -> Settings:
    """Return the settings that a collection of these graphs would have."""
    requested = CollectionOptions.from_keywords(**settings).build_initial_manifest()
    return infer_settings(
        requested.settings,
        requested.pending_settings,
        [collect_statistics(graphs, requested.pending_settings)],
    )


def coverage_tensors(
    graph: Any, radius: int = 2, *, edge_weight: str | None = None, max_coverage: int = 64
) -> Array:
    """Return each node's tensor, shape (n, 5, 5), in the graph's own node order."""
    return node_histories(graph, (radius,), edge_weight=edge_weight, max_coverage=max_coverage)[:, 0]


def node_histories(
    graph: Any,
    radii: Sequence[int] = HISTORY_RADII,
    *,
    edge_weight: str | None = None,
    max_coverage: int = 64,
) -> Array:
    """Return each node's tensor at each radius, shape (n, radii, 5, 5). Weights are scaled to 1 at most."""
    settings = Settings(edge_weight=edge_weight, radii=tuple(radii), max_coverage=max_coverage)
    (converted := as_graph(graph)).validate()
    batch = canonicalise(simplify_graphs([converted], settings))
    coverages = compute_coverages(batch, settings.radii, max_coverage, float(batch.weights.max(initial=1)))
    histories: Array = coverages.tensors[coverages.index[np.argsort(batch.positions)]]
    return histories


def saliency(
    graph: Any,
    radii: Sequence[int] = HISTORY_RADII,
    *,
    edge_weight: str | None = None,
    max_coverage: int = 256,
) -> Saliency:
    """Return how salient each node is at each radius, and the radius that suits it best."""
    converted = as_graph(graph)
    histories = node_histories(converted, radii, edge_weight=edge_weight, max_coverage=max_coverage)
    optimal = np.array(radii)[harris.find_optimal_radii(histories, radii)]
    return Saliency(list(converted.nodes), tuple(radii), harris.compute_saliency(histories, radii), optimal)
