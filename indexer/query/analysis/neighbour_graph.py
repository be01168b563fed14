"""The links from each graph to its nearest neighbours within a threshold, and the default threshold."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from indexer.kernels import Array
from indexer.query.analysis.graph_set import GraphSet
from indexer.query.analysis.links import LinkForest, Links, concatenate_links
from indexer.query.analysis.plans import CLUSTER_OPTIONS

NEIGHBOUR_COUNT = 16

_MAX_COMPONENT_FRACTION = 0.5
_FENCE_WIDTH = 1.5  # Tukey's, in interquartile ranges
_SAMPLE_SIZE, _MIN_SAMPLED_GRAPHS = 200, 1_000
_CUTOFF_QUANTILE = 0.9

type SelfJoin = Callable[..., pa.RecordBatchReader]
"""`Index.neighbours`, on the analysed snapshot."""


def link_neighbours(graphs: GraphSet, self_join: SelfJoin) -> tuple[Links, float]:
    """Return the links within the options' `max_distance` or else the default one, and that threshold."""

    def find_links(cutoff: float | None) -> Links:
        options = {name: getattr(graphs.options, name) for name in CLUSTER_OPTIONS} | {"max_distance": cutoff}
        return concatenate_links(
            Links(
                graphs.find_indices(rows["query"]),
                graphs.find_indices(rows["id"]),
                rows["distance"].to_numpy(),
            )
            for rows in self_join(k=NEIGHBOUR_COUNT, **options)
        )

    if (threshold := graphs.options.max_distance) is not None:
        return find_links(threshold), float(threshold)
    # A search with a cutoff is several times faster, and longer links matter only if there is no giant yet.
    if (cutoff := _estimate_cutoff(graphs)) is not None:
        links = find_links(cutoff)
        threshold = LinkForest(len(graphs), links).lower_threshold(cutoff, _has_no_giant)
    if threshold is None or threshold == cutoff:
        links = find_links(None)
        threshold = _choose_threshold(len(graphs), links)
    return links.select(links.distances <= threshold), threshold


def _estimate_cutoff(graphs: GraphSet) -> float | None:
    """Return a distance within which most graphs have a neighbour, or None if a cutoff would not pay."""
    if len(graphs) < _MIN_SAMPLED_GRAPHS or not graphs.method.has_adaptive_shortlist:
        return None
    ids = graphs.ids.take(np.random.default_rng(0).choice(len(graphs), _SAMPLE_SIZE, replace=False))
    options = replace(graphs.options, k=NEIGHBOUR_COUNT + 1)
    results = graphs.runner.search_graphs(ids.to_pylist(), options)
    nearest = [next(hit.distance for hit in hits if hit.distance) for hits in results if hits[-1].distance]
    return (
        min(float(np.quantile(nearest, _CUTOFF_QUANTILE)), _compute_fence(np.array(nearest)))
        if nearest
        else None
    )


def _choose_threshold(graph_count: int, links: Links) -> float:
    """Return the largest threshold without a giant component, unless the graphs form separate groups.

    They do if it is above the ordinary distances of nearest neighbours, copies excepted. The threshold is
    then the middle of the widest interval between those two values in which no components merge.
    """
    nearest, distinct = np.full(graph_count, np.inf), links.select(links.distances > 0)
    np.minimum.at(nearest, distinct.sources, distinct.distances)
    if not len(nearest := nearest[np.isfinite(nearest)]):
        return 0.0
    forest, fence, longest = (
        LinkForest(graph_count, links),
        _compute_fence(nearest),
        float(links.distances.max()),
    )
    limit = forest.lower_threshold(longest, _has_no_giant)
    merges = np.unique(np.append(forest.distances, longest))
    merges = merges[: merges.searchsorted(limit, "right") + 1]  # up to the one that forms a giant
    if len(ends := np.append(fence, merges[merges > fence])) == 1:
        return limit
    widest = np.diff(ends).argmax()
    return float(ends[widest : widest + 2].mean())


def _compute_fence(distances: Array) -> float:
    """Return the distance above which one is an outlier."""
    low, high = np.quantile(distances, [0.25, 0.75])
    return float(high + _FENCE_WIDTH * (high - low))


def _has_no_giant(component_labels: Array) -> bool:
    return bool(np.bincount(component_labels).max() <= _MAX_COMPONENT_FRACTION * len(component_labels))
