from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from indexer.evaluation.ranking import compute_shortlist_recall, score_ranking
from indexer.evaluation.results import Estimate


@given(st.lists(st.tuples(st.integers(0, 2), st.booleans()), min_size=1, max_size=5), st.integers(1, 5))
def test_tied_scores_equal_the_mean_over_all_orders(graphs, k):
    distances, relevant = map(np.array, zip(*graphs, (1, True), strict=True))
    orders = [
        list(order)
        for order in permutations(range(len(distances)))
        if (np.diff(distances[list(order)]) >= 0).all()
    ]
    cumulative, ranks = np.cumsum(relevant[orders], axis=1), np.arange(1, len(distances) + 1)
    scores = score_ranking(distances[None], relevant, k, relevant.sum())
    assert scores.recall == pytest.approx(relevant[orders][:, :k].sum(axis=1).mean() / relevant.sum())
    assert scores.reciprocal_rank == pytest.approx((1 / (relevant[orders].argmax(axis=1) + 1)).mean())
    assert scores.precision == pytest.approx(relevant[orders][:, :k].mean())
    assert scores.recall_curve == pytest.approx(cumulative.mean(axis=0) / relevant.sum())
    assert scores.average_precision == pytest.approx(
        (cumulative / ranks * relevant[orders]).sum(axis=1).mean() / relevant.sum()
    )


def test_average_precision_without_ties_equals_scikit_learn():
    rng = np.random.default_rng(0)
    distances, relevant = rng.random(200), rng.random(200) < 0.2
    assert score_ranking(distances[None], relevant, 10, relevant.sum()).average_precision == pytest.approx(
        average_precision_score(relevant, -distances)
    )


def test_a_second_key_breaks_ties():
    assert (
        score_ranking(np.array([[1, 1, 0], [5, 2, 9]]), np.array([False, True, False]), 2, 1).precision == 0.5
    )


def test_a_tie_with_the_kth_counts_as_found():
    assert compute_shortlist_recall([1, 2, 3], np.array([5, 2, 2, 1, 3, 2]), 3) == pytest.approx(2 / 3)


def test_bootstrap_interval_approximates_the_normal_interval():
    samples = np.random.default_rng(1).normal(size=400)
    estimate = Estimate.from_samples(samples)
    assert estimate.high - estimate.low == pytest.approx(2 * 1.96 * samples.std() / 20, rel=0.1)
