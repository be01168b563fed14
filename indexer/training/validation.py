"""Scores frames on held-out queries."""

import numpy as np

from indexer.embedding.distance import compute_frame_distances
from indexer.embedding.embed import Embedding
from indexer.embedding.rarity import compute_rarity_distances
from indexer.errors import InvalidInput
from indexer.graph.batch import take_graphs
from indexer.kernels import Array
from indexer.progress import raise_if_cancelled
from indexer.training.examples import Examples, find_relevant_pairs

_MAX_QUERIES = 400
_MAX_GRAPHS = 3_000
_MAX_NODES = 100_000
_MIN_GRAPHS = 100
_MAX_HITS = 10
_POOL_DEPTH = 40
_SIGNIFICANT_Z_SCORE = 1.645  # one-sided, 95%


class ValidationSet:
    """Held-out queries, and the graphs that they search: held-out graphs and as many others as fit.

    Frames are compared on a pool of candidates for each query, to which each frame adds its shortlist.
    """

    def __init__(self, examples: Examples, is_holdout: Array) -> None:
        # Ordering by group keeps held-out groups whole if there are too many held-out graphs.
        holdout, membership = np.flatnonzero(is_holdout), examples.membership
        if not is_holdout[: len(holdout)].all():
            holdout = holdout[np.argsort(membership[holdout].argmax(axis=1), kind="stable")]
        graphs = np.concatenate([holdout, np.flatnonzero(~is_holdout)])[:_MAX_GRAPHS]
        node_totals = np.cumsum(np.diff(examples.batch.node_offsets)[graphs])
        graphs = graphs[: max(np.searchsorted(node_totals, _MAX_NODES), _MIN_GRAPHS)]
        holdout_count = min(len(holdout), len(graphs))
        queries = np.random.default_rng(0).permutation(holdout_count)[:_MAX_QUERIES]
        is_relevant = find_relevant_pairs(membership, graphs[queries], graphs)
        if (has_relevant := is_relevant.any(axis=1)).sum() < 2:
            raise InvalidInput("fewer than 2 held-out graphs have a relevant graph: label more graphs")
        self.batch = take_graphs(examples.batch, graphs)
        self.queries, self._is_relevant = queries[has_relevant], is_relevant[has_relevant]
        self._is_pooled = np.zeros_like(self._is_relevant)

    def extend_pool(self, embedding: Embedding) -> None:
        """Add each query's nearest graphs by signature, and by the rarity distance if the frame has it."""
        signatures, records, frame = embedding.signatures, embedding.vectors, embedding.frame
        rankings = [np.square(signatures).sum(axis=1) - 2 * signatures[self.queries] @ signatures.T]
        if len(frame.colour_weights):
            rows, queries = np.arange(len(signatures)), map(records.get_values, self.queries)
            rankings.append(
                [compute_rarity_distances(q, records, rows, frame.colour_weights) for q in queries]
            )
        for distances in rankings:
            nearest = np.argpartition(distances, min(_POOL_DEPTH, len(signatures) - 1), axis=1)
            np.put_along_axis(self._is_pooled, nearest[:, :_POOL_DEPTH], True, axis=1)
        self._is_pooled[np.arange(len(self.queries)), self.queries] = False

    def compute_precisions(self, embedding: Embedding) -> Array:
        """Return each query's precision, as `TrainingScores` defines it."""
        precisions = []
        for query, is_pooled, is_relevant in zip(
            self.queries, self._is_pooled, self._is_relevant, strict=True
        ):
            raise_if_cancelled()
            rows, k = np.flatnonzero(is_pooled), min(is_relevant.sum(), _MAX_HITS)
            distances = compute_frame_distances(embedding.frame, embedding, query, embedding, rows, k)
            precisions.append(score_top_k(distances, is_relevant[rows], k))
        return np.array(precisions)


def score_top_k(distances: Array, is_relevant: Array, k: int) -> float:
    """Return precision@k. Graphs tied with the kth count by their mean, so that their order earns nothing."""
    kth_distance = np.partition(distances, k - 1)[k - 1]
    nearer, tied = is_relevant[distances < kth_distance], is_relevant[distances == kth_distance]
    return float(nearer.sum() + (k - len(nearer)) * tied.mean()) / k


def is_significant_gain(before: Array, after: Array) -> bool:
    """Apply a paired z-test to the scores of each query."""
    gains = after - before
    return bool(gains.mean() > _SIGNIFICANT_Z_SCORE * gains.std(ddof=1) / np.sqrt(len(gains)))
