"""A split into training and test graphs that keeps near graphs on one side.

Clusters alone would leak, as neighbours often belong to different ones. So the units of a split are the
connected components of the clustering's links, each a union of clusters.
"""

import numpy as np
import pyarrow as pa

from indexer.errors import InvalidInput
from indexer.kernels import Array
from indexer.query.analysis.clusters import compute_clustering
from indexer.query.analysis.graph_set import GraphSet
from indexer.query.analysis.links import LinkForest
from indexer.query.analysis.neighbour_graph import SelfJoin
from indexer.query.analysis.tables import SPLIT_SCHEMA, build_result_table

_RANDOM_ORDER_COUNT = 8
_SIZE_TOLERANCE = 0.25  # of the smaller side


def split_graphs(graphs: GraphSet, self_join: SelfJoin, test_fraction: float, seed: int) -> pa.Table:
    graph_count = len(graphs)
    if graph_count < 2:
        raise InvalidInput(f"a split requires at least 2 graphs, not {graph_count}")
    test_count = min(max(round(test_fraction * graph_count), 1), graph_count - 1)
    smaller_count = min(test_count, graph_count - test_count)

    def choose_test_graphs(labels: Array) -> Array:
        is_chosen = _pack_components(np.bincount(labels), smaller_count, seed)[labels]
        return is_chosen if smaller_count == test_count else ~is_chosen

    def is_balanced(labels: Array) -> bool:
        error = abs(np.count_nonzero(choose_test_graphs(labels)) - test_count)
        has_giant = np.bincount(labels).max() > graph_count - smaller_count
        return bool(error <= _SIZE_TOLERANCE * smaller_count and not has_giant)

    clustering = compute_clustering(graphs, self_join)
    forest = LinkForest(graph_count, clustering.links)
    max_distance = forest.lower_threshold(clustering.max_distance, is_balanced)
    if not (labels := forest.label_components(max_distance)).any():
        raise InvalidInput(
            f"all {graph_count:,} graphs are at distance 0, so any split would separate copies"
        )
    names = pa.array(["train", "test"]).take(choose_test_graphs(labels).astype(np.int8))
    return build_result_table([graphs.ids, names], SPLIT_SCHEMA, max_distance)


def _pack_components(sizes: Array, target_count: int, seed: int) -> Array:
    """Choose components, at least one, whose sizes add up to about `target_count`.

    A random order may fill the side with small components that leave no room for a large one that it needs,
    so the order by size is the last resort.
    """
    best_error, best = np.inf, np.empty(0, np.bool_)
    rng = np.random.default_rng(seed)
    for attempt in range(_RANDOM_ORDER_COUNT + 1):
        is_random = attempt < _RANDOM_ORDER_COUNT
        order = rng.permutation(len(sizes)) if is_random else np.argsort(-sizes, kind="stable")
        is_chosen, remaining = np.zeros(len(sizes), np.bool_), target_count
        for component, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
            if size <= remaining:
                is_chosen[component], remaining = True, remaining - size
        smallest = np.where(is_chosen, np.inf, sizes).argmin()
        if sizes[smallest] < 2 * remaining or not is_chosen.any():
            is_chosen[smallest], remaining = True, remaining - sizes[smallest]
        if abs(remaining) < best_error:
            best_error, best = abs(remaining), is_chosen
        if not best_error:
            break
    return best
