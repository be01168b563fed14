"""Evaluates searches of a collection: against classes or judgements, and against the exhaustive scan."""

import time
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from indexer.evaluation.ground_truth import GroundTruth, sample_by_hash
from indexer.evaluation.ranking import compute_shortlist_recall, score_ranking
from indexer.evaluation.results import Estimate, Evaluation, EvaluationPlan, QueryScores, Scores
from indexer.graph.graph import Graph
from indexer.kernels import Array
from indexer.progress import track_progress
from indexer.query.hits import Hit
from indexer.query.methods import Method, create_method
from indexer.query.options import MAX_K
from indexer.query.relevance import get_class
from indexer.query.runner import QueryRunner
from indexer.query.scan import ScanQuery
from indexer.store.ids import build_id_array

_CURVE_POINTS = 200
_MAX_SCANNED_PAIRS = 5_000_000
_MIN_SCANNED_QUERIES = 20
_MAX_SEARCH_DEPTH = 1_000
_DEPTH_GROWTH = 10


def evaluate_methods(runner: QueryRunner, plan: EvaluationPlan) -> Evaluation:
    methods = [create_method(options, runner.snapshot.manifest) for options in plan.searches]
    truth = GroundTruth(runner, plan)
    queries = truth.select_queries(
        min((method.max_nodes for method in methods if method.max_nodes), default=None)
    )
    for options in plan.searches:  # fails early for a method's limit, and keeps loading out of the timings
        runner.search_graphs(queries[:1], options)
    return Evaluation(
        {
            method.options.method: _MethodScorer(runner, truth, method).score_queries(queries)
            for method in methods
        }
    )


class _MethodScorer:
    """Scores a query from its full ranking if it is scanned, and from the fast search otherwise."""

    def __init__(self, runner: QueryRunner, truth: GroundTruth, method: Method) -> None:
        self._runner, self._truth, self._method, self._options = runner, truth, method, method.options
        self._is_stored = truth.plan.queries is None

    def score_queries(self, queries: list[Graph]) -> Scores:
        options, candidate_count = self._options, len(self._truth.ids) - self._is_stored
        query_ids = build_id_array(query.id for query in queries)
        scanned = set(sample_by_hash(query_ids, self._count_scans(len(queries))).tolist())
        ranks = np.unique(np.linspace(1, candidate_count, _CURVE_POINTS).round().astype(int))
        query_scores, curves, seconds = [], [], []
        for position, query in enumerate(
            track_progress(f"evaluating {options.method}", queries, len(queries))
        ):
            start = time.perf_counter()
            hits = self._search(query, options.k + 1)  # the extra hit shows whether the kth is tied
            seconds.append(time.perf_counter() - start)
            scores = QueryScores(query.id, get_class(query, self._truth.plan.by))
            if position in scanned:
                scores, curve = self._score_scan(query, hits, scores)
                curves += [] if curve is None else [curve.take(ranks - 1, mode="clip")]
            else:
                scores = self._score_search(query, hits, scores)
            query_scores.append(scores)

        def estimate_mean(name: str) -> Estimate | None:
            samples = [sample for scores in query_scores if (sample := getattr(scores, name)) is not None]
            return Estimate.from_samples(samples) if samples else None

        return Scores(
            options.method,
            options.k,
            recall=Estimate.from_samples(
                [scores.recall for scores in query_scores if scores.recall is not None]
            ),
            precision=estimate_mean("precision"),
            recall_at_k=estimate_mean("recall_at_k"),
            mean_reciprocal_rank=estimate_mean("reciprocal_rank"),
            mean_average_precision=estimate_mean("average_precision"),
            area=estimate_mean("area"),
            milliseconds=1e3 * float(np.median(seconds)),
            curve_ranks=ranks.tolist() if curves else [],
            curve=np.mean(curves, axis=0).tolist() if curves else [],
            queries=query_scores,
        )

    def _count_scans(self, query_count: int) -> int:
        requested, candidate_count = self._truth.plan.scan_sample, len(self._truth.ids)
        if self._options.exact or self._method.get_shortlist_size(1, candidate_count) is None:
            return query_count  # a search would scan anyway
        if requested is None:
            return max(_MAX_SCANNED_PAIRS // candidate_count, _MIN_SCANNED_QUERIES)
        return requested or query_count

    def _search(self, query: Graph, count: int) -> list[Hit]:
        [hits] = self._runner.search_graphs(
            [query], replace(self._options, k=min(count + self._is_stored, MAX_K))
        )
        return [hit for hit in hits if not (self._is_stored and hit.id == query.id)][:count]

    def _score_scan(
        self, query: Graph, hits: list[Hit], scores: QueryScores
    ) -> tuple[QueryScores, Array | None]:
        """Return the scores and, if any graph is relevant, the recall curve."""
        ids, keys = self._runner.run(ScanQuery(query, self._options))
        if self._is_stored:
            is_other = np.array(pc.not_equal(ids, query.id))
            ids, keys = ids.filter(is_other), keys[:, is_other]
        recall = compute_shortlist_recall([hit.distance for hit in hits], keys[0], self._options.k)
        is_relevant = np.array(pc.is_in(ids, self._truth.find_relevant_ids(query)))
        if not is_relevant.any():
            return replace(scores, recall=recall), None
        ranking = score_ranking(keys, is_relevant, self._options.k, int(is_relevant.sum()))
        return replace(
            scores,
            recall=recall,
            precision=ranking.precision,
            recall_at_k=ranking.recall,
            reciprocal_rank=ranking.reciprocal_rank,
            average_precision=ranking.average_precision,
            area=float(ranking.recall_curve.mean()),
        ), ranking.recall_curve

    def _score_search(self, query: Graph, hits: list[Hit], scores: QueryScores) -> QueryScores:
        """Search deeper until the hits include the first relevant graph, and all ties with it or the kth."""
        relevant_ids, k = self._truth.find_relevant_ids(query), self._options.k
        if not len(relevant_ids):
            return scores
        depth, (keys, is_relevant) = k + 1, self._rank_hits(hits, relevant_ids)
        while len(hits) == depth < _MAX_SEARCH_DEPTH and not (
            is_relevant.any() and keys[max(k - 1, int(is_relevant.argmax()))] < keys[-1]
        ):
            depth = min(depth * _DEPTH_GROWTH, _MAX_SEARCH_DEPTH)
            hits = self._search(query, depth)
            keys, is_relevant = self._rank_hits(hits, relevant_ids)
        if not is_relevant.any():
            return replace(scores, precision=0.0, recall_at_k=0.0, reciprocal_rank=0.0)
        ranking = score_ranking(keys[None], is_relevant, k, len(relevant_ids))
        return replace(
            scores,
            precision=ranking.precision,
            recall_at_k=ranking.recall,
            reciprocal_rank=ranking.reciprocal_rank,
        )

    def _rank_hits(self, hits: list[Hit], relevant_ids: pa.Array) -> tuple[Array, Array]:
        """Return each hit's sort key, and whether it is relevant."""
        # A hit does not carry its tie-break, so the order of the hits stands in for it.
        has_tie_breaks = type(self._method).compute_tie_breaks is not Method.compute_tie_breaks
        keys = np.arange(len(hits)) if has_tie_breaks else np.array([hit.distance for hit in hits])
        return keys, np.array(pc.is_in(build_id_array(hit.id for hit in hits), relevant_ids))
