"""The default distance: a weighted sum of three terms, whose weights are part of the frame.

They are the assignment distance of the node vectors, the rarity distance and, in a trained frame, the squared
distance of the graphs' learned vectors. The last two are cheap, so they are computed first, and let the
assignment solver skip most rows.
"""

from typing import Protocol

import numpy as np

from indexer.embedding.frame import Frame
from indexer.embedding.rarity import compute_rarity_distances
from indexer.embedding.signatures import compute_learned_distances
from indexer.graph.batch import Ragged
from indexer.kernels import Array
from indexer.matching.assignment import compute_assignment_distances

_RELATIVE_MARGIN = 1e-12  # keeps a tie with the cutoff from being lost when the cutoff is rescaled


class EmbeddedGraphs(Protocol):
    @property
    def vectors(self) -> Ragged: ...
    @property
    def signatures(self) -> Array: ...


def compute_frame_distances(
    frame: Frame,
    queries: EmbeddedGraphs,
    query: int,
    stored: EmbeddedGraphs,
    rows: Array,
    k: int = 0,
    cutoff: float = np.inf,
) -> Array:
    """Return the distance from the graph at index `query` of `queries` to each graph in `rows` of `stored`.

    A distance strictly above `cutoff`, or above the k-th least where k > 0, may be returned as infinity.
    """
    scale, rarity_weight, learned_weight = frame.distance_weights.tolist()
    records, base_costs = queries.vectors.get_values(query), np.zeros(len(rows))
    if rarity_weight:
        rarity = compute_rarity_distances(records, stored.vectors, rows, frame.colour_weights)
        base_costs += rarity_weight / scale * rarity
    if learned_weight:
        learned = compute_learned_distances(queries.signatures[query], stored.signatures, rows)
        base_costs += learned_weight / scale * learned
    cutoff = cutoff / scale * (1 + _RELATIVE_MARGIN)
    distances = compute_assignment_distances(records, stored.vectors, rows, k, cutoff, base_costs)
    distances *= scale
    return distances


def normalise_distance_weights(rarity_weight: float, learned_weight: float = 0.0) -> Array:
    """Return `Frame.distance_weights` for weights relative to the assignment distance's, scaled so that
    the sum keeps that distance's range of 0 to about 2. The rarity distance is at most 1."""
    return np.divide([1, rarity_weight, learned_weight], 1 + rarity_weight / 2 + learned_weight)
