"""Links between near graphs, and the connected components that they form."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from indexer.kernels import Array


class Links(NamedTuple):
    """Pairs of indices into a `GraphSet`, with their distances."""

    sources: Array
    targets: Array
    distances: Array

    def select(self, selector: Array) -> Links:
        return Links(self.sources[selector], self.targets[selector], self.distances[selector])


def concatenate_links(parts: Iterable[Links]) -> Links:
    empty = Links(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))
    return Links(*map(np.concatenate, zip(empty, *parts, strict=True)))


class LinkForest:
    """A minimum spanning forest, which at every threshold has the same components as all the links."""

    def __init__(self, graph_count: int, links: Links) -> None:
        self._shape = graph_count, graph_count
        links = links.select(links.distances.argsort(kind="stable"))
        # SciPy would add up repeated links, and drop those of weight 0, so the weights are ranks from 1.
        _, firsts = np.unique(links.sources.astype(np.int64) * graph_count + links.targets, return_index=True)
        ranks = coo_array((firsts + 1.0, (links.sources[firsts], links.targets[firsts])), self._shape)
        self._links = links.select(minimum_spanning_tree(ranks).data.astype(np.int64) - 1)
        self.distances = self._links.distances
        """The thresholds at which components merge."""

    def label_components(self, max_distance: float) -> Array:
        """Return each graph's component, numbered from 0 in order of their first graphs."""
        sources, targets, _ = self._links.select(self._links.distances <= max_distance)
        adjacency = coo_array((np.ones(len(sources)), (sources, targets)), self._shape)
        labels: Array = connected_components(adjacency, directed=False)[1]
        return labels

    def lower_threshold(self, max_distance: float, is_acceptable: Callable[[Array], bool]) -> float:
        """Return `max_distance` if its components are acceptable. Otherwise bisect the shorter links'
        distances for a threshold whose components are, and return 0 if none is found."""
        if is_acceptable(self.label_components(max_distance)):
            return max_distance
        thresholds = np.unique(np.append(0.0, self.distances[self.distances < max_distance])).tolist()
        low, high = 0, len(thresholds)
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (
                (middle, high) if is_acceptable(self.label_components(thresholds[middle])) else (low, middle)
            )
        return float(thresholds[low])
