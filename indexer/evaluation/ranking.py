"""Scores of one ranking. Each is the mean over all orders of tied graphs, so ids do not affect it."""

from typing import NamedTuple

import numpy as np

from indexer.kernels import Array


class RankingScores(NamedTuple):
    precision: float
    recall: float
    """The fraction of the relevant graphs that are among the first k."""
    reciprocal_rank: float
    """1 over the rank of the first relevant graph."""
    average_precision: float
    recall_curve: Array
    """The fraction of the relevant graphs among the first r, for r from 1 to all."""


def score_ranking(keys: Array, is_relevant: Array, k: int, relevant_count: int) -> RankingScores:
    """Score graphs ordered by the rows of `keys`, shape (keys, graphs), of which some must be relevant.

    `relevant_count` includes relevant graphs that are not ranked. The expected values under ties are
    McSherry and Najork's.
    """
    order = np.lexsort(keys[::-1])
    keys, ranks = keys[:, order], np.arange(1, len(order) + 1)
    tie_starts = np.flatnonzero(np.r_[True, (keys[:, 1:] != keys[:, :-1]).any(axis=0)])
    tie_sizes = np.diff(tie_starts, append=len(order))
    counts = np.add.reduceat(is_relevant[order].astype(float), tie_starts)
    probabilities = np.repeat(counts / tie_sizes, tie_sizes)
    cumulative = np.cumsum(probabilities)
    in_earlier_ties = np.repeat(np.cumsum(counts) - counts, tie_sizes)
    in_same_tie = (ranks - 1 - np.repeat(tie_starts, tie_sizes)) * np.repeat(
        (counts - 1) / np.maximum(tie_sizes - 1, 1), tie_sizes
    )
    precision_sum = (probabilities * (in_earlier_ties + in_same_tie + 1) / ranks).sum()
    k, first = min(k, len(order)), (counts > 0).argmax()
    return RankingScores(
        precision=float(cumulative[k - 1] / k),
        recall=float(cumulative[k - 1] / relevant_count),
        reciprocal_rank=_compute_reciprocal_rank(tie_starts[first], tie_sizes[first], int(counts[first])),
        average_precision=float(precision_sum / relevant_count),
        recall_curve=cumulative / relevant_count,
    )


def compute_shortlist_recall(hit_distances: list[float], all_distances: Array, k: int) -> float:
    """Return the fraction of the k nearest that a fast search found. A tie with the kth counts as found."""
    k = min(k, len(all_distances))
    kth_distance = np.partition(all_distances, k - 1)[k - 1]
    return float(sum(distance <= kth_distance for distance in hit_distances[:k]) / k)


def _compute_reciprocal_rank(tie_start: int, tie_size: int, relevant_count: int) -> float:
    """Return the expected reciprocal rank, given the first tie that has relevant graphs."""
    positions = np.arange(tie_size - relevant_count + 1)
    hazards = relevant_count / (tie_size - positions)  # of being relevant, if no earlier graph is
    survivals = np.cumprod(np.r_[1, 1 - hazards[:-1]])
    return float((hazards * survivals / (tie_start + positions + 1)).sum())
