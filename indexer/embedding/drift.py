"""Measures whether a frame still fits a collection that has grown."""

import numpy as np

from indexer.embedding.distance import compute_frame_distances
from indexer.embedding.embed import Embedding
from indexer.kernels import Array

MAX_DRIFT = 0.01
"""Frames that are fitted on two samples of the same graphs drift by about a third of this at most."""

_QUERY_COUNT = 100
_SHORTLIST_SIZE = 30
_HIT_COUNT = 10


def measure_drift(current: Embedding, refitted: Embedding) -> float:
    """Return how much farther the hits of the current frame are than the refitted one's, as a fraction.

    Both embed the same sample, in which the first graphs serve as queries. The refitted frame measures both.
    """
    totals = np.zeros(2)
    for query in range(min(_QUERY_COUNT, len(current.signatures))):
        for column, embedding in enumerate((current, refitted)):
            rows = _search_sample(embedding, query)
            totals[column] += compute_frame_distances(refitted.frame, refitted, query, refitted, rows).sum()
    return float((totals[0] - totals[1]) / max(totals[1], 1e-9))


def _search_sample(embedding: Embedding, query: int) -> Array:
    signature_distances = np.square(embedding.signatures - embedding.signatures[query]).sum(axis=1)
    rows: Array = signature_distances.argsort(kind="stable")[:_SHORTLIST_SIZE]
    distances = compute_frame_distances(embedding.frame, embedding, query, embedding, rows)
    return rows.take(distances.argsort(kind="stable")[:_HIT_COUNT])
